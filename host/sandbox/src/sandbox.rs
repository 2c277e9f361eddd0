//! One worker's copy of a project, and the thread from which its processes are started.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use sm_sdk::process::entries;

use crate::copy::{Files, remove};
use crate::databases::Databases;
use crate::kernel::{Listener, allow_writes_only_in, end_processes_with};
use crate::paths::within;
use crate::requests::Requests;
use crate::warden::{Own, Warden};
use crate::{Code, Moment, Permits, Protection, lock};

/// The variable that tells a worker's hook where to ask. It is set only where the kernel cannot ask in its place.
const HOOK_VARIABLE: &str = "SM_SANDBOX";
/// The checkpoint for an adapter that keeps none of its own.
const OPENED: &str = "opened";

/// Where the processes of a sandbox may write outside it.
#[derive(Clone, Default, PartialEq)]
pub struct Access {
    /// The folders that are `sm`'s own.
    pub private: Vec<PathBuf>,
    /// The paths that the user has allowed.
    pub writable: Vec<PathBuf>,
    /// Whether the system's temporary folder is open even where Landlock alone guards it.
    pub opens_temporary: bool,
    pub sharing: Sharing,
}

/// What the user has said of database servers that `sm` cannot clone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sharing {
    #[default]
    Refused,
    /// Commands give each worker a part of its own.
    ByCommands,
    /// Mutants may use all databases as they are.
    Accepted,
}

type Work = Box<dyn FnOnce() + Send>;

pub struct Sandbox {
    folder: PathBuf,
    scratch: PathBuf,
    /// To the confined thread.
    work: Sender<Work>,
    requests: Requests,
    warden: Arc<Mutex<Warden>>,
}

impl Sandbox {
    /// Its files are as an earlier command left them, until it is [filled](Self::fill). `scratch` is its own folder.
    pub fn open(Moment { store, layout, .. }: &Moment, scratch: &Path, access: &Access) -> io::Result<Self> {
        let (protection, slot) = (Protection::here(), store.take(&layout.top, "w")?);
        let (folder, private) = (slot.folder.clone(), [&[scratch.to_owned()], &access.private[..]].concat());
        // Landlock can only open a whole folder, where the warden looks at each path.
        let temporary = Self::temporary_folders()
            .into_iter()
            .filter(|_| protection.landlock.is_none() || protection.asks || access.opens_temporary);
        let open =
            Vec::from_iter(temporary.chain(["/dev/shm".into()]).chain(access.writable.iter().cloned()));
        let closed = [&layout.top, store.folder()].into_iter().chain(layout.home.as_deref());
        let shared =
            open.iter().map(|path| (path.clone(), true)).chain(closed.map(|path| (path.to_owned(), false)));
        let warden = Arc::new(Mutex::new(Warden {
            files: Files::new(slot, protection.asks)?,
            databases: Databases::default(),
            sharing: access.sharing,
            folder: folder.clone(),
            private: private.clone(),
            shared: shared.collect(),
            permits: Permits::default(),
            has_landlock: protection.landlock.is_some(),
            code: Code::Real,
            refusal: None,
            doubt: None,
            working: within(&folder, &layout.top),
            own: Own::default(),
        }));
        std::fs::create_dir_all(scratch.join("tmp"))?;
        let requests = Requests::serve(scratch.join("sandbox"), Arc::downgrade(&warden))?;
        // A file that is not there yet can be allowed only with its folder.
        let existing =
            open.iter().filter_map(|path| path.ancestors().find(|path| path.is_dir()).map(Path::to_owned));
        let (work, listener) =
            confined_thread(protection, existing.chain(private).chain([folder.clone()]).collect())?;
        if let Some(listener) = listener {
            let warden = Arc::downgrade(&warden);
            std::thread::spawn(move || {
                listener.serve(|act, process| Some(lock(&*warden.upgrade()?).rule(act, process)))
            });
        }
        Ok(Self { folder, scratch: scratch.to_owned(), work, requests, warden })
    }

    /// The real paths of the system's temporary folders.
    pub fn temporary_folders() -> Vec<PathBuf> {
        [std::env::temp_dir(), "/tmp".into()].iter().flat_map(|folder| folder.canonicalize()).collect()
    }

    /// Makes its files those of `moment`, and has it share `permits` with the suite's other sandboxes.
    pub fn fill(&self, moment: &Arc<Moment>, permits: &Permits) -> io::Result<()> {
        let mut warden = lock(&self.warden);
        warden.permits = permits.clone();
        warden.files.fill(moment)
    }

    /// Makes it ready for a new session, in which each of the real paths in `edited` holds those bytes.
    pub fn start_anew(&self, edited: Vec<(PathBuf, Vec<u8>)>) -> io::Result<()> {
        for entry in entries(&self.scratch).filter(|entry| *entry != self.requests_folder()) {
            remove(&entry)?;
        }
        std::fs::create_dir_all(self.scratch.join("tmp"))?;
        let mut warden = lock(&self.warden);
        warden.databases.clear();
        warden.files.start_anew(edited)
    }

