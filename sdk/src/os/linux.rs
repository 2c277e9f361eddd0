//! Linux: processes are measured through `/proc`.

use std::fs::read_to_string;
use std::path::Path;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};

use super::Usage;
use crate::basics::entries;

/// `leader`, and then its descendants.
pub fn family(leader: u32) -> Vec<u32> {
    let mut family = vec![leader];
    let mut next = 0;
    while let Some(&process) = family.get(next) {
        for thread in entries(Path::new(&format!("/proc/{process}/task"))) {
            let children = read_to_string(thread.join("children")).unwrap_or_default();
            family.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    family
}

/// `None` if `leader` has gone, or if there is no `/proc`.
pub fn measure(leader: u32) -> Option<Usage> {
    family(leader).into_iter().filter_map(measure_one).reduce(|all, one| Usage {
        cpu_seconds: all.cpu_seconds + one.cpu_seconds,
        waiting_seconds: all.waiting_seconds.max(one.waiting_seconds),
        memory_bytes: all.memory_bytes.max(one.memory_bytes),
    })
}

fn measure_one(process: u32) -> Option<Usage> {
    let stat = read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The second field is the program's name, which may hold spaces. The numbers are those of proc(5).
    let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let ticks: u64 = (14..=17).filter_map(field).sum();
    let scheduling = read_to_string(format!("/proc/{process}/schedstat")).unwrap_or_default();
    let waiting_nanoseconds = scheduling.split_whitespace().nth(1).and_then(|text| text.parse().ok());
    Some(Usage {
        waiting_seconds: waiting_nanoseconds.unwrap_or(0.0) / 1e9,
        cpu_seconds: ticks as f64 / rustix::param::clock_ticks_per_second() as f64,
        memory_bytes: field(24)? * rustix::param::page_size() as u64,
    })
}

/// Has the kernel refuse `process` more than `bytes` of memory. This is for when it cannot be measured.
pub fn cap_memory(process: u32, bytes: u64) {
    let maximum = getrlimit(Resource::Data).maximum;
    let current = Some(bytes.min(maximum.unwrap_or(u64::MAX)));
    if let Some(process) = i32::try_from(process).ok().and_then(Pid::from_raw) {
        let _ = prlimit(Some(process), Resource::Data, Rlimit { current, maximum });
    }
}

/// Any thread may take a signal that is sent to the whole process, and Python's main thread would then sleep on.
#[allow(unsafe_code)]
pub fn signal_main_thread(process: Pid, signal: Signal) {
    // SAFETY: the call takes three numbers, and touches no memory. The main thread has the id of its process.
    unsafe { libc::syscall(libc::SYS_tgkill, process.as_raw_pid(), process.as_raw_pid(), signal.as_raw()) };
}
