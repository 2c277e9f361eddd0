//! What a process and its descendants use, from `/proc`. Without `/proc`, only the clock limits a run.

use std::fs::read_to_string;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub cpu_seconds: f64,
    pub memory_bytes: u64,
}

/// `leader`, and then its descendants.
pub(super) fn family(leader: u32) -> Vec<u32> {
    let mut family = vec![leader];
    let mut next = 0;
    while let Some(&process) = family.get(next) {
        for thread in super::entries(Path::new(&format!("/proc/{process}/task"))) {
            let children = read_to_string(thread.join("children")).unwrap_or_default();
            family.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    family
}

/// The processor time of the whole family, and the memory of its largest member. Forked members share
/// their pages, so a sum would count those many times.
pub(super) fn measure(leader: u32) -> Usage {
    let mut usage = Usage::default();
    for process in family(leader) {
        let stat = read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
        // The second field is the program's name, which may hold spaces. The numbers are those of proc(5).
        let fields: Vec<_> = stat.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
        let field =
            |number: usize| fields.get(number - 3).and_then(|text| text.parse::<u64>().ok()).unwrap_or(0);
        let ticks: u64 = (14..=17).map(field).sum();
        usage.cpu_seconds += ticks as f64 / rustix::param::clock_ticks_per_second() as f64;
        usage.memory_bytes = usage.memory_bytes.max(field(24) * rustix::param::page_size() as u64);
    }
    usage
}
