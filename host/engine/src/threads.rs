//! The little that the engine needs for working on several threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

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

/// Locks `mutex`. What the engine keeps behind locks stays whole even if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
