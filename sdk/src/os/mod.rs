//! What differs between operating systems, with one file for each.
//!
//! Each function answers `None` where the system cannot tell, so that its caller can take a safer way.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub(crate) use linux::{FileMonitor, cap_memory, family, is_writable_by_other, measure};
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::{FileMonitor, cap_memory, family, is_writable_by_other, measure};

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

/// Something that happened to a file. The system does not say which process did it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum FileEvent {
    Opened,
    Modified,
    ClosedAfterReading,
    ClosedAfterWriting,
    /// Another file was renamed to its name.
    Arrived,
    /// It was removed, or renamed to something else.
    Left,
}

/// The events since the last look, each with its file. `None` if the system had to drop some.
pub(crate) type FileEvents = Option<Vec<(PathBuf, FileEvent)>>;