    /// Whether its connections to PostgreSQL are led to clones.
    pub fn has_own_databases(&self) -> bool {
        Protection::here().asks && lock(&self.warden).sharing != Sharing::Accepted
    }

    /// Whether a run has written to a database that could not be put back, since a process that waits is connected to it.
    pub fn is_spoiled(&self) -> bool {
        lock(&self.warden).databases.is_spoiled()
    }

    /// Whether the disk that holds its files, or its temporary ones, has next to no room.
    pub fn is_disk_full(&self) -> bool {
        const LEAST_BYTES: u64 = 64 << 10;
        let mut disks = [&self.folder, &self.scratch].into_iter().flat_map(rustix::fs::statvfs);
        disks.any(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_BYTES)
    }

    /// Lets go of its moment, while it waits for the next.
    pub fn release(&self) {
        lock(&self.warden).files.release();
    }

    /// Names the folder in it that its workers start in.
    pub fn work_in(&self, folder: &Path) {
        lock(&self.warden).working = folder.to_owned();
    }

    /// What stands for `/` in it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the real `path` is in it.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        within(&self.folder, path)
    }

    /// Where an adapter asks for the files to be kept and put back.
    pub fn requests_folder(&self) -> PathBuf {
        self.scratch.join("sandbox")
    }

    /// `text`, with each path that `moment` has really copied leading into this sandbox.
    pub fn lead_into(&self, moment: &Moment, text: &str) -> String {
        moment.lead_into(&self.folder, text, &moment.read())
    }

    /// The variables to give its processes: those of `settings`, and those of this process that must change.
    pub fn variables(
        &self,
        moment: &Moment,
        settings: &BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        let moved = |(name, value): (String, String)| {
            let is_base = name == "HOME" || name.starts_with("XDG_") && name.ends_with("_HOME");
            let new = match Path::new(&value) {
                path if is_base && path.is_absolute() => {
                    text(self.place_of(&path.canonicalize().unwrap_or(path.into())))
                }
                _ => self.lead_into(moment, &value),
            };
            (new != value || settings.contains_key(&name)).then_some((name, new))
        };
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let home = moment.layout.home.clone().map(|home| ("HOME".to_owned(), text(home)));
        let mut variables =
            BTreeMap::from_iter(inherited.chain(home).chain(settings.clone()).filter_map(moved));
        variables.insert("TMPDIR".into(), text(self.scratch.join("tmp")));
        let hook = if Protection::here().asks { String::new() } else { text(self.requests_folder()) };
        variables.insert(HOOK_VARIABLE.into(), hook);
        variables
    }

    /// Does `work` on the confined thread. The processes and the threads that it starts are confined for good.
    pub fn confine<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, receiver) = channel();
        self.work.send(Box::new(move || drop(sender.send(work())))).ok()?;
        receiver.recv().ok()
    }

    /// Holds all that follows to the rules for `code`.
    pub fn begin(&self, code: Code) {
        let mut warden = lock(&self.warden);
        (warden.code, warden.refusal, warden.doubt) = (code, None, None);
    }

    /// Ends a run, and gives the reason if it was refused anything, or if it has failed after an error that the
    /// sandbox gives the real code too. What it has left running keeps its rules.
    pub fn end(&self, has_passed: bool) -> Option<String> {
        let mut warden = lock(&self.warden);
        warden.remove_files_of_mutant();
        warden.refusal.take().or(warden.doubt.take().filter(|_| !has_passed))
    }

    /// Notes the files as the adapter has made them ready, unless it puts them back itself.
    pub fn keep_by_default(&self) -> io::Result<()> {
        if self.requests.has_restored() { Ok(()) } else { lock(&self.warden).keep(OPENED) }
    }

    /// Puts those files back, likewise.
    pub fn restore_by_default(&self) -> io::Result<()> {
        if self.requests.has_restored() { Ok(()) } else { lock(&self.warden).restore(OPENED) }
    }
}

impl Drop for Sandbox {
    /// A daemon that a test has started could write nothing from now on, and would mislead whoever found it running.
    fn drop(&mut self) {
        end_processes_with(&format!("TMPDIR={}/", self.scratch.display()));
        lock(&self.warden).databases.close();
    }
}

/// Landlock and seccomp hold for one thread and for what that starts, so an adapter of any age is confined alike.
fn confined_thread(
    protection: Protection,
    writable: Vec<PathBuf>,
) -> io::Result<(Sender<Work>, Option<Listener>)> {
    let ((work, to_do), (ready, outcome)) = (channel::<Work>(), channel());
    // An adapter walks syntax trees by recursion.
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
        let landlock = protection.landlock.map_or(Ok(()), |_| allow_writes_only_in(&writable));
        let _ =
            ready.send(landlock.and_then(|()| protection.asks.then(Listener::for_this_thread).transpose()));
        to_do.into_iter().for_each(|work| work());
    })?;
    Ok((work, outcome.recv().map_err(io::Error::other)??))
}
