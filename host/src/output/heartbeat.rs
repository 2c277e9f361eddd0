//! Progress for a pipe, where minutes of silence look like a hang.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar};
use sm_engine::lock;

const SECONDS: f64 = 30.0;

/// Says how far `bar` has come, until what this gives is dropped.
pub fn start(bar: Arc<Mutex<Option<ProgressBar>>>) -> Sender<()> {
    let chosen = std::env::var("SM_TEST_HEARTBEAT_SECONDS").ok().and_then(|seconds| seconds.parse().ok());
    let (beating, stopped) = channel();
    std::thread::spawn(move || {
        while stopped.recv_timeout(Duration::from_secs_f64(chosen.unwrap_or(SECONDS)))
            == Err(RecvTimeoutError::Timeout)
        {
            if let Some(bar) = &*lock(&bar) {
                let _ = writeln!(anstream::stderr(), "{}", line(bar));
            }
        }
    });
    beating
}

/// A step of unknown length has a name, and no length.
fn line(bar: &ProgressBar) -> String {
    match (bar.position(), bar.length().unwrap_or(0)) {
        (_, 0) => format!("still {}, after {}", bar.message(), HumanDuration(bar.elapsed())),
        (done, total) if done < total => format!("{done} of {total} mutants tried{}", bar.prefix()),
        (_, total) => format!("{total} of {total} mutants tried, still confirming the outcomes"),
    }
}

/// What follows the count of mutants, once this `share` of the work has taken `elapsed`.
pub fn time_left(elapsed: Duration, share: f64) -> String {
    let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share);
    left.map_or(String::new(), |left| format!(", about {} left", HumanDuration(left)))
}

#[test]
fn the_time_left_follows_from_the_pace_so_far() {
    let at = |done, total, left: String| {
        let bar = ProgressBar::hidden().with_message("starting").with_position(done).with_prefix(left);
        bar.set_length(total);
        line(&bar.with_elapsed(Duration::from_secs(60)))
    };
    let left = |share| time_left(Duration::from_secs(60), share);
    assert_eq!(at(50, 100, left(0.2)), "50 of 100 mutants tried, about 4 minutes left");
    assert_eq!(at(0, 100, left(0.0)), "0 of 100 mutants tried");
    assert_eq!(at(100, 100, left(0.9)), "100 of 100 mutants tried, still confirming the outcomes");
    assert_eq!(at(0, 0, String::new()), "still starting, after 60 seconds");
}
