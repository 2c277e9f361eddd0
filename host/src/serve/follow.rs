//! Maps a project, and then again whenever its files change. `sm watch` and `sm lsp` are views of this.
//!
//! The map after a save may leave its outcomes unconfirmed. A second map then confirms them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use signal_hook::consts::SIGINT;
use sm_model::{Focus, Survey};

use crate::error::{Error, Result};
use crate::mapping::cache::{hash_of_file, project_files};
use crate::mapping::query;
use crate::project::adapters::Standby;
use crate::project::context::Context;
use crate::project::scope::Selection;
use crate::project::tree;
use crate::system::interrupt::{Interrupt, Listener};

/// One save is often several events, and a formatter may follow it.
const QUIET: Duration = Duration::from_millis(30);

/// Hears of each map that is made.
pub trait View: Sync {
    /// Reads the settings anew, for a map that `interrupt` will stop.
    fn begin(&self, interrupt: Interrupt) -> Result<Context>;

    /// `mapped` is `None` if a save has made the map stale before it was done. Unless it `is_awaited`, the map was
    /// made for another file, which may be the very log that this view writes to.
    fn end(&self, mapped: Option<Result<(Context, Survey)>>, is_awaited: bool) -> Result<()>;
}

enum Event {
    Touched(Vec<PathBuf>),
    /// The map is done, or the program is ending.
    Ended,
}

/// Says that the map is done, even after a panic.
struct Ending(Sender<Event>);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.send(Event::Ended);
    }
}

pub struct Follower<'a> {
    /// It says where the project is, and which of its files count. Its interrupt ends the following.
    place: &'a Context,
    watcher: RecommendedWatcher,
    sender: Sender<Event>,
    events: Receiver<Event>,
    standby: Standby,
}

impl<'a> Follower<'a> {
    pub fn new(place: &'a Context) -> Result<Self> {
        let (sender, events) = channel();
        let forward = sender.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.as_ref().is_ok_and(|event| event.kind.is_access()) {
                let _ = forward.send(Event::Touched(event.map(|event| event.paths).unwrap_or_default()));
            }
        });
        let watcher = watcher.map_err(|error| cannot_watch(place, error))?;
        Ok(Self { place, watcher, sender, events, standby: Standby::repeating() })
    }

    /// Returns when the interrupt of its place is set off.
    pub fn follow(mut self, selection: &Selection, view: &impl View) -> Result<()> {
        let (mut files, mut follows_code, mut may_postpone) = (self.look()?, true, false);
        let mut has_waited = false;
        while self.place.interrupt.signal().is_none() {
            let (interrupt, sender) = (Interrupt::default(), self.sender.clone());
            let stopping = interrupt.clone();
            let listener: Arc<Listener> = Arc::new(move || {
                stopping.set_off(SIGINT);
                let _ = sender.send(Event::Ended);
            });
            self.place.interrupt.listen(&listener);
            let (mapped, saved) = self.map(selection, view, &interrupt, &files, may_postpone);
            let is_whole = !mapped.as_ref().is_ok_and(|(_, survey)| survey.postponed() > 0);
            if self.place.interrupt.signal().is_none() {
                self.standby.fill();
            }
            // A log changes as the view writes, so a file that changes only later is the user's doing.
            let is_awaited = self.place.console.take_has_tried() && has_waited || follows_code;
            view.end(interrupt.signal().is_none().then_some(mapped), is_awaited)?;
            let before = std::mem::replace(&mut files, self.look()?);
            (may_postpone, has_waited) = (false, files == before);
            if files == before && !(saved.is_empty() && is_whole) {
                continue;
            }
            while files == before && self.place.interrupt.signal().is_none() {
                let _ = self.events.recv();
                files = self.look()?;
            }
            let mut changed =
                files.keys().chain(before.keys()).filter(|&path| files.get(path) != before.get(path));
            follows_code = changed.any(|path| self.place.adapters.for_file(path).is_ok());
            may_postpone = follows_code;
        }
        Ok(())
    }

    /// Makes one map, and sets `interrupt` off if a file of code comes to differ from `files`. Gives those too.
    fn map(
        &self,
        selection: &Selection,
        view: &impl View,
        interrupt: &Interrupt,
        files: &BTreeMap<String, String>,
        may_postpone: bool,
    ) -> (Result<(Context, Survey)>, BTreeSet<String>) {
        let (sender, standby, root) = (self.sender.clone(), self.standby.clone(), &self.place.root);
        let is_saved = |path: &String| {
            self.place.adapters.for_file(path).is_ok()
                && files.get(path).is_some_and(|hash| *hash != hash_of_file(&root.join(path)))
        };
        std::thread::scope(|threads| {
            let mapping = threads.spawn(move || {
                let _ending = Ending(sender);
                let context = Context { standby, may_postpone, ..view.begin(interrupt.clone())? };
                query::survey(&context, selection, None, Focus::default()).map(|survey| (context, survey))
            });
            let mut saved = BTreeSet::new();
            while let Ok(Event::Touched(touched)) = self.events.recv() {
                saved.extend(touched.iter().filter_map(|file| tree::relative(root, file)).filter(is_saved));
                if !saved.is_empty() {
                    interrupt.set_off(SIGINT);
                }
            }
            (mapping.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), saved)
        })
    }

    /// Waits for the disk to be quiet, watches any new folder, and gives the hash of each file.
    fn look(&mut self) -> Result<BTreeMap<String, String>> {
        // A program that never stops writing must not keep the map from coming.
        for _ in (0..10).take_while(|_| self.events.recv_timeout(QUIET).is_ok()) {
            self.events.try_iter().for_each(drop);
        }
        let root = &self.place.root;
        // Folders such as `node_modules` would use up the system's watches, so each of the others has its own.
        for folder in self.place.walker.list(root, root).folders {
            match self.watcher.watch(&folder, RecursiveMode::NonRecursive) {
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    return Err(cannot_watch(self.place, error));
                }
                _ => {}
            }
        }
        Ok(project_files(self.place, root))
    }
}

fn cannot_watch(place: &Context, error: notify::Error) -> Error {
    Error::in_file(&place.root, format!("its files cannot be watched: {error}"))
        .hint("on Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl")
}
