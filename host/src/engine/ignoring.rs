//! Sites that the user leaves out, by a comment or in `sm.toml`.

use globset::GlobBuilder;
use sm_rubric::Rubric;
use sm_sdk::{Lines, Span};

use crate::config::FILE_NAME;
use crate::context::Context;
use crate::error::{Error, Result, nearest};
use crate::survey::Module;

const NO_REASON: &str = "no reason given";

pub fn mark(context: &Context, module: &mut Module) -> Result<()> {
    let lines = module.lines();
    for comment in module.comments.clone() {
        let Some((levels, reason)) = directive(&module.text[comment.range()]) else { continue };
        check_levels(&context.rubric, &levels, &format!("{}:{}", module.path, lines.number(comment.start)))?;
        let subject = subject(module, &lines, comment);
        leave_out(module, &levels, &reason, |span| subject.contains((span.start..span.start + 1).into()));
    }
    for rule in &context.config.ignore {
        check_levels(&context.rubric, &rule.levels, FILE_NAME)?;
        let matcher = |pattern: &Option<String>| {
            let glob = pattern.as_deref().map(|pattern| GlobBuilder::new(pattern).build()).transpose();
            let glob = glob.map_err(|error| Error::input(format!("{FILE_NAME}: `ignore`: {error}")))?;
            let matcher = glob.map(|glob| glob.compile_matcher());
            Ok(move |name: &str| matcher.as_ref().is_none_or(|matcher| matcher.is_match(name)))
        };
        let (is_path, is_node) = (matcher(&rule.path)?, matcher(&rule.node)?);
        if std::path::Path::new(&module.path).ancestors().filter_map(|path| path.to_str()).any(&is_path) {
            let is_by_id = rule.node.as_ref().is_some_and(|pattern| pattern.contains("::"));
            let nodes = module
                .nodes
                .iter()
                .filter(|node| is_node(&if is_by_id { module.id(node) } else { node.name.clone() }));
            let spans: Vec<_> = nodes.map(|node| node.syntax.span).collect();
            leave_out(module, &rule.levels, &rule.reason, |site| {
                spans.iter().any(|span| span.contains(site))
            });
        }
    }
    Ok(())
}

/// The levels and the reason in a comment such as `# sm: ignore[behavioral] reason`.
fn directive(comment: &str) -> Option<(Vec<String>, String)> {
    let starts_word =
        |at: usize| !comment[..at].ends_with(|letter: char| letter.is_alphanumeric() || letter == '`');
    let (at, _) = comment.match_indices("sm:").find(|(at, _)| starts_word(*at))?;
    let rest = comment[at + "sm:".len()..].trim_start().strip_prefix("ignore")?;
    let (levels, reason) = match rest.trim_start().strip_prefix('[') {
        Some(list) => list.split_once(']').unwrap_or((list, "")),
        None if rest.starts_with(|letter: char| letter.is_alphanumeric() || letter == '-') => return None,
        None => ("", rest),
    };
    let levels =
        levels.split(',').map(str::trim).filter(|level| !level.is_empty()).map(String::from).collect();
    Some((levels, reason.trim().trim_end_matches("*/").trim_matches([' ', '-', ':']).to_owned()))
}

/// A level that only another published rubric has is no mistake.
fn check_levels(rubric: &Rubric, levels: &[String], place: &str) -> Result<()> {
    let newest = Rubric::published(Rubric::DEFAULT_VERSION);
    let known = || {
        rubric.levels.iter().chain(newest.iter().flat_map(|newest| &newest.levels)).map(|level| &*level.name)
    };
    match levels.iter().find(|level| !known().any(|name| name == *level)) {
        Some(level) => Err(Error::input(format!("{place}: there is no level `{level}` to ignore"))
            .hint(format!("did you mean `{}`?", nearest(level, known()).unwrap_or_default()))),
        None => Ok(()),
    }
}

/// What a comment speaks of: its own line, or the next line of code if it stands alone, or the function
/// whose header is on that line.
fn subject(module: &Module, lines: &Lines, comment: Span) -> Span {
    let line_span = |number| {
        Some(Span { start: lines.start(number)?, end: lines.start(number + 1).unwrap_or(module.text.len()) })
    };
    let has_code = |line: &Span| {
        let first = line.end - module.text[line.range()].trim_start().len();
        first < line.end
            && !module.comments.iter().any(|comment| {
                comment.start <= first
                    && module.text[comment.end.min(line.end)..line.end].trim().is_empty()
                    && first < comment.end
            })
    };
    let Some(line) = (lines.number(comment.start)..).map_while(line_span).find(has_code) else {
        return Span::default();
    };
    let has_header_there = |node: &&sm_sdk::Node| node.span.start < line.end && line.start < node.header.end;
    module.nodes.iter().map(|node| &node.syntax).find(has_header_there).map_or(line, |node| node.span)
}

fn leave_out(module: &mut Module, levels: &[String], reason: &str, is_meant: impl Fn(Span) -> bool) {
    for site in module.sites.iter_mut().filter(|site| is_meant(site.span)) {
        if levels.is_empty() || levels.contains(&site.level) {
            site.ignored.get_or_insert_with(|| if reason.is_empty() { NO_REASON } else { reason }.to_owned());
        }
    }
}
