//! Gives each worker its own copy of a project, and keeps it from changing anything else.
//!
//! A copy stands for the whole file system: the real `/home/ann/shop` is `COPY/home/ann/shop`. The repository is
//! really copied. The folders above it, and the home, are folders of links to what the real ones hold.
//!
//! 1. A [`Moment`] is the copy that a command makes first. No code runs in it, and the host reads the project there.
//! 2. A [`Sandbox`] is one worker's copy of that moment, and a thread whose processes are confined to it.
//! 3. The `kernel` stops each of those processes before it writes, connects or signals, and the `warden` decides.
//! 4. [`Permits`] are what the real suite has done outside its sandbox. A mutant may do no more.
//! 5. A connection to PostgreSQL is led to the sandbox's own clones, which `databases` keeps.

mod copy;
mod databases;
mod kernel;
mod moment;
mod paths;
mod requests;
mod sandbox;
mod store;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod warden;

pub use copy::Layout;
pub use kernel::Protection;
pub use moment::Moment;
pub use sandbox::{Access, Sandbox, Sharing};
pub use store::Store;
pub use warden::{Code, Permits};

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
