//! Lists what there is to try.

use std::collections::HashMap;

use sm_model::{Module, Shard};
use sm_sdk::{Baseline, Overlay, Reach};

use crate::coverage::detected_tests;
use crate::{Options, Reaches};

/// One set of edits, which is tried once. It may be several mutants: a constant can lie in two error branches.
#[derive(Clone)]
pub struct Mutation<'a> {
    pub module: usize,
    pub node: usize,
    pub overlay: Overlay,
    /// Who could notice it, by what they ran on the real code.
    pub reach: &'a Reach,
    /// For a delay, the timing tests that run its site. It meets no others.
    pub timing_tests: Vec<usize>,
    /// Each as the index of its site, and its index there.
    pub mutants: Vec<(usize, usize)>,
}

impl Mutation<'_> {
    /// The first test that runs its site, or that has it run.
    pub fn first_test(&self) -> Option<usize> {
        self.reach.tests.iter().chain(&self.reach.users).copied().min()
    }

    pub fn is_run_by(&self, test: usize) -> bool {
        self.reach.tests.contains(&test) || self.reach.users.contains(&test)
    }
}

/// The mutations of the sites that ran and that are in focus, in source order.
pub fn list<'a>(
    modules: &[Module],
    reaches: &[Reaches<'a>],
    baseline: &Baseline,
    options: Options<'_>,
) -> Vec<Mutation<'a>> {
    let mut mutations = Vec::new();
    for (module_index, module) in modules.iter().enumerate() {
        let (mut by_edits, of_mutants) = (HashMap::new(), reaches[module_index].of_mutants(module));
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
            let is_wanted = |index| site.ran && options.focus.wants_mutant(module, site_index, index);
            for (mutant_index, mutant) in
                site.mutants.iter().enumerate().filter(|&(index, _)| is_wanted(index))
            {
                let edits: Vec<_> = mutant.edits.iter().map(|edit| (edit.span, &edit.text)).collect();
                // The outer site comes first, and whatever ran the inner one ran the outer one too.
                let index = *by_edits.entry(edits).or_insert_with(|| {
                    let path = module.path_in(options.prefix).to_owned();
                    mutations.push(Mutation {
                        module: module_index,
                        node: site.node,
                        overlay: Overlay { path, edits: mutant.edits.clone(), ..Default::default() },
                        reach: of_mutants[site_index][mutant_index],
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
    mutations.into_iter().skip(index - 1).step_by(count).collect()
}
