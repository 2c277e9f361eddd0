//! Finds the timing tests of a test file: those whose own body names a clock.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use sm_sdk::operators::TIMING_TEST;
use sm_sdk::syntax::{Syntax, ancestors, descendants};
use sm_sdk::{Lines, Operators, Result};

use crate::syntax::parse_tree;

/// The lines that a runner may give as the place of such a test.
pub fn timed_lines(file: &str, text: &str, operators: &Operators) -> Result<BTreeSet<usize>> {
    let probes: Vec<_> =
        operators.names(TIMING_TEST, "probes").filter(|probe| text.contains(probe)).collect();
    if probes.is_empty() {
        return Ok(BTreeSet::new());
    }
    let names_clock = |inner: &Syntax<'_>| {
        let name = text[inner.byte_range()].trim_start_matches("globalThis.").trim_start_matches("window.");
        matches!(inner.kind(), "member_expression" | "identifier") && probes.contains(&name)
    };
    let (tree, lines) = (parse_tree(file, text)?, Lines::new(text));
    let clocks = descendants(tree.root_node(), |_| true).into_iter().filter(names_clock);
    let tests = clocks.filter_map(|clock| ancestors(clock).find(|outer| is_test(*outer, text)));
    Ok(tests.flat_map(|test| lines_of_call(test, &lines)).collect())
}

pub fn is_test(call: Syntax<'_>, text: &str) -> bool {
    let first_name = text[call.byte_range()].split(|letter: char| !letter.is_alphanumeric()).next();
    call.kind() == "call_expression" && matches!(first_name, Some("test" | "it"))
}

/// The lines that a runner may give as the place of `test`.
pub fn lines_of_call(test: Syntax<'_>, lines: &Lines) -> RangeInclusive<usize> {
    let arguments = test.child_by_field_name("arguments").unwrap_or(test);
    lines.number(test.start_byte())..=lines.number(arguments.start_byte())
}
