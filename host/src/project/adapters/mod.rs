//! Finds the adapters, and picks one for a language or a file.

mod client;
pub mod library;
mod opened;
mod paths;
pub mod scaffold;
mod secrets;
mod services;
mod session;
mod standby;
mod written;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use client::{Adapter, Origin};
pub use session::{Session, Setting};
use sm_sdk::abi::LibHeader;
pub use standby::Standby;

use crate::error::{Error, Result};
use crate::project::settings::Config;
use crate::system::files;

#[cfg(feature = "linked-adapters")]
static LINKED: &[(&str, &LibHeader)] = &[
    ("ecmascript", &sm_adapter_ecmascript::SM_ADAPTER_HEADER),
    ("python", &sm_adapter_python::SM_ADAPTER_HEADER),
    ("rust", &sm_adapter_rust::SM_ADAPTER_HEADER),
];
#[cfg(not(feature = "linked-adapters"))]
static LINKED: &[(&str, &LibHeader)] = &[];

/// Every adapter that was found, by name. The first library of a name counts, even if it is broken.
pub struct Registry(BTreeMap<String, Result<Arc<Adapter>>>);

/// Where `sm adapters install` puts libraries.
pub fn user_folder() -> PathBuf {
    files::user_data().join("adapters")
}

pub fn load(file: &Path, name: Option<&str>, sha256: Option<&str>) -> Result<Arc<Adapter>> {
    Adapter::new(library::open(file, name, sha256)?, Origin::Library(file.to_owned()))
}

impl Registry {
    pub fn find(config: &Config, root: &Path) -> Result<Self> {
        let mut found = BTreeMap::new();
        for (name, pin) in &config.adapters {
            let adapter = load(&config.folder(root).join(&pin.path), Some(name), pin.sha256.as_deref())?;
            found.insert(name.clone(), Ok(adapter));
        }
        for file in libraries() {
            if let Some(name) = library::name_of(&file) {
                found.entry(name.to_owned()).or_insert_with(|| load(&file, Some(name), None));
            }
        }
        for &(name, header) in LINKED {
            found.entry(name.to_owned()).or_insert_with(|| {
                Adapter::new(
                    library::vtable(header).map_err(|error| Error::input(error.to_string()))?,
                    Origin::Linked,
                )
            });
        }
        Ok(Self(found))
    }

    pub fn only(adapter: Arc<Adapter>) -> Self {
        Self(BTreeMap::from([(adapter.name().to_owned(), Ok(adapter))]))
    }

    pub fn working(&self) -> impl Iterator<Item = &Arc<Adapter>> {
        self.0.values().flatten()
    }

    pub fn broken(&self) -> impl Iterator<Item = &Error> {
        self.0.values().filter_map(|adapter| adapter.as_ref().err())
    }

    pub fn languages(&self) -> Vec<&str> {
        self.working()
            .flat_map(|adapter| &adapter.description.languages)
            .map(|language| &*language.name)
            .collect()
    }

    /// The adapter that `name` means, and the one language of it, unless the adapter itself was named.
    pub fn by_name(&self, name: &str) -> Result<(&Arc<Adapter>, Option<&str>)> {
        let name = name.to_lowercase();
        let by_language = self.working().find_map(|adapter| {
            let mut languages = adapter.description.languages.iter();
            let language =
                languages.find(|language| language.name == name || language.aliases.contains(&name))?;
            Some((adapter, Some(&*language.name)))
        });
        let by_adapter =
            || self.working().find(|adapter| adapter.name() == name).map(|adapter| (adapter, None));
        by_language
            .or_else(by_adapter)
            .ok_or_else(|| self.lacking(format!("no adapter knows the language `{name}`")))
    }

    pub fn for_file(&self, path: &str) -> Result<(&Arc<Adapter>, &str)> {
        let found = self.working().find_map(|adapter| Some((adapter, &*adapter.language_of(path)?.name)));
        found.ok_or_else(|| self.lacking(format!("{path}: no adapter knows this kind of file")))
    }

    /// A library that did not load is the likelier cause, when there is one.
    fn lacking(&self, message: String) -> Error {
        self.broken().next().cloned().unwrap_or_else(|| {
            Error::input(message).hint(match self.languages().join(", ") {
                languages if languages.is_empty() => {
                    "no adapter is installed; see `sm adapters --help`".to_owned()
                }
                languages => format!("pass --lang with one of {languages}, or install an adapter"),
            })
        })
    }
}

/// The files in `SM_ADAPTER_PATH`, in `../lib/sm` beside the binary, and in the user's folder, in that order.
fn libraries() -> Vec<PathBuf> {
    let named = std::env::var_os("SM_ADAPTER_PATH").unwrap_or_default();
    let binary = crate::system::environment::binary();
    let beside = binary.and_then(|binary| Some(binary.parent()?.parent()?.join("lib/sm")));
    let places = std::env::split_paths(&named).chain(beside).chain([user_folder()]);
    places
        .flat_map(
            |place| if place.is_file() { vec![place] } else { sm_sdk::process::entries(&place).collect() },
        )
        .collect()
}
