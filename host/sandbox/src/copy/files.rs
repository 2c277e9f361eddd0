//! One sandbox's files, and putting them back.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Copier, Verbatim, remove};
use crate::Moment;
use crate::paths::within;
use crate::store::Slot;

/// Paths here are the real ones that the files stand for.
pub(crate) struct Files {
    slot: Slot,
    copier: Copier,
    moment: Option<Arc<Moment>>,
    /// What may differ from the moment, with all that is below it. It only grows, since a process that waits may hold
    /// a file open, and so write to it again unheard.
    touched: BTreeSet<PathBuf>,
    /// Whether every change is told to [`touch`](Self::touch). If not, all the files are looked at.
    pub hears_all: bool,
    /// For each checkpoint, what had been touched then. That is kept in a folder of the checkpoint's name.
    checkpoints: HashMap<String, BTreeSet<PathBuf>>,
    /// The files that are taken to hold this in the moment. Some may be new.
    edited: Vec<(PathBuf, Vec<u8>)>,
}

impl Files {
    pub fn new(slot: Slot, hears_all: bool) -> io::Result<Self> {
        fs::create_dir_all(&slot.folder)?;
        let (copier, (moment, touched, checkpoints, edited)) =
            (Copier::load(&slot.folder.with_extension("equal")), Default::default());
        Ok(Self { slot, copier, moment, touched, hears_all, checkpoints, edited })
    }

    pub fn moment(&self) -> Option<&Arc<Moment>> {
        self.moment.as_ref()
    }

    /// Makes them those of `moment`.
    pub fn fill(&mut self, moment: &Arc<Moment>) -> io::Result<()> {
        (self.moment, self.copier.bytes) = (Some(moment.clone()), 0);
        self.refresh(Path::new("/"))?;
        self.copier.save(&self.slot.folder.with_extension("equal"));
        self.slot.note(&moment.layout.top, self.copier.bytes)
    }

    /// Lets go of the moment, so that the next can take its place.
    pub fn release(&mut self) {
        self.moment = None;
    }

    /// Makes `path` what it is in the moment.
    pub fn refresh(&mut self, path: &Path) -> io::Result<()> {
        let Some(moment) = &self.moment else { return Ok(()) };
        let (owned, to) = (moment.read(), &self.slot.folder);
        let settings = |text: &str| moment.lead_into(to, text, &owned);
        let (rule, path) = (
            Verbatim::Moving { from: moment.folder(), to, settings: &settings },
            shared_part(path, [moment.folder(), to]),
        );
        self.copier.copy(&moment.place_of(&path), &within(to, &path), &rule)?;
        for (file, bytes) in self.edited.iter().filter(|(file, _)| file.starts_with(&path)) {
            let (place, meta) = (within(to, file), moment.place_of(file).symlink_metadata().ok());
            if meta.as_ref().is_some_and(|meta| !meta.is_file()) || shared_part(file, [to]) != *file {
                return Err(io::Error::other(format!("{} is only linked", file.display())));
            }
            remove(&place).and_then(|()| fs::write(&place, bytes))?;
            let Some(meta) = meta else { continue };
            fs::set_permissions(&place, meta.permissions())?;
            // Tools that keep compiled code go by the size, and by the time in whole seconds.
            fs::File::open(&place)?
                .set_modified(SystemTime::now().max(meta.modified()? + Duration::from_secs(2)))?;
        }
        Ok(())
    }

    /// Forgets each checkpoint, and makes them those of the moment with only these files `edited`.
    pub fn start_anew(&mut self, edited: Vec<(PathBuf, Vec<u8>)>) -> io::Result<()> {
        self.checkpoints.clear();
        edited.iter().for_each(|(file, _)| self.touch(file.clone()));
        self.edited = edited;
        self.restore("")
    }

    pub fn touch(&mut self, path: PathBuf) {
        if !path.ancestors().any(|folder| self.touched.contains(folder)) {
            let below = self.touched.range(path.clone()..).take_while(|other| other.starts_with(&path));
            Vec::from_iter(below.cloned()).iter().for_each(|other| _ = self.touched.remove(other));
            self.touched.insert(path);
        }
    }

    fn checkpoint_folder(&self, name: &str) -> PathBuf {
        self.slot.folder.with_extension("kept").join(name)
    }

    fn touched_now(&self) -> BTreeSet<PathBuf> {
        if self.hears_all { self.touched.clone() } else { ["/".into()].into() }
    }

    /// Keeps them as they are now, under `name`.
    pub fn keep(&mut self, name: &str) -> io::Result<()> {
        let (folder, touched) = (self.checkpoint_folder(name), self.touched_now());
        if !self.checkpoints.contains_key(name) {
            remove(&folder)?;
        }
        for path in &touched {
            let kept = within(&folder, path);
            fs::create_dir_all(kept.parent().unwrap_or(&folder))?;
            self.copier.copy(&within(&self.slot.folder, path), &kept, &Verbatim::Exactly)?;
        }
        self.checkpoints.insert(name.to_owned(), touched);
        Ok(())
    }

    /// Puts them back as they were kept under `name`, or else as they are in the moment.
    pub fn restore(&mut self, name: &str) -> io::Result<()> {
        let (folder, kept) =
            (self.checkpoint_folder(name), self.checkpoints.get(name).cloned().unwrap_or_default());
        for path in self.touched_now() {
            if !path.ancestors().any(|folder| kept.contains(folder)) {
                self.refresh(&path)?;
            }
        }
        for path in &kept {
            if shared_part(path, [&self.slot.folder]) != *path {
                return Err(io::Error::other(format!("the folder of {} has gone", path.display())));
            }
            self.copier.copy(&within(&folder, path), &within(&self.slot.folder, path), &Verbatim::Exactly)?;
        }
        Ok(())
    }
}

/// `path`, up to its first part that is no real folder in one of the `copies`. Nothing is ever written through a link.
fn shared_part<const N: usize>(path: &Path, copies: [&Path; N]) -> PathBuf {
    let is_folder = |part: &Path| {
        copies.iter().all(|copy| within(copy, part).symlink_metadata().is_ok_and(|meta| meta.is_dir()))
    };
    let parts = Vec::from_iter(path.ancestors());
    parts.into_iter().rev().find(|part| !is_folder(part)).unwrap_or(path).to_owned()
}

impl Drop for Files {
    /// What a mutant has written does not stay on the disk.
    fn drop(&mut self) {
        let _ = self.start_anew(Vec::new());
        let _ = remove(&self.slot.folder.with_extension("kept"));
    }
}
