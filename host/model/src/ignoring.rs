//! Sites that the user leaves out, by a comment or in `sm.toml`.

use std::path::Path;
use std::sync::LazyLock;

use globset::Glob;
use sm_rubric::Rubric;
use sm_sdk::operators::DROP_DECORATOR;
use sm_sdk::{Lines, Span};

use crate::{Module, Site};

const NO_REASON: &str = "no reason given";

/// One `[[ignore]]` of the settings. What it leaves empty, it applies to all of.
#[derive(Clone, Copy, Default)]
pub struct IgnoreRule<'a> {
    /// A pattern for a module's path, or for a folder around it.
    pub path: Option<&'a str>,
    /// A pattern for a node's name, or for its whole id.
    pub node: Option<&'a str>,
    /// Levels, or single operators.
    pub levels: &'a [String],
    pub reason: &'a str,
}

#[derive(Debug, PartialEq)]
pub enum IgnoreError {
    /// `line` is that of the comment. A rule has none.
    UnknownLevel {
        level: String,
        known: Vec<String>,
        line: Option<usize>,
    },
    BadPattern(String),
}

impl Module {
    /// Marks the sites that its comments, or one of `rules`, leave out.
    pub fn ignore(&mut self, rubric: &Rubric, rules: &[IgnoreRule<'_>]) -> Result<(), IgnoreError> {
        let lines = self.lines().clone();
        for comment in self.comments.clone() {
            let Some((levels, reason)) = directive(&self.text[comment.range()]) else { continue };
            check_levels(rubric, &levels, Some(lines.number(comment.start)))?;
            let Some(line) = line_of_code(self, &lines, comment) else { continue };
            // One decorator's excuse must not cover the others, such as the one that checks a login.
            let is_for_one_decorator = levels == [DROP_DECORATOR]
                && self.sites.iter().any(|site| {
                    line.range().contains(&site.span.start)
                        && site.mutants.iter().any(|mutant| mutant.operator == DROP_DECORATOR)
                });
            let subject = function_headed_by(self, line).filter(|_| !is_for_one_decorator).unwrap_or(line);
            leave_out(self, &levels, &reason, |site| subject.range().contains(&site.start));
        }
        for rule in rules {
            check_levels(rubric, rule.levels, None)?;
            let functions = self.functions_under(rule)?;
            leave_out(self, rule.levels, rule.reason, |site| {
                functions.iter().any(|span| span.contains(site))
            });
        }
        Ok(())
    }

    pub fn has_function_under(&self, rule: &IgnoreRule<'_>) -> bool {
        self.functions_under(rule).is_ok_and(|functions| !functions.is_empty())
    }

    fn functions_under(&self, rule: &IgnoreRule<'_>) -> Result<Vec<Span>, IgnoreError> {
        let matcher = |pattern: Option<&str>| match Glob::new(pattern.unwrap_or("*")) {
            Ok(glob) => Ok(glob.compile_matcher()),
            Err(error) => Err(IgnoreError::BadPattern(error.to_string())),
        };
        let (paths, names) = (matcher(rule.path)?, matcher(rule.node)?);
        let is_in_path = Path::new(&self.path).ancestors().any(|path| paths.is_match(path));
        let is_by_id = rule.node.is_some_and(|pattern| pattern.contains("::"));
        let is_named =
            |node: &&crate::Node| names.is_match(if is_by_id { self.id(node) } else { node.name.clone() });
        Ok(self.nodes.iter().filter(|_| is_in_path).filter(is_named).map(|node| node.syntax.span).collect())
    }
}

/// An editor's placeholder is no reason.
pub fn lacks_reason(reason: &str) -> bool {
    reason == NO_REASON || reason.starts_with("TODO") || !reason.contains(char::is_alphanumeric)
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

/// A level or an operator that only another published rubric has is no mistake.
fn check_levels(rubric: &Rubric, levels: &[String], line: Option<usize>) -> Result<(), IgnoreError> {
    static PUBLISHED: LazyLock<Vec<Rubric>> = LazyLock::new(|| Rubric::all_published().collect());
    let all = std::iter::once(rubric).chain(&*PUBLISHED).flat_map(|rubric| &rubric.levels);
    let known: Vec<_> =
        all.flat_map(|level| std::iter::once(&level.name).chain(&level.operators)).cloned().collect();
    match levels.iter().find(|level| !known.contains(level)) {
        Some(level) => Err(IgnoreError::UnknownLevel { level: level.clone(), known, line }),
        None => Ok(()),
    }
}

/// The line that a comment speaks of: its own, or the next line of code if it stands alone.
fn line_of_code(module: &Module, lines: &Lines, comment: Span) -> Option<Span> {
    let line_span = |number| {
        Some(Span { start: lines.start(number)?, end: lines.start(number + 1).unwrap_or(module.text.len()) })
    };
    let has_code = |line: &Span| {
        let first = line.end - module.text[line.range()].trim_start().len();
        let fills_line = |comment: &Span| {
            comment.range().contains(&first)
                && module.text[comment.end.min(line.end)..line.end].trim().is_empty()
        };
        first < line.end && !module.comments.iter().any(fills_line)
    };
    (lines.number(comment.start)..).map_while(line_span).find(has_code)
}

fn function_headed_by(module: &Module, line: Span) -> Option<Span> {
    let has_header_there = |node: &&sm_sdk::Node| node.span.start < line.end && line.start < node.header.end;
    module.nodes.iter().map(|node| &node.syntax).find(has_header_there).map(|node| node.span)
}

/// `names` are levels and operators. With none, all are meant.
fn leave_out(module: &mut Module, names: &[String], reason: &str, is_meant: impl Fn(Span) -> bool) {
    let ignored = Some(if reason.is_empty() { NO_REASON } else { reason }.to_owned());
    for index in 0..module.sites.len() {
        let site = &mut module.sites[index];
        if !is_meant(site.span) || site.is_delay || site.ignored.is_some() {
            continue;
        }
        let (named, others): (Vec<_>, Vec<_>) =
            site.mutants.iter().cloned().partition(|mutant| names.contains(&mutant.operator));
        if names.is_empty() || names.contains(&site.level) || !named.is_empty() && others.is_empty() {
            site.ignored = ignored.clone();
        } else if !named.is_empty() {
            // The site's other operators still count, so the named ones become a site of their own.
            site.mutants = others;
            let apart = Site { mutants: named, ignored: ignored.clone(), ..site.clone() };
            for node in module.nodes.iter_mut().filter(|node| node.sites.contains(&index)) {
                node.sites.push(module.sites.len());
            }
            module.sites.push(apart);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    /// Each site that is ignored, as its line, its level and the reason.
    fn ignored(text: &str, rules: &[IgnoreRule<'_>]) -> Result<Vec<String>, IgnoreError> {
        let mut module = sample::module(text);
        module.ignore(&sample::rubric(), rules)?;
        let describe = |site: &crate::Site| {
            Some(format!("{} {} {}", module.line(site.span.start), site.level, site.ignored.as_ref()?))
        };
        Ok(module.sites.iter().filter_map(describe).collect())
    }

    #[test]
    fn a_comment_covers_its_line_or_the_next_line_of_code_or_the_function_that_it_heads() {
        let cases = [
            ("def f\n  a + b # sm: ignore - why\n  a + b\n", vec!["2 behavioral why"]),
            ("def f\n  # sm: ignore\n\n  # more\n  a + b\n  a + b\n", vec!["5 behavioral no reason given"]),
            ("def f # sm: ignore[functional] x\n  return a + b\ndef g\n  return a\n", vec!["2 functional x"]),
            ("def f\n  a + b # sm: ignore\twhy\n", vec!["2 behavioral why"]),
            ("x # sm: ignore\ndef f\n  a + b\n", vec![]),
            ("def f\n  a + b # sm: ignore x\n  a + b\ndef g\n  a + b\n", vec!["2 behavioral x"]),
            ("def f\n  a + b # prism: ignore, `sm: ignore`\n  a + b # sm: ignored\n", vec![]),
        ];
        for (text, expected) in cases {
            assert_eq!(ignored(text, &[]).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_comment_may_name_one_operator_of_a_site() {
        let mut module = sample::module("def f\n  return a + b # sm: ignore[swap-operator]\ndef g\n");
        let other = module.sites[0].mutants[0].clone();
        module.sites[1].mutants.push(other);
        module.ignore(&sample::rubric(), &[]).unwrap();
        assert_eq!(module.nodes[1].sites, [0; 0]);
        let sites = module.nodes[0].sites.iter().map(|&index| &module.sites[index]);
        assert_eq!(
            Vec::from_iter(sites.map(|site| (
                &*site.mutants[0].operator,
                site.mutants.len(),
                site.ignored.is_some()
            ))),
            [("return-nothing", 1, false), ("return-nothing", 1, false), ("swap-operator", 1, true)]
        );
    }

    #[test]
    fn a_site_with_no_mutant_is_not_ignored_for_an_operator() {
        let mut module = sample::module("def f\n  a + b # sm: ignore[return-nothing]\n");
        module.sites[0].mutants.clear();
        module.ignore(&sample::rubric(), &[]).unwrap();
        assert_eq!(module.sites[0].ignored, None);
    }

    #[test]
    fn a_comment_of_several_lines_covers_the_code_after_it() {
        let text = "def f\n  /* sm: ignore x\n  */\n  a + b\n  /* sm: ignore y\n  */ a + b\n  a + b\n";
        let mut module = sample::module(text);
        let comments = text.match_indices("/*").zip(text.match_indices("*/"));
        module.comments = comments.map(|((start, _), (end, _))| (start..end + 2).into()).collect();
        module.ignore(&sample::rubric(), &[]).unwrap();
        assert_eq!(
            Vec::from_iter(module.sites.iter().map(|site| site.ignored.is_some())),
            [true, true, false]
        );
    }

    #[test]
    fn a_rule_matches_a_path_and_a_name_or_an_id() {
        let lines = |path, node| {
            let rule = IgnoreRule { path, node, ..Default::default() };
            ignored("def first\n  a + b\ndef second\n  a + b\n", &[rule]).unwrap().len()
        };
        let counts = [
            lines(None, None),
            lines(Some("other"), None),
            lines(Some("m"), Some("s*")),
            lines(None, Some("m::f*")),
        ];
        assert_eq!(counts, [2, 0, 1, 1]);
    }

    #[test]
    fn a_level_that_no_rubric_has_and_a_broken_pattern_are_errors() {
        let error = ignored("def f\n  a + b # sm: ignore[behavioural]\n", &[]).unwrap_err();
        assert!(matches!(error, IgnoreError::UnknownLevel { line: Some(2), .. }));
        let rule = IgnoreRule { node: Some("["), ..Default::default() };
        for rule in [rule, IgnoreRule { path: Some("["), ..Default::default() }] {
            assert!(matches!(ignored("", &[rule]), Err(IgnoreError::BadPattern(_))));
        }
    }
}
