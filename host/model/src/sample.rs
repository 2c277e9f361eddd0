//! Modules for the unit tests of this crate and of the engine, which have no adapter to parse for them.

use sm_rubric::Rubric;
use sm_sdk::operators::{RETURN_NOTHING, SWAP_OPERATOR};
use sm_sdk::{Edit, Span};

use crate::Module;

pub fn rubric() -> Rubric {
    Rubric::published(2).expect("version 2 is published")
}

/// The module `m` with this text, in a toy language.
///
/// A line that starts with `def NAME` begins a function, and the indented lines after it are its body. There,
/// each `+` and each `return` is a site with one mutant. `#` starts a comment.
// sm: ignore only tests use this
pub fn module(text: &str) -> Module {
    let mut parsed = sm_sdk::Module { text: text.into(), ..Default::default() };
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let code = line.split('#').next().unwrap_or(line).trim_end();
        let end = start + code.len();
        parsed
            .comments
            .extend(line.find('#').map(|at| Span::from(start + at..start + line.trim_end().len())));
        if let Some(name) = code.strip_prefix("def ") {
            let (span, body) = ((start..end).into(), (start + line.len()..start + line.len()).into());
            let node = sm_sdk::Node { qualname: name.into(), span, header: span, body, ..Default::default() };
            parsed.nodes.push(node);
        } else if let Some(index) = parsed.nodes.len().checked_sub(1).filter(|_| code.starts_with(' ')) {
            let node = &mut parsed.nodes[index];
            (node.span.end, node.body.end) = (end, end);
            node.definition = Some(node.span);
            for (word, operator) in [("return", RETURN_NOTHING), ("+", SWAP_OPERATOR)] {
                for (at, _) in code.match_indices(word) {
                    let span = Span::from(start + at..start + at + word.len());
                    let mutants = vec![vec![Edit::replace(span, "-")]];
                    let probe = (end - code.trim_start().len()..end).into();
                    parsed.sites.push(sm_sdk::Site {
                        probe,
                        ..sm_sdk::Site::new(index, operator, word, span, mutants)
                    });
                }
            }
        }
        start += line.len();
    }
    Module::from_parsed("m".into(), "toy".into(), parsed, &rubric()).expect("its spans fit")
}
