//! Where each mutation stands, and which survivors the gaps' run must take.

use std::collections::{BTreeSet, HashMap, HashSet};

use sm_model::{Module, Outcome};

use crate::mutation::Mutation;
use crate::step::Step;

/// The indexes of a module and a node, and a level.
type Cell<'a> = (usize, usize, &'a str);
/// The indexes of a module and a site.
type Site = (usize, usize);

pub struct Ledger<'a> {
    modules: &'a [Module],
    mutations: &'a [Mutation<'a>],
    verdicts_only: bool,
    steps: Vec<Step>,
    /// For each cell, how many of its mutations have survived so far.
    survivors: HashMap<Cell<'a>, usize>,
}

impl<'a> Ledger<'a> {
    pub fn new(modules: &'a [Module], mutations: &'a [Mutation<'a>], verdicts_only: bool) -> Self {
        Self {
            modules,
            mutations,
            verdicts_only,
            steps: vec![Step::Search(None); mutations.len()],
            survivors: HashMap::new(),
        }
    }

    pub fn step(&self, index: usize) -> &Step {
        &self.steps[index]
    }

    pub fn set(&mut self, index: usize, step: Step) {
        let (was, is) = (self.is_surviving(index, &self.steps[index]), self.is_surviving(index, &step));
        for cell in self.cells(index).filter(|_| was != is) {
            let count = self.survivors.entry(cell).or_default();
            *count = if is { *count + 1 } else { *count - 1 };
        }
        self.steps[index] = step;
    }

    fn is_surviving(&self, index: usize, step: &Step) -> bool {
        self.mutations[index].is_exercised
            && matches!(step, Step::Gaps { was_searched: true } | Step::Done(Outcome::Survived, _))
    }

    /// Whether only verdicts are wanted, and each cell that it counts for has another survivor.
    pub fn can_spare(&self, index: usize) -> bool {
        let own = usize::from(self.is_surviving(index, &self.steps[index]));
        self.verdicts_only
            && self.cells(index).all(|cell| self.survivors.get(&cell).is_some_and(|&count| count > own))
    }

    /// A site counts for its own node, and may for those around it.
    fn cells(&self, index: usize) -> impl Iterator<Item = Cell<'a>> + use<'a> {
        let (mutation, modules) = (&self.mutations[index], self.modules);
        let module = &modules[mutation.module];
        mutation.mutants.iter().flat_map(move |&(index, _)| {
            let site = &module.sites[index];
            let counts = move |&node: &usize| module.nodes[node].sites.contains(&index);
            module.enclosing(site.node).filter(counts).map(move |node| (mutation.module, node, &*site.level))
        })
    }

    fn sites(&self, index: usize) -> impl Iterator<Item = Site> + use<'a> {
        let mutation = &self.mutations[index];
        mutation.mutants.iter().map(|&(site, _)| (mutation.module, site))
    }

    /// The sites that coverage has not seen run, and whose mutants some test has noticed all the same.
    pub fn noticed_sites(&self) -> HashSet<Site> {
        let is_noticed = |&index: &usize| {
            let is_harmless =
                matches!(self.steps[index], Step::Done(Outcome::Survived | Outcome::NotBuilt { .. }, _));
            !self.mutations[index].is_exercised && matches!(self.steps[index], Step::Done(..)) && !is_harmless
        };
        (0..self.steps.len()).filter(is_noticed).flat_map(|index| self.sites(index)).collect()
    }

    /// Of those among `indexes` that wait for the gaps' run: the ones to run now, each with whether it was searched, and
    /// the ones that need no run, since another survivor of their site has passed. The rest wait for the first to be judged.
    pub fn choose_gaps(&self, indexes: &BTreeSet<usize>) -> (Vec<(usize, bool)>, Vec<usize>) {
        let has_passed = |&index: &usize| matches!(self.steps[index], Step::Done(Outcome::Survived, _));
        // A condition that is forced the way that it goes anyway says nothing of the other way.
        let can_vouch = |mutation: &Mutation<'_>| mutation.reach.ran || !mutation.is_exercised;
        let passed = Vec::from_iter((0..self.steps.len()).filter(has_passed));
        let (sites, noticed) = (
            HashSet::<_>::from_iter(
                passed
                    .iter()
                    .filter(|&&index| can_vouch(&self.mutations[index]))
                    .flat_map(|&index| self.sites(index)),
            ),
            self.noticed_sites(),
        );
        let exercised = passed.iter().filter(|&&index| self.mutations[index].is_exercised);
        let cells = HashSet::<_>::from_iter(exercised.flat_map(|&index| self.cells(index)));
        let (mut members, mut vouched, mut taken_sites, mut taken_cells) =
            (Vec::new(), Vec::new(), HashSet::new(), HashSet::new());
        let mut indexes = Vec::from_iter(indexes.iter().copied());
        indexes.sort_by_key(|&index| !can_vouch(&self.mutations[index]));
        for index in indexes {
            let Step::Gaps { was_searched } = self.steps[index] else { continue };
            let is_exercised = self.mutations[index].is_exercised;
            let is_one_of_many =
                was_searched || !is_exercised && !self.sites(index).any(|site| noticed.contains(&site));
            if was_searched && self.verdicts_only {
                if self.cells(index).all(|cell| cells.contains(&cell)) {
                    vouched.push(index);
                } else if self.cells(index).filter(|&cell| taken_cells.insert(cell)).count() > 0 {
                    members.push((index, true));
                }
            } else if is_one_of_many && self.sites(index).all(|site| sites.contains(&site)) {
                vouched.push(index);
            } else if !self.can_spare(index)
                && (!is_one_of_many || self.sites(index).filter(|&site| taken_sites.insert(site)).count() > 0)
            {
                members.push((index, was_searched));
            }
        }
        (members, vouched)
    }
}
