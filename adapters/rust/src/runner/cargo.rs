//! Runs cargo, with a target folder and a home that are `sm`'s own.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::json;
use sm_sdk::process::{self, Finished, entries, real_path};
use sm_sdk::{Cancel, End, Error, Limits, Project, Result, Suite};

const SCRIPTS: [(&str, &str); 3] = [
    ("document.sh", include_str!("../../embedded/document.sh")),
    ("compile.sh", include_str!("../../embedded/compile.sh")),
    ("capture.sh", include_str!("../../embedded/capture.sh")),
];
/// A project's target folders go after this long without use.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

/// All that `rustc` says of its version.
pub fn compiler(project: &Project) -> Result<String> {
    let mut command = project.command("rustc");
    command.arg("-vV");
    let finished = process::run(command, &Limits::wall(Some(600.0)), &Cancel::default());
    let printed =
        finished.ok().filter(|finished| finished.end == End::Passed).map(|finished| finished.output);
    printed.ok_or_else(|| {
        Error::suite("rustc cannot be run")
            .hint("install Rust, or list the Rust files under `exclude` in sm.toml")
    })
}

/// Runs `command` through a shell that keeps all of its standard output, which comes second.
pub fn run_keeping(
    command: &Command,
    scratch: &Path,
    limits: &Limits,
    cancel: &Cancel,
) -> Result<(Finished, String)> {
    let (mut shell, file) = (Command::new("sh"), scratch.join("printed"));
    shell.args(["-c", r#"exec "$@" >"$0""#]).arg(&file).arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap_or(scratch));
    let finished = process::run(shell, limits, cancel)?;
    Ok((finished, String::from_utf8_lossy(&fs::read(file)?).into_owned()))
}

#[derive(Deserialize)]
struct Metadata {
    workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    manifest_path: PathBuf,
}

/// Cargo, with one target folder that nothing else uses while this lives.
pub struct Cargo {
    project: Project,
    scratch: PathBuf,
    cancel: Cancel,
    home: PathBuf,
    pub scripts: PathBuf,
    pub target: PathBuf,
    /// What rustc's paths count from.
    pub workspace: PathBuf,
    /// Chooses the packages.
    selection: Vec<String>,
    _lock: File,
}

impl Cargo {
    /// A new target folder begins as a copy of `seed`, which has built the dependencies.
    pub fn new(suite: &Suite, cancel: &Cancel, seed: Option<&Path>) -> Result<Self> {
        let project = suite.project.clone();
        let scripts = process::unpack_once(&project.tools, &SCRIPTS)?;
        for (name, _) in SCRIPTS {
            fs::set_permissions(scripts.join(name), PermissionsExt::from_mode(0o755))?;
        }
        let (target, _lock) = take_target(&project)?;
        let (home, workspace, selection) = (make_home(&project, true)?, PathBuf::new(), Vec::new());
        let (scratch, cancel) = (suite.scratch.clone(), cancel.clone());
        let mut cargo = Self { project, scratch, cancel, home, scripts, target, workspace, selection, _lock };
        if let Some(seed) = seed.filter(|_| !cargo.target.exists()) {
            let mut copy = Command::new("cp");
            copy.arg("-pR").arg(seed).arg(&cargo.target);
            process::run(copy, &Limits::default(), &cargo.cancel)?;
        }
        let (finished, printed) =
            cargo.run(cargo.command("metadata").args(["--no-deps", "--format-version=1"]))?;
        let Metadata { workspace_root, packages } = serde_json::from_str(&printed).map_err(|_| {
            Error::suite(format!("cargo cannot read the project:\n{}", finished.output))
                .hint("see that `cargo test` passes by itself")
        })?;
        cargo.workspace = workspace_root;
        cargo.selection = select(suite, &packages);
        cargo.find_packages()?;
        // Cargo goes by the times of files, and this folder may have served another copy of them.
        let members = packages.iter().flat_map(|package| ["-p", &package.id]);
        cargo.run(cargo.command("clean").arg("--target-dir").arg(&cargo.target).args(members))?;
        Ok(cargo)
    }

    /// Chooses a home that has all the dependencies. A download must not count as something that the tests do, so the host
    /// is told to begin again after one.
    fn find_packages(&mut self) -> Result<()> {
        let has_features =
            self.project.runner_args.iter().any(|word| word.contains("features") || word.starts_with("-F"));
        let list = |cargo: &Self, is_offline: bool| {
            let mut command = cargo.command("tree");
            command.arg("--workspace").args(has_features.then_some("--all-features"));
            Ok::<_, Error>(cargo.run(command.env("CARGO_NET_OFFLINE", is_offline.to_string()))?.0)
        };
        for borrows in [true, false] {
            self.home = make_home(&self.project, borrows)?;
            if list(self, true)?.end == End::Passed {
                return Ok(());
            }
        }
        let Finished { end, output, .. } = list(self, false)?;
        let error = Error::suite(format!("cargo lacks packages:\n{}", output.trim_end()))
            .hint("run `cargo test` once");
        Err(if end == End::Passed { error.mendable() } else { error })
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = self.project.command("cargo");
        command.arg(subcommand).env("CARGO_HOME", &self.home).env("CARGO_TERM_COLOR", "never");
        command.env("CARGO_NET_OFFLINE", "true").env("CARGO_BUILD_BUILD_DIR", &self.target);
        command
    }

    /// `cargo test` with `flags`, and then the user's own.
    pub fn test(&self, flags: &[&str]) -> Command {
        let mut command = self.command("test");
        let script = |key, name| format!("build.{key}={}", json!(self.scripts.join(name)));
        let (rustc, rustdoc) =
            (script("rustc-workspace-wrapper", "compile.sh"), script("rustdoc", "document.sh"));
        let settings = [&rustc, &rustdoc, "profile.dev.debug=false"];
        command.args(settings.into_iter().flat_map(|setting| ["--config", setting]));
        command
            .arg("--target-dir")
            .arg(&self.target)
            .args(&self.selection)
            .args(flags)
            .args(&self.project.runner_args);
        command
    }

    pub fn run(&self, command: &Command) -> Result<(Finished, String)> {
        run_keeping(command, &self.scratch, &Limits::default(), &self.cancel)
    }
}

/// The packages in the project's folder, or those that hold the tests which the user has named.
fn select(suite: &Suite, packages: &[Package]) -> Vec<String> {
    let root = &suite.project.root;
    let chooses =
        |word: &String| word.starts_with("-p") || word.starts_with("--package") || word == "--workspace";
    let folder = |package: &Package| package.manifest_path.with_file_name("");
    let places = Vec::from_iter(suite.tests.iter().map(|test| real_path(root, test)));
    let is_wanted = |package: &&Package| {
        let holds = |place: &PathBuf| {
            let owner = packages.iter().map(folder).filter(|own| place.starts_with(own)).max();
            owner == Some(folder(package)) || folder(package).starts_with(place)
        };
        folder(package).starts_with(root) && (places.is_empty() || places.iter().any(holds))
    };
    let wanted = packages.iter().filter(|_| !suite.project.runner_args.iter().any(chooses)).filter(is_wanted);
    wanted.flat_map(|package| ["-p".into(), package.id.clone()]).collect()
}

/// The user's own home for cargo is not written. One that `borrows` reads the packages there, and the other downloads its own.
fn make_home(project: &Project, borrows: bool) -> Result<PathBuf> {
    let real = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|home| home.join(".cargo")));
    let real = real.unwrap_or_default();
    let home =
        project.tools.join("homes").join(name_for(&real)).join(if borrows { "borrowing" } else { "own" });
    // Cargo unpacks even when it is offline, so only what it has downloaded is shared.
    let names = ["config", "config.toml", "credentials.toml", "registry/index", "registry/cache", "git/db"];
    fs::create_dir_all(&home)?;
    for name in names[..if borrows { 6 } else { 3 }].iter().filter(|name| real.join(name).exists()) {
        fs::create_dir_all(home.join(name).with_file_name(""))?;
        let _ = symlink(real.join(name), home.join(name));
    }
    Ok(home)
}

fn name_for(path: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The first of the project's target folders that is free, and its lock.
fn take_target(project: &Project) -> Result<(PathBuf, File)> {
    let all = project.tools.join("targets");
    let own = all.join(name_for(project.checkout()));
    fs::create_dir_all(&own)?;
    File::open(&own)?.set_modified(SystemTime::now())?;
    let is_old = |folder: &PathBuf| {
        folder
            .metadata()
            .and_then(|meta| meta.modified())
            .is_ok_and(|time| time.elapsed().unwrap_or_default() > KEPT_FOR)
    };
    entries(&all).filter(is_old).for_each(|folder| drop(fs::remove_dir_all(folder)));
    let mut number = 0;
    loop {
        let lock = File::create(own.join(format!("{number}.lock")))?;
        match lock.try_lock() {
            Ok(()) => return Ok((own.join(number.to_string()), lock)),
            Err(fs::TryLockError::WouldBlock) => number += 1,
            Err(fs::TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}
