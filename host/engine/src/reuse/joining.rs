//! Makes a whole baseline of the last one and of one in which only some tests ran.

use std::collections::{BTreeSet, HashMap};

use sm_sdk::{Held, Reach, Status, Test};

/// Where the tests of the old baseline and of the partial one are in the whole.
#[derive(Default)]
pub struct Joined {
    /// Only the tests that did not run have a place.
    of_old: Vec<Option<usize>>,
    of_new: Vec<usize>,
    /// For each test of the whole, the index of the same test among the old ones.
    origins: Vec<Option<usize>>,
}

impl Joined {
    /// Puts the `old` tests in the places of the known ones among `tests`.
    /// `None` if something may have changed how those go.
    pub fn new(old: &[Test], tests: &mut Vec<Test>) -> Option<Self> {
        let by_digest: HashMap<_, _> = old.iter().map(|test| &test.digest).zip(0..).collect();
        let mut joined = Self { of_old: vec![None; old.len()], ..Self::default() };
        for test in std::mem::take(tests) {
            joined.of_new.push(tests.len());
            let same = by_digest.get(&test.digest).copied();
            if test.status == Status::Known {
                let of_group = (0..old.len()).filter(|&index| old[index].group == test.group);
                for index in if test.digest.is_empty() { of_group.collect() } else { vec![same?] } {
                    joined.of_old[index] = Some(tests.len());
                    joined.origins.push(Some(index));
                    let name = if test.name.is_empty() { &old[index].name } else { &test.name };
                    tests.push(Test { name: name.clone(), ..old[index].clone() });
                }
                continue;
            }
            let held = same.map(|index| &old[index]).or(tests.last()).map_or(Held::Nothing, |like| like.held);
            if test.status == Status::Failed || test.held > held {
                return None;
            }
            joined.origins.push(same);
            tests.push(Test { held, ..test });
        }
        // A file none of whose tests is both old and new may load other code, before any test runs.
        let kept =
            Vec::from_iter(joined.origins.iter().flatten().filter(|&&index| old[index].group.is_none()));
        let files: BTreeSet<_> = kept.iter().map(|&&index| &old[index].file).collect();
        let loads_alike =
            old.iter().chain(&*tests).all(|test| test.group.is_some() || files.contains(&test.file));
        (loads_alike && kept.is_sorted()).then_some(joined)
    }

    /// Gives `reach`, which is of the partial baseline, the indexes of the whole.
    pub fn renumber(&self, reach: &mut Reach) -> Option<()> {
        reach.tests.iter_mut().chain(&mut reach.users).try_for_each(|test| {
            *test = *self.of_new.get(*test)?;
            Some(())
        })
    }

    /// `reach`, with the tests of `before` that did not run. `None` if the code may have stopped running.
    pub fn add_known(&self, reach: &Reach, before: &Reach) -> Option<Reach> {
        let known =
            |tests: &[usize]| Vec::from_iter(tests.iter().filter_map(|&test| *self.of_old.get(test)?));
        let (tests, users) = (known(&before.tests), known(&before.users));
        // Code may have run only once for all its users, in the very test that now no longer runs it.
        let is_whole = tests.len() == before.tests.len() && users.len() == before.users.len();
        let ran = before.ran && (!tests.is_empty() || is_whole && !users.is_empty());
        let joined = Reach::union([reach, &Reach { ran, tests, users, ..Default::default() }]);
        (joined.ran || !before.ran).then_some(joined)
    }
}
