//! What every command that runs tests starts from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use serde_json::Value;
use sm_rubric::Rubric;

use crate::error::{Error, Result};
use crate::output::Console;
use crate::project::adapters::{Registry, Standby};
use crate::project::settings::Config;
use crate::project::tree::Walker;
use crate::system::interrupt::Interrupt;

pub struct Context {
    /// What the paths in a map are relative to. A real path.
    pub root: PathBuf,
    /// What the paths on the command line are relative to. A real path.
    pub here: PathBuf,
    pub config: Config,
    pub rubric: Rubric,
    pub adapters: Registry,
    pub walker: Walker,
    pub console: Console,
    pub interrupt: Interrupt,
    /// When to stop trying mutants, and to give what is known by then.
    pub deadline: Option<Instant>,
    /// Whether the files that git does not track, and does not ignore, are left out of the copy.
    pub is_tracked_only: bool,
    /// Whether outcomes may stand unconfirmed until another map, which follows at once.
    pub may_postpone: bool,
    /// The workers that were started ahead of their map.
    pub standby: Standby,
    /// What each adapter has said of its tools, by its name and its project. Finding that out takes a while.
    pub fingerprints: Mutex<BTreeMap<(String, PathBuf), Option<String>>>,
}

impl Context {
    /// The root is `cwd` when that is given, or else the folder of `sm.toml`, or else the current folder.
    pub fn load(cwd: Option<&Path>, flags: &Value, console: Console, interrupt: Interrupt) -> Result<Self> {
        let here = real_folder(cwd)?;
        let config = Config::load(&here, flags)?;
        let root = if cwd.is_some() { here.clone() } else { config.folder(&here).to_owned() };
        Self::new(root, here, config, console, interrupt)
    }

    /// One that reads no `sm.toml`.
    pub fn without_settings(cwd: Option<&Path>, console: Console, interrupt: Interrupt) -> Result<Self> {
        let here = real_folder(cwd)?;
        Self::new(here.clone(), here, Config::default(), console, interrupt)
    }

    fn new(
        root: PathBuf,
        here: PathBuf,
        config: Config,
        console: Console,
        interrupt: Interrupt,
    ) -> Result<Self> {
        let (rubric, adapters) = (config.read_rubric(&root)?, Registry::find(&config, &root)?);
        Ok(Self {
            root,
            here,
            config,
            rubric,
            walker: Walker::new(&adapters),
            adapters,
            console,
            interrupt,
            deadline: None,
            is_tracked_only: false,
            may_postpone: false,
            standby: Standby::default(),
            fingerprints: Mutex::default(),
        })
    }
}

fn real_folder(cwd: Option<&Path>) -> Result<PathBuf> {
    let folder = cwd.unwrap_or(Path::new("."));
    let real = folder.canonicalize().map_err(|error| Error::in_file(folder, error))?;
    if real.is_dir() { Ok(real) } else { Err(Error::in_file(folder, "it is not a folder")) }
}
