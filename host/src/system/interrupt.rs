//! Stops a run early, for a signal or for a cancelled MCP call.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use sm_engine::lock;

use crate::error::Result;

/// An adapter gives a test's teardown five seconds, and the suite's own as long again.
pub const AFTER_FIRST_SIGNAL: Duration = Duration::from_secs(12);
const AFTER_SECOND_SIGNAL: Duration = Duration::from_secs(1);

pub type Listener = dyn Fn() + Send + Sync;

#[derive(Clone, Default)]
pub struct Interrupt(Arc<Shared>);

#[derive(Default)]
struct Shared {
    signal: AtomicI32,
    listeners: Mutex<Vec<Weak<Listener>>>,
}

impl Interrupt {
    /// An interrupt that SIGINT, SIGTERM or SIGHUP sets off. The tests then tear their fixtures down, unless a
    /// second signal comes. If the run does not end soon after either, the process does.
    pub fn on_signals() -> Self {
        let interrupt = Self::default();
        if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) {
            let interrupt = interrupt.clone();
            std::thread::spawn(move || {
                for (signal, patience) in signals.forever().zip([AFTER_FIRST_SIGNAL, AFTER_SECOND_SIGNAL]) {
                    interrupt.0.signal.store(signal, Ordering::SeqCst);
                    interrupt.tell_listeners();
                    std::thread::spawn(move || {
                        std::thread::sleep(patience);
                        std::process::exit(128 + signal);
                    });
                }
            });
        }
        interrupt
    }

    /// Sets it off as `signal` would. The listeners are told only the first time.
    pub fn set_off(&self, signal: i32) {
        if self.0.signal.swap(signal, Ordering::SeqCst) == 0 {
            self.tell_listeners();
        }
    }

    fn tell_listeners(&self) {
        let listeners: Vec<_> = lock(&self.0.listeners).iter().filter_map(Weak::upgrade).collect();
        listeners.iter().for_each(|listener| listener());
    }

    pub fn signal(&self) -> Option<i32> {
        Some(self.0.signal.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
    }

    pub fn check(&self) -> Result<()> {
        self.signal().map_or(Ok(()), |_| Err(sm_engine::Interrupted.into()))
    }

    /// Waits until nobody listens any more, or for `patience` at most.
    pub fn wait_for_listeners(&self, patience: Duration) {
        let started = Instant::now();
        let is_heard = || lock(&self.0.listeners).iter().any(|listener| listener.strong_count() > 0);
        while is_heard() && started.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Calls `listener` when this is set off, for as long as the caller keeps it.
    pub fn listen(&self, listener: &Arc<Listener>) {
        lock(&self.0.listeners).push(Arc::downgrade(listener));
    }
}
