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
    /// The work, by the position at which it is done.
    by_position: BTreeMap<usize, VecDeque<T>>,
    /// Where each runner that has not stopped was last seen.
    runners: BTreeMap<usize, usize>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { by_position: BTreeMap::new(), runners: BTreeMap::new() }
    }
}

impl<T> Queue<T> {
    pub fn add(&mut self, position: usize, work: T) {
        self.by_position.entry(position).or_default().push_back(work);
    }

    /// Takes out the work at the first position from `position` on, if it is `unwanted`.
    pub fn take_unwanted(&mut self, position: usize, unwanted: impl Fn(usize, &T) -> bool) -> Option<T> {
        let (&first, work) = self.by_position.range(position..).next()?;
        unwanted(first, work.front()?).then(|| self.take(first))?
    }

    pub fn next(&mut self, runner: usize, position: usize) -> Next<T> {
        self.runners.insert(runner, position);
        let ahead = self.by_position.range(position..).next().map(|(&first, _)| first);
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
    fn work_is_left_to_a_runner_that_stands_there_but_not_to_one_that_has_stopped() {
        let mut queue = Queue::default();
        assert_eq!(queue.next(0, 0), Next::Stop);
        queue.add(2, "first");
        assert_eq!([queue.next(1, 5), queue.next(1, 2)], [Next::Dismiss, Next::Do("first")]);
        queue.add(2, "second");
        assert_eq!(queue.next(2, 5), Next::Stop);
    }
}
