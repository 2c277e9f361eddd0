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
                let line = line(&bar.message(), bar.position(), bar.length().unwrap_or(0), bar.elapsed());
                let _ = writeln!(anstream::stderr(), "{line}");
            }
        }
    });
    beating
}

/// A step of unknown length has a name, and no `total`.
fn line(step: &str, done: u64, total: u64, elapsed: Duration) -> String {
    if total == 0 {
        return format!("still {step}, after {}", HumanDuration(elapsed));
    }
    if done >= total {
        return format!("{total} of {total} mutants tried, still confirming the outcomes");
    }
    let left = (done > 0).then(|| elapsed.mul_f64((total - done) as f64 / done as f64));
    let left = left.map_or(String::new(), |left| format!(", about {} left", HumanDuration(left)));
    format!("{done} of {total} mutants tried{left}")
}

#[test]
fn the_time_left_follows_from_the_pace_so_far() {
    let after_a_minute = |done, total| line("starting", done, total, Duration::from_secs(60));
    assert_eq!(after_a_minute(20, 100), "20 of 100 mutants tried, about 4 minutes left");
    assert_eq!(after_a_minute(0, 100), "0 of 100 mutants tried");
    assert_eq!(after_a_minute(100, 100), "100 of 100 mutants tried, still confirming the outcomes");
    assert_eq!(after_a_minute(0, 0), "still starting, after 60 seconds");
}
