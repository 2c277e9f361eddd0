//! A project as it was when a command began.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::SystemTime;

use crate::copy::{Copier, Layout, Plan};
use crate::paths::{prefix_paths, real, resolve, within};
use crate::store::{Slot, Store};

/// A file that a link leads to is copied for a write only up to this size.
const MOST_OWNED_BYTES: u64 = 1 << 30;

/// The copy that the sandboxes are made from, and are put back to.
pub struct Moment {
    pub layout: Layout,
    pub(crate) store: Store,
    slot: Slot,
    /// The real paths that are copied though they would be links. It is locked for as long as the copy is read or changed.
    owned: RwLock<BTreeSet<PathBuf>>,
    /// The project's files and folders that have changed since the time that it was to be of.
    pub changed: Vec<PathBuf>,
}

impl Moment {
    /// Refreshes a copy in `store`. Its caller has been reading the project `since` that time.
    pub fn take(store: &Store, layout: Layout, since: SystemTime) -> io::Result<Self> {
        let (slot, owned) = (store.take(&layout.top, "m")?, store.owned(&layout.top));
        let (plan, equal) =
            (Plan::new(&layout, &slot.folder, &owned, since), slot.folder.with_extension("equal"));
        let mut copier = Copier::load(&equal);
        copier.copy(Path::new("/"), &slot.folder, &plan.above())?;
        copier.save(&equal);
        slot.note(&layout.top, copier.bytes)?;
        let changed = plan.changed.into_inner();
        Ok(Self { layout, store: store.clone(), slot, owned: RwLock::new(owned), changed })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.slot.folder
    }

    /// Where the real `path` is in it.
    pub fn place_of(&self, path: &Path) -> PathBuf {
        within(self.folder(), path)
    }

    /// The real path that `place` stands for. A path outside the copy stands for itself.
    pub fn real_path(&self, place: &Path) -> PathBuf {
        real(self.folder(), place).unwrap_or_else(|| place.to_owned())
    }

    /// `text`, with real paths for those in this copy.
    pub fn with_real_paths(&self, text: &str) -> String {
        text.replace(&*self.folder().to_string_lossy(), "")
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, BTreeSet<PathBuf>> {
        self.owned.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// `text`, with each path that is really copied leading into the copy at `folder`.
    pub(crate) fn lead_into(&self, folder: &Path, text: &str, owned: &BTreeSet<PathBuf>) -> String {
        let is_copied = |root: &Path, path: &Path| {
            resolve(&self.place_of(path), true, self.folder(), 0).path.starts_with(self.place_of(root))
        };
        let roots = owned.iter().filter(|path| !path.starts_with(&self.layout.top)).chain([&self.layout.top]);
        roots.fold(text.to_owned(), |text, root| {
            prefix_paths(&text, &root.to_string_lossy(), &folder.to_string_lossy(), |path| {
                is_copied(root, path)
            })
        })
    }

    /// Copies what the real `path` names, or else the nearest folder around it, in place of the links on the way there.
    /// Says whether there were any.
    pub(crate) fn own(&self, path: &Path) -> io::Result<bool> {
        let mut owned = self.owned.write().unwrap_or_else(PoisonError::into_inner);
        let Some((link, rest)) = resolve(&self.place_of(path), true, self.folder(), 0).exit else {
            return Ok(false);
        };
        let (real_link, can_be_copied) = (self.real_path(&link), |meta: std::fs::Metadata| {
            meta.is_dir() || meta.is_file() && meta.len() <= MOST_OWNED_BYTES
        });
        let whole: PathBuf = real_link.join(rest).components().collect();
        let found = whole.ancestors().find(|path| path.exists()).filter(|path| path.starts_with(&real_link));
        let Some(found) = found.filter(|path| path.metadata().is_ok_and(can_be_copied)) else {
            return Ok(false);
        };
        if !owned.insert(found.to_owned()) {
            return Ok(false);
        }
        let plan = Plan::new(&self.layout, self.folder(), &owned, SystemTime::now());
        Copier::default().copy(&real_link, &link, &plan.above()).map(|()| true)
    }

    /// Has this and later moments copy the real `path`, which the tests have reached by looking through a link, as
    /// SQLite does. git looks through a link to a file, and writes a lock beside that. Says whether any copy is new.
    pub fn always_copy(&self, path: &Path) -> bool {
        let locked = path.with_extension("");
        if path.extension().is_some_and(|ending| ending == "lock")
            && locked.is_file()
            && self.always_copy(&locked)
        {
            return true;
        }
        let is_near =
            [&self.layout.top].into_iter().chain(&self.layout.home).any(|folder| path.starts_with(folder));
        let is_new = is_near && self.own(path).unwrap_or(false);
        if let Some(found) = path.ancestors().find(|path| is_new && path.exists()) {
            self.store.add_owned(&self.layout.top, found);
        }
        is_new
    }
}

impl Drop for Moment {
    fn drop(&mut self) {
        self.store.tidy();
    }
}
