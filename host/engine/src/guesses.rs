//! Guesses which tests will kill a mutant. A wrong guess costs only time.

use std::collections::HashMap;
use std::sync::Mutex;

use sm_model::Module;
use sm_sdk::Reach;

use crate::Schedule;
use crate::mutation::Mutation;
use crate::threads::lock;

/// A test whose name holds that of the mutant's function counts as this much quicker.
const NEARNESS: f64 = 4.0;

pub struct Guesses<'a> {
    modules: &'a [Module],
    mutations: &'a [Mutation<'a>],
    schedule: &'a Schedule<'a>,
    /// For each module and node, the tests that have killed its mutants, the latest first.
    killers: Mutex<HashMap<(usize, usize), Vec<usize>>>,
}

pub struct Guess {
    /// The tests that may kill the mutant, the likeliest first.
    pub tests: Vec<usize>,
    /// Those that killed it before, or another mutant of its function.
    pub killers: Vec<usize>,
}

impl<'a> Guesses<'a> {
    pub fn new(modules: &'a [Module], mutations: &'a [Mutation<'a>], schedule: &'a Schedule<'a>) -> Self {
        Self { modules, mutations, schedule, killers: Mutex::default() }
    }

    pub fn note_killer(&self, mutation: &Mutation<'_>, killer: usize) {
        let mut killers = lock(&self.killers);
        let of_node = killers.entry((mutation.module, mutation.node)).or_default();
        of_node.retain(|&other| other != killer);
        of_node.insert(0, killer);
    }

    /// Earlier killers come first, and then the nearest and quickest tests.
    pub fn about(&self, mutation: &Mutation<'_>, last_killer: Option<usize>) -> Guess {
        let (Mutation { module, node, reach, .. }, schedule) = (mutation, self.schedule);
        let mut killers = Vec::from_iter(last_killer);
        killers.extend(lock(&self.killers).get(&(*module, *node)).into_iter().flatten());
        let mut tests = [&reach.tests[..], &reach.users].concat();
        if reach.at_load {
            // Those that run some other part of its module may use what loading it made.
            let of_module = self.mutations.iter().filter(|other| other.module == *module);
            tests.extend(Reach::union(of_module.map(|other| other.reach)).tests.iter().chain(&killers));
        }
        let qualname = &self.modules[*module].nodes[*node].syntax.qualname;
        let function = qualname.rsplit('.').next().unwrap_or_default().trim_matches('_').to_lowercase();
        tests.sort_by_cached_key(|&test| {
            let is_near = schedule.test(test).name.to_lowercase().contains(&function);
            let cost = schedule.own_seconds(test) / if is_near { NEARNESS } else { 1.0 };
            let rank = killers.iter().position(|&killer| killer == test).unwrap_or(usize::MAX);
            let is_indirect = reach.tests.binary_search(&test).is_err();
            (rank, is_indirect, schedule.test(test).exclusive, (cost * 1e6) as u64, test)
        });
        tests.dedup();
        Guess { tests, killers }
    }
}
