//! What differs between operating systems, with one file for each.
//!
//! Each function answers `None` where the system cannot tell, so that its caller can take a safer way.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

#[cfg(target_os = "linux")]
pub(crate) use linux::{cap_memory, family, measure, signal_main_thread};
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::{cap_memory, family, measure, signal_main_thread};

/// What a process and its descendants use.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    /// The processor time of them all.
    pub cpu_seconds: f64,
    /// The longest that one of them has been ready to run, and has had no processor. 0 if that is not known.
    pub waiting_seconds: f64,
    /// The memory of the largest. Forked processes share their pages, so a sum would count those many times.
    pub memory_bytes: u64,
}
