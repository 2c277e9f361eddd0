//! Systems other than Linux: processes are measured by `sysinfo`.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use rustix::process::{self, Signal};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Usage;

/// `leader`, and then its descendants.
pub fn family(leader: u32) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return vec![leader] };
    let parents_alone = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, parents_alone);
    let mut family = vec![leader];
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        let all = system.processes().values();
        let children = all.filter(|process| process.parent() == Some(Pid::from_u32(parent)));
        family.extend(children.map(|child| child.pid().as_u32()));
        next += 1;
    }
    family
}

/// `None` if `leader` has gone.
pub fn measure(leader: u32) -> Option<Usage> {
    let members: Vec<_> = family(leader).into_iter().map(Pid::from_u32).collect();
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&members), false, wanted);
    let processes = || system.processes().values();
    Some(Usage {
        cpu_seconds: processes().map(|process| process.accumulated_cpu_time() as f64 / 1000.0).sum(),
        memory_bytes: processes().map(|process| process.memory()).max()?,
        waiting_seconds: 0.0,
    })
}

/// Only Linux lets one process set the limits of another.
pub fn cap_memory(_process: u32, _bytes: u64) {}

/// Only Linux lets one process choose the thread of another.
pub fn signal_main_thread(process: process::Pid, signal: Signal) {
    let _ = process::kill_process(process, signal);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_found_and_measured_until_it_has_gone() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let (found, usage) = (family(std::process::id()), measure(std::process::id()));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(found.contains(&child.id()));
        assert!(usage.unwrap().memory_bytes > 1 << 20);
        assert!(measure(child.id()).is_none());
    }
}
