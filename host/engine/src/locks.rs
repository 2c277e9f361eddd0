//! Keeps runs that go on at the same time from failing each other.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

use crate::threads::lock;

/// What a run needs to have to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    None,
    /// The files, ports and databases that tests share.
    Resources,
    /// Those, and all the processors.
    Everything,
}

#[derive(Default)]
pub struct Locks {
    processors: RwLock<()>,
    resources: Mutex<()>,
    /// Goes up as the resources are taken and as they are given back, so it is odd while they are in use.
    handovers: AtomicUsize,
}

impl Locks {
    /// Does `work` in `isolation`, and tells whether another run used the shared resources meanwhile.
    pub fn hold<T>(&self, isolation: Isolation, work: impl FnOnce() -> T) -> (T, bool) {
        let resources = (isolation >= Isolation::Resources).then(|| lock(&self.resources));
        let is_alone = isolation == Isolation::Everything;
        let _alone = is_alone.then(|| self.processors.write().unwrap_or_else(PoisonError::into_inner));
        let _beside = (!is_alone).then(|| self.processors.read().unwrap_or_else(PoisonError::into_inner));
        let count = || self.handovers.fetch_add(usize::from(resources.is_some()), Ordering::SeqCst);
        let before = count();
        let result = work();
        let after = count();
        (result, resources.is_none() && (before % 2 == 1 || before != after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_hears_of_one_that_used_the_resources_during_it_or_around_it() {
        let locks = Locks::default();
        let nested = |outer, inner| {
            let run_inner = || locks.hold(inner, || ()).1;
            locks.hold(outer, || std::thread::scope(|threads| threads.spawn(run_inner).join().unwrap()))
        };
        assert_eq!(nested(Isolation::None, Isolation::Resources), (false, true));
        assert_eq!(nested(Isolation::Resources, Isolation::None), (true, false));
        assert_eq!(nested(Isolation::None, Isolation::None), (false, false));
    }
}
