//! Linux: processes are measured through `/proc`, and files are watched through inotify.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::read_to_string;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{FileEvent, FileEvents, Usage};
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

/// Whether a process other than those in `own` is seen to have `file` open for writing.
pub fn is_writable_by_other(file: &Path, own: &[u32]) -> bool {
    let is_other = |process: &PathBuf| {
        let id = process.file_name().and_then(|name| name.to_str()?.parse().ok());
        id.is_some_and(|id| !own.contains(&id))
    };
    let mut handles = entries(Path::new("/proc"))
        .filter(is_other)
        .flat_map(|other| Vec::from_iter(entries(&other.join("fd"))));
    // Such a link has the permissions that its handle was opened with.
    let is_writable =
        |handle: &Path| handle.symlink_metadata().is_ok_and(|link| !link.permissions().readonly());
    handles.any(|handle| handle.read_link().is_ok_and(|target| target == file) && is_writable(&handle))
}

/// Has the kernel refuse `process` more than `bytes` of memory. This is for when it cannot be measured.
pub fn cap_memory(process: u32, bytes: u64) {
    let maximum = getrlimit(Resource::Data).maximum;
    let current = Some(bytes.min(maximum.unwrap_or(u64::MAX)));
    if let Some(process) = i32::try_from(process).ok().and_then(Pid::from_raw) {
        let _ = prlimit(Some(process), Resource::Data, Rlimit { current, maximum });
    }
}

const EVENTS: [(ReadFlags, FileEvent); 7] = [
    (ReadFlags::OPEN, FileEvent::Opened),
    (ReadFlags::MODIFY, FileEvent::Modified),
    (ReadFlags::CLOSE_NOWRITE, FileEvent::ClosedAfterReading),
    (ReadFlags::CLOSE_WRITE, FileEvent::ClosedAfterWriting),
    (ReadFlags::MOVED_TO, FileEvent::Arrived),
    (ReadFlags::MOVED_FROM, FileEvent::Left),
    (ReadFlags::DELETE, FileEvent::Left),
];

/// Reports what happens to the files in some folders, in order.
pub struct FileMonitor {
    inotify: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

impl FileMonitor {
    pub fn new() -> Option<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { inotify, folders: HashMap::new() })
    }

    /// Starts to watch `folder`, and says whether that worked.
    pub fn watch(&mut self, folder: &Path) -> bool {
        let wanted = EVENTS.iter().map(|(flag, _)| WatchFlags::from_bits_retain(flag.bits())).collect();
        let watch = inotify::add_watch(&self.inotify, folder, wanted);
        watch.map(|watch| self.folders.insert(watch, folder.to_owned())).is_ok()
    }

    pub fn forget_folders(&mut self) {
        for (watch, _) in self.folders.drain() {
            let _ = inotify::remove_watch(&self.inotify, watch);
        }
    }

    pub fn take_events(&mut self) -> FileEvents {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        let (mut events, mut is_whole) = (Vec::new(), true);
        while let Ok(event) = reader.next() {
            is_whole &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            let kind = EVENTS.iter().find(|(flag, _)| event.events().contains(*flag));
            if let (Some(folder), Some(name), Some(&(_, kind))) =
                (self.folders.get(&event.wd()), event.file_name(), kind)
            {
                events.push((folder.join(OsStr::from_bytes(name.to_bytes())), kind));
            }
        }
        is_whole.then_some(events)
    }
}
