//! Hands out work to the runners in the order of the suite, since a leader can only go forwards.

use std::collections::{BTreeMap, VecDeque};

/// What a runner should do next.
#[derive(Debug, PartialEq)]
pub enum Next<T> {
    /// Its leader stands where this must be done.
    Do(T),
    /// Bring its leader to this position, or nearer to it.
    Advance(usize),
    /// Dismiss its leader, which has gone too far.
    Dismiss,
    Stop,
}

pub struct Queue<T> {
    /// Work that needs a process from before the project was loaded.
    at_load: VecDeque<T>,
    /// The other work, by the position at which it is done.
    by_position: BTreeMap<usize, VecDeque<T>>,
    /// Where each runner that has not stopped was last seen.
    runners: BTreeMap<usize, usize>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { at_load: VecDeque::new(), by_position: BTreeMap::new(), runners: BTreeMap::new() }
    }
}

impl<T> Queue<T> {
    pub fn add(&mut self, position: usize, work: T) {
        self.by_position.entry(position).or_default().push_back(work);
    }

    pub fn add_at_load(&mut self, work: T) {
        self.at_load.push_back(work);
    }

    /// Takes out the work at the first position from `position` on, if it is `unwanted`.
    pub fn take_unwanted(&mut self, position: usize, unwanted: impl Fn(usize, &T) -> bool) -> Option<T> {
        let (&first, work) = self.by_position.range(position..).next()?;
        unwanted(first, work.front()?).then(|| self.take(first))?
    }

    /// Work at load needs a further process, so only the first runner takes it while there is other work.
    pub fn next(&mut self, runner: usize, position: usize) -> Next<T> {
        self.runners.insert(runner, position);
        let ahead = self.by_position.range(position..).next().map(|(&first, _)| first);
        if !self.at_load.is_empty() && (runner == 0 || ahead.is_none()) {
            let work = (position == 0).then(|| self.at_load.pop_front());
            return work.flatten().map_or(Next::Dismiss, Next::Do);
        }
        match ahead {
            Some(first) if first > position => Next::Advance(first),
            Some(first) => self.take(first).map_or(Next::Stop, Next::Do),
            None if self.is_any_left_behind() => Next::Dismiss,
            None => {
                self.runners.remove(&runner);
                Next::Stop
            }
        }
    }

    /// Whether some work lies where no leader will come again.
    fn is_any_left_behind(&self) -> bool {
        self.by_position.keys().next().is_some_and(|first| self.runners.values().all(|seen| seen > first))
    }

    fn take(&mut self, position: usize) -> Option<T> {
        let work = self.by_position.get_mut(&position)?;
        let first = work.pop_front();
        if work.is_empty() {
            self.by_position.remove(&position);
        }
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_goes_back_only_for_work_that_no_other_will_reach() {
        let mut queue = Queue::default();
        queue.add(3, "early");
        queue.add(7, "late");
        assert_eq!([queue.next(0, 0), queue.next(1, 7)], [Next::Advance(3), Next::Do("late")]);
        assert_eq!([queue.next(1, 7), queue.next(0, 3)], [Next::Stop, Next::Do("early")]);
        queue.add(1, "behind");
        assert_eq!([queue.next(0, 3), queue.next(0, 0)], [Next::Dismiss, Next::Advance(1)]);
    }

    #[test]
    fn work_at_load_waits_for_a_runner_with_no_leader() {
        let mut queue = Queue::default();
        queue.add_at_load("load");
        queue.add(2, "warm");
        assert_eq!([queue.next(1, 2), queue.next(1, 2)], [Next::Do("warm"), Next::Dismiss]);
        assert_eq!([queue.next(1, 0), queue.next(1, 0)], [Next::Do("load"), Next::Stop]);
    }
}
