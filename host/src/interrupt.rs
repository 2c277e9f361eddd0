//! Stops a run early, for a signal or for a cancelled MCP call.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::error::{Error, Kind, Result};

pub type Listener = dyn Fn() + Send + Sync;

#[derive(Clone, Default)]
pub struct Interrupt(Arc<Shared>);

#[derive(Default)]
struct Shared {
    signal: AtomicI32,
    listeners: Mutex<Vec<Weak<Listener>>>,
}

impl Interrupt {
    /// One that Ctrl-C and SIGTERM set off. If the run does not end soon after, the process does.
    pub fn on_signals() -> Self {
        let interrupt = Self::default();
        if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) {
            let interrupt = interrupt.clone();
            std::thread::spawn(move || {
                if let Some(signal) = signals.forever().next() {
                    interrupt.set_off(signal);
                    std::thread::sleep(std::time::Duration::from_secs(2));
                    std::process::exit(128 + signal);
                }
            });
        }
        interrupt
    }

    pub fn set_off(&self, signal: i32) {
        self.0.signal.store(signal, Ordering::SeqCst);
        let listeners: Vec<_> = lock(&self.0.listeners).iter().filter_map(Weak::upgrade).collect();
        listeners.iter().for_each(|listener| listener());
    }

    pub fn signal(&self) -> Option<i32> {
        Some(self.0.signal.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
    }

    pub fn check(&self) -> Result<()> {
        self.signal().map_or(Ok(()), |_| Err(Error::new(Kind::Interrupted, "interrupted")))
    }

    /// Calls `listener` when this is set off, for as long as the caller keeps it.
    pub fn listen(&self, listener: &Arc<Listener>) {
        lock(&self.0.listeners).push(Arc::downgrade(listener));
    }
}

/// Locks `mutex`. What the host keeps behind locks stays whole even if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
