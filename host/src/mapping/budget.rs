//! `--budget`: what to try first, and stopping in time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use jiff::SignedDuration;
use sm_model::{Focus, Module};

use crate::project::context::Context;
use crate::project::git::Git;
use crate::system::interrupt::Listener;

const LONGEST: Duration = Duration::from_hours(24 * 365);

/// Reads `90s`, `5m` or `1h 30m`. A bare number is seconds.
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse());
    let time = signed.ok().and_then(|signed| Duration::try_from(signed).ok());
    time.map(|time| time.min(LONGEST)).ok_or("write it as 90s, 5m or 1h")
}

/// Selects the nodes that differ from the remote's main branch, or else from the last commit.
pub fn changed_code(context: &Context, modules: &[Module]) -> Focus {
    let paths: BTreeSet<_> = modules.iter().map(|module| &*module.path).collect();
    let changes = Git::open(&context.root).and_then(|git| {
        let base = git.merge_base("origin/HEAD").or_else(|_| git.commit("HEAD"))?;
        git.changes(&base, |path| paths.contains(path))
    });
    Focus { changes: changes.ok(), ..Focus::default() }
}

/// Does `work`, and calls the `cancellers` if that is still going on at `deadline`.
pub fn until<T>(deadline: Option<Instant>, cancellers: &[Arc<Listener>], work: impl FnOnce() -> T) -> T {
    let Some(deadline) = deadline else { return work() };
    std::thread::scope(|threads| {
        let (_working, ended) = channel::<()>();
        threads.spawn(move || {
            if ended.recv_timeout(deadline.saturating_duration_since(Instant::now()))
                == Err(RecvTimeoutError::Timeout)
            {
                cancellers.iter().for_each(|cancel| cancel());
            }
        });
        work()
    })
}

#[test]
fn a_budget_is_a_time_that_is_not_negative() {
    assert_eq!(["90", "90s", "1m 30s", "1.5m"].map(parse), [Ok(Duration::from_secs(90)); 4]);
    assert!(["-5s", "soon", ""].iter().all(|text| parse(text).is_err()));
}
