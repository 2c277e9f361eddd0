//! The little that the engine needs for working on several threads.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Does `work` with each of `items` at the same time.
pub fn on_each<T: Send, R: Send, E: Send>(
    items: &mut [T],
    work: impl Fn(&mut T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    std::thread::scope(|threads| {
        let running: Vec<_> = items.iter_mut().map(|item| threads.spawn(|| work(item))).collect();
        let ended: Vec<_> = running.into_iter().map(|thread| thread.join()).collect();
        ended
            .into_iter()
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Has `workers` do `tasks`, each as it comes free, and any more that those give.
pub fn work_through<W: Send, T: Send, E: Send>(
    workers: &mut [W],
    tasks: Vec<T>,
    work: impl Fn(&mut W, T) -> Result<Vec<T>, E> + Sync,
) -> Result<(), E> {
    /// Counts a task as ended, even after a panic.
    struct Busy<'a, T>(&'a Mutex<(VecDeque<T>, usize)>, &'a Condvar);
    impl<T> Drop for Busy<'_, T> {
        fn drop(&mut self) {
            lock(self.0).1 -= 1;
            self.1.notify_all();
        }
    }
    let (state, changed) = (Mutex::new((VecDeque::from(tasks), 0)), Condvar::new());
    let take = || {
        let waiting = changed.wait_while(lock(&state), |(tasks, busy)| tasks.is_empty() && *busy > 0);
        // sm: ignore[resilient] nothing panics while it holds this lock
        let (tasks, busy) = &mut *waiting.unwrap_or_else(PoisonError::into_inner);
        tasks.pop_front().inspect(|_| *busy += 1)
    };
    let run = |worker: &mut W| {
        while let Some(task) = take() {
            let (_busy, more) = (Busy(&state, &changed), work(worker, task)?);
            lock(&state).0.extend(more);
        }
        Ok(())
    };
    on_each(workers, run).map(drop)
}

/// Locks `mutex`. What the engine keeps behind locks stays whole even if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
