//! Lists what there is to try.

use std::collections::{BTreeSet, HashMap};

use sm_model::{Module, Shard};
use sm_sdk::{Baseline, Overlay, Reach};

use crate::at_load::likely_killers;
use crate::coverage::detected_tests;
use crate::step::Step;
use crate::{Options, Reaches, Schedule};

/// One set of edits, which is tried once. It may be several mutants: a constant can lie in two error branches.
#[derive(Clone)]
pub struct Mutation<'a> {
    pub module: usize,
    pub node: usize,
    /// The outermost node around that one.
    pub outermost: usize,
    pub overlay: Overlay,
    /// Who could notice it, by what they ran on the real code.
    pub reach: &'a Reach,
    /// Whether coverage has seen its site run.
    pub is_exercised: bool,
    /// Whether it forces the code down one way, and so has a probe of its own.
    pub is_forcing: bool,
    /// Whether its node is a declaration.
    pub is_declared: bool,
    /// For a delay, the timing tests that run its site. It meets no others.
    pub timing_tests: Vec<usize>,
    /// If it runs only at load, the tests to load it for first.
    pub likely_killers: Vec<usize>,
    /// Each as the index of its site, and its index there.
    pub mutants: Vec<(usize, usize)>,
}

impl Mutation<'_> {
    /// The first test that runs its site, or that has it run.
    pub fn first_test(&self) -> Option<usize> {
        self.reach.tests.iter().chain(&self.reach.users).copied().min()
    }

    /// All such tests, in order.
    pub fn tests(&self) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(self.reach.tests.iter().chain(&self.reach.users).copied()))
    }

    pub fn is_run_by(&self, test: usize) -> bool {
        self.reach.tests.contains(&test) || self.reach.users.contains(&test)
    }

    /// Whether the two edit the same place, or places that touch.
    pub fn overlaps(&self, other: &Self) -> bool {
        let span = |mutation: &Self| {
            let spans = mutation.overlay.edits.iter().map(|edit| edit.span);
            (spans.clone().map(|span| span.start).min(), spans.map(|span| span.end).max())
        };
        self.module == other.module && span(self).0 <= span(other).1 && span(other).0 <= span(self).1
    }

    /// Whether it sends some test down another way than the real code does, and so may keep other mutants from running.
    pub fn diverts(&self) -> bool {
        self.is_forcing && self.is_exercised && self.reach.ran
    }

    /// How it begins if nothing is known of it.
    pub fn first_step(&self, isolate: bool) -> Step {
        match self {
            _ if !self.timing_tests.is_empty() => Step::Time,
            Self { is_exercised: false, .. } => Step::Gaps { was_searched: false },
            _ if isolate => Step::Fresh,
            // No test takes the way on which it differs from the real code.
            _ if !self.reach.ran => Step::Gaps { was_searched: true },
            // It has no tests of its own to search, and so begins in a run that it shares.
            _ if self.is_declared && self.reach.at_load && self.likely_killers.is_empty() => {
                Step::Gaps { was_searched: false }
            }
            _ => Step::Search(None),
        }
    }
}

/// Sorts `items` into groups of up to `most`, in none of which two `clash`. Each goes into the first that has room for it.
pub fn apart<T>(items: Vec<T>, most: usize, clash: impl Fn(&T, &T) -> bool) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups
            .iter_mut()
            // sm: ignore[unwrap-call] a clash is only found sooner from the end
            .find(|group| group.len() < most && !group.iter().rev().any(|other| clash(&item, other)))
        {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The mutations that are in focus, in source order. From rubric 3 on, those of the sites that did not run are among them.
pub fn list<'a>(
    modules: &[Module],
    reaches: &[Reaches<'a>],
    baseline: &Baseline,
    options: Options<'_>,
) -> Vec<Mutation<'a>> {
    let (mut mutations, schedule) = (Vec::new(), Schedule::new(baseline, options.allowance));
    for (module_index, module) in modules.iter().enumerate() {
        let (mut by_edits, of_mutants) = (HashMap::new(), reaches[module_index].of_mutants(module));
        let is_unseen = baseline.coverage[module.path_in(options.prefix)].unseen.is_some();
        for site_index in options.focus.sites(module) {
            let site = &module.sites[site_index];
            let timing_tests = match options.rubric.levels.iter().find(|level| level.name == site.level) {
                Some(level) if site.is_delay => {
                    detected_tests(level, &reaches[module_index].sites[site_index], baseline)
                }
                _ => Vec::new(),
            };
            if site.is_delay && timing_tests.is_empty() {
                continue;
            }
            let may_be_missed = options.rubric.version >= 3 && !is_unseen;
            let is_wanted =
                |index| (site.ran || may_be_missed) && options.focus.wants_mutant(module, site_index, index);
            for (mutant_index, mutant) in
                site.mutants.iter().enumerate().filter(|&(index, _)| is_wanted(index))
            {
                let edits =
                    (site.ran, Vec::from_iter(mutant.edits.iter().map(|edit| (edit.span, &edit.text))));
                // The outer site comes first, and whatever ran the inner one ran the outer one too.
                let index = *by_edits.entry(edits).or_insert_with(|| {
                    let path = module.path_in(options.prefix).to_owned();
                    let reach = of_mutants[site_index][mutant_index];
                    let times = (&schedule, baseline.startup_seconds);
                    mutations.push(Mutation {
                        module: module_index,
                        node: site.node,
                        outermost: module.outermost(site.node),
                        is_exercised: site.ran,
                        is_declared: module.nodes[site.node].syntax.is_declaration,
                        is_forcing: mutant.probe.is_some(),
                        overlay: Overlay { path, edits: mutant.edits.clone(), ..Default::default() },
                        reach,
                        likely_killers: likely_killers(
                            (module, site.node),
                            reach,
                            reaches[module_index],
                            times,
                        ),
                        timing_tests: timing_tests.clone(),
                        mutants: Vec::new(),
                    });
                    mutations.len() - 1
                });
                mutations[index].mutants.push((site_index, mutant_index));
            }
        }
    }
    let Shard { index, count } = options.focus.shard.unwrap_or(Shard { index: 1, count: 1 });
    // The mutants of a site that did not run are judged by one another, so they stay together.
    let (mut number, mut last_site) = (count - 1, None);
    mutations.retain(|mutation| {
        let site = (!mutation.is_exercised).then(|| (mutation.module, mutation.mutants[0].0));
        number += usize::from(site.is_none() || std::mem::replace(&mut last_site, site) != site);
        number % count == index - 1
    });
    mutations
}
