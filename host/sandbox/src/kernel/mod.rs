//! What the kernel does to confine a thread, and all that the thread starts.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(target_os = "linux")]
mod seccomp;

use std::sync::LazyLock;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use portable as system;
pub(crate) use system::{
    Listener, allow_writes_only_in, end_processes_with, is_own_process, sockets_on, take_stream,
};

/// What this kernel offers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protection {
    /// The version of Landlock, if it is one that can refuse every write. It does not say what it has refused.
    pub landlock: Option<i32>,
    /// Whether seccomp can stop a process before a system call, and ask the warden.
    pub asks: bool,
}

impl Protection {
    pub fn here() -> Self {
        static FOUND: LazyLock<Protection> = LazyLock::new(|| {
            let cap = std::env::var("SM_TEST_LANDLOCK_ABI").ok().and_then(|text| text.parse().ok());
            let version = system::landlock_version().min(cap.unwrap_or(i32::MAX));
            Protection {
                landlock: Some(version).filter(|&version| version >= 3),
                asks: std::env::var_os("SM_TEST_WITHOUT_SECCOMP").is_none() && system::can_ask(),
            }
        });
        *FOUND
    }

    /// What a user should know to be missing, if anything is.
    pub fn what_is_missing(self) -> Option<&'static str> {
        match self {
            Self { asks: true, .. } => None,
            Self { landlock: Some(_), .. } => Some(
                "seccomp cannot notify sm here, so C code and other programs are not fully confined: \
                 they may connect anywhere, and a write of theirs that Landlock refuses may count as a kill",
            ),
            Self { landlock: None, .. } => Some(
                "this kernel offers neither Landlock nor seccomp, so C code and other programs are not confined: \
                 they run in a copy of the project, but may write elsewhere and connect anywhere",
            ),
        }
    }
}
