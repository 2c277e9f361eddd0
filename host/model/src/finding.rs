//! What views show of a cell that is not proven.

use std::collections::BTreeMap;

use crate::{Cell, Change, Mutant, Site};

/// One thing that is wrong with a site.
pub struct Finding<'a> {
    pub site: &'a Site,
    pub line: usize,
    /// Its number among the findings of its site.
    pub ordinal: usize,
    pub flaw: Flaw<'a>,
}

pub enum Flaw<'a> {
    Survivor(&'a Mutant, Change),
    /// Why a site that has no surviving edit to show is not proven.
    Shortfall(String),
}

impl<'a> Cell<'a> {
    /// The findings of the sites that `is_wanted`, in source order. A concise rubric keeps one for each line.
    pub fn findings(self, is_wanted: impl Fn(&Site) -> bool) -> Vec<Finding<'a>> {
        let findings = self.all_findings(is_wanted);
        if self.module.is_concise { self.most_telling(findings) } else { findings }
    }

    /// The same, with none left out.
    pub(crate) fn all_findings(self, is_wanted: impl Fn(&Site) -> bool) -> Vec<Finding<'a>> {
        let (module, mut findings) = (self.module, Vec::new());
        for site in self.sites().filter(|site| is_wanted(site)) {
            let survivors = site.survivors().map(|mutant| {
                let change = module.change(mutant);
                (change.line, Flaw::Survivor(mutant, change))
            });
            let shortfall = site.shortfall().map(|why| (module.line(site.span.start), Flaw::Shortfall(why)));
            let flaws = survivors.chain(shortfall).enumerate();
            findings.extend(flaws.map(|(ordinal, (line, flaw))| Finding { site, line, ordinal, flaw }));
        }
        findings
    }

    fn most_telling(self, mut findings: Vec<Finding<'a>>) -> Vec<Finding<'a>> {
        findings.sort_by_key(|finding| match finding.flaw {
            Flaw::Survivor(mutant, _) => {
                (false, self.level.operators.iter().position(|name| *name == mutant.operator), None)
            }
            Flaw::Shortfall(_) => (true, None, Some(finding.site.verdict())),
        });
        let mut by_line: BTreeMap<usize, Finding<'a>> = BTreeMap::new();
        for finding in findings {
            match (by_line.get_mut(&finding.line).map(|shown| &mut shown.flaw), &finding.flaw) {
                (Some(Flaw::Survivor(_, change)), Flaw::Survivor(..)) => change.others += 1,
                (Some(_), _) => {}
                (None, _) => drop(by_line.insert(finding.line, finding)),
            }
        }
        by_line.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Outcome, sample};

    #[test]
    fn a_concise_rubric_shows_one_survivor_a_line_and_counts_the_others() {
        let (mut module, rubric) = (sample::module("def f\n  a + b + c\n  a + b\n"), sample::rubric());
        for site in &mut module.sites {
            (site.ran, site.mutants[0].outcome) = (true, Some(Outcome::Survived));
        }
        let mut shown = |is_concise| {
            module.is_concise = is_concise;
            let cell = Cell { module: &module, node: &module.nodes[0], level: &rubric.levels[1] };
            let describe = |finding: Finding<'_>| match finding.flaw {
                Flaw::Survivor(_, change) => (change.line, change.others),
                Flaw::Shortfall(why) => panic!("{why}"),
            };
            Vec::from_iter(cell.findings(|_| true).into_iter().map(describe))
        };
        assert_eq!(shown(false), [(2, 0), (2, 0), (3, 0)]);
        assert_eq!(shown(true), [(2, 1), (3, 0)]);
    }
}
