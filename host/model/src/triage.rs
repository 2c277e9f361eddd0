//! One finding for one cause, with what is most likely to hurt first.

use std::collections::HashMap;
use std::hash::Hash;

use sm_rubric::{Rubric, Verdict};

use crate::{Cell, Finding, Flaw, Module, Mutant, Site, Survey};

/// A shorter piece of code, such as `0` or `x`, is the same as another only if its whole line is.
const LEAST_DISTINCT_BYTES: usize = 8;

/// A finding, with the other places where the same is wrong.
pub struct Cause<'a> {
    pub cell: Cell<'a>,
    pub finding: Finding<'a>,
    /// Each as its path and its line.
    pub elsewhere: Vec<(&'a str, usize)>,
}

/// What triage needs to know of a finding.
pub(crate) struct Case<'a> {
    pub module: &'a Module,
    pub site: &'a Site,
    /// The survivor, if there is one.
    pub mutant: Option<&'a Mutant>,
    pub line: usize,
}

impl<'a> Case<'a> {
    fn ranks_last(&self, rubric: &Rubric) -> bool {
        rubric.levels.iter().any(|level| level.name == self.site.level && level.ranks_last)
    }

    /// Lower is worse.
    fn rank(&self, rubric: &Rubric) -> impl Ord + use<'a> {
        let (line, site) = (self.module.excerpt(self.site.span).to_lowercase(), self.site);
        let (words, operators) =
            rubric.triage.as_ref().map_or((&[][..], &[][..]), |own| (&own.words, &own.operators));
        let operator = self.mutant.or(site.mutants.first()).map(|mutant| &mutant.operator);
        (
            self.ranks_last(rubric),
            site.verdict() == Verdict::NoSignal,
            !words.iter().any(|word| line.contains(&word.to_lowercase())),
            operators.iter().position(|name| Some(name) == operator).unwrap_or(operators.len()),
            (&*self.module.path, self.line),
        )
    }

    /// Findings with the same key have one cause.
    fn key(&self, rubric: &Rubric) -> impl Eq + Hash + use<'a> {
        let (text, span, verdict) = (&self.module.text, self.site.span, self.site.verdict());
        // One test that captures a module's log is the way to all its lines.
        if self.ranks_last(rubric) {
            return (&*self.module.path, None, verdict);
        }
        // One first test is the way to all the sites of a function that has none yet.
        let node = &self.module.nodes[self.site.node];
        if node.sites.iter().all(|&site| !self.module.sites[site].ran) {
            return (&text[node.syntax.span.range()], None, verdict);
        }
        // A keyword's value goes with its keyword, as in `required=True`.
        let before = text[..span.start].strip_suffix('=').map(|rest| rest.trim_end_matches(is_in_word));
        let code = Some(&text[before.map_or(span.start, str::len)..span.end])
            .filter(|code| code.len() >= LEAST_DISTINCT_BYTES);
        let edits = self
            .mutant
            .map(|mutant| (&mutant.operator, Vec::from_iter(mutant.edits.iter().map(|edit| &edit.text))));
        (code.unwrap_or(self.module.excerpt(span)), edits, verdict)
    }
}

pub(crate) fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// What is left of one finding, when others have been put together with it.
pub(crate) struct Merged<'a, T> {
    pub first: T,
    /// The others on its line.
    pub beside: Vec<T>,
    pub elsewhere: Vec<(&'a str, usize)>,
}

/// Ranks `findings`, and keeps one for each line and then one for each cause.
pub(crate) fn merge<'a, T>(rubric: &Rubric, mut findings: Vec<(Case<'a>, T)>) -> Vec<Merged<'a, T>> {
    findings.sort_by_cached_key(|(case, _)| case.rank(rubric));
    let (mut merged, mut by_line, mut by_key) = (Vec::<Merged<'a, T>>::new(), HashMap::new(), HashMap::new());
    for (case, finding) in findings {
        let place = (&*case.module.path, case.line);
        if let Some(&own) = by_line.get(&place) {
            let Some(index): Option<usize> = own else { continue };
            merged[index].beside.push(finding);
        } else if let Some(&index) = by_key.get(&case.key(rubric)) {
            let first: &mut Merged<'a, T> = &mut merged[index];
            first.elsewhere.push(place);
            by_line.insert(place, None);
        } else {
            by_line.insert(place, Some(merged.len()));
            by_key.insert(case.key(rubric), merged.len());
            merged.push(Merged { first: finding, beside: Vec::new(), elsewhere: Vec::new() });
        }
    }
    merged
}

impl Survey {
    /// The findings of all its cells, but for sites that are still to be tried.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        let mut all = Vec::new();
        for cell in self.cells() {
            for finding in cell.all_findings(|site| cell.owns(site) && !site.is_untried()) {
                let mutant = if let Flaw::Survivor(mutant, _) = finding.flaw { Some(mutant) } else { None };
                all.push((
                    Case { module: cell.module, site: finding.site, mutant, line: finding.line },
                    (cell, finding),
                ));
            }
        }
        let mut causes = Vec::new();
        for Merged { first: (cell, mut finding), beside, elsewhere } in merge(&self.rubric, all) {
            if let Flaw::Survivor(_, change) = &mut finding.flaw {
                change.others =
                    beside.iter().filter(|(_, other)| matches!(other.flaw, Flaw::Survivor(..))).count();
            }
            causes.push(Cause { cell, finding, elsewhere });
        }
        causes
    }
}

/// The line of each finding in a module with this `text`, with its other lines. No test runs a function called `idle`.
#[cfg(test)]
fn shown(text: &str, ranks_last: bool) -> Vec<(usize, Vec<usize>)> {
    let mut module = crate::sample::module(text);
    for site in module.sites.iter_mut().filter(|site| module.nodes[site.node].name != "idle") {
        (site.ran, site.mutants[0].outcome) = (true, Some(crate::Outcome::Survived));
    }
    let (is_one_file, diff_base, instrumentation, suites, left_out) = Default::default();
    let mut rubric = crate::sample::rubric();
    rubric.levels[1].ranks_last = ranks_last;
    rubric.triage = Some(sm_rubric::Triage { words: vec!["Owner".into()], ..Default::default() });
    let survey =
        Survey { rubric, modules: vec![module], is_one_file, diff_base, instrumentation, suites, left_out };
    let lines =
        |cause: Cause<'_>| (cause.finding.line, cause.elsewhere.iter().map(|place| place.1).collect());
    survey.causes().into_iter().map(lines).collect()
}

#[test]
fn a_guard_comes_first_and_one_edit_in_two_places_is_one_finding() {
    let text = "def f\n  a + b + c\n  x + y\n  owner + 1\ndef g\n  x + y\n";
    assert_eq!(shown(text, false), [(4, vec![]), (2, vec![]), (3, vec![6])]);
    assert_eq!(shown(text, true), [(4, vec![2, 3, 6])]);
}

#[test]
fn a_function_that_no_test_runs_is_one_finding() {
    assert_eq!(shown("def idle\n  a + b\n  return c\ndef f\n  x + y\n", false), [(2, vec![3]), (5, vec![])]);
}

#[test]
fn one_keyword_in_two_calls_is_one_finding() {
    let text = "def f\n  a(required=+)\n  b(required=+)\n  c(optional=+)\n";
    assert_eq!(shown(text, false), [(2, vec![3]), (4, vec![])]);
}
