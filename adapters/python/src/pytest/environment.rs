//! The project's interpreter, and what it has installed.

use std::path::{Path, PathBuf};

use sm_sdk::process::{self, entries, find_program};
use sm_sdk::{Cancel, End, Error, Limits, Project, Result};

use super::conventions::Convention;

/// The one in `sm.toml`, the active virtual environment's, `.venv`'s, or the one on `PATH`.
pub fn interpreter(project: &Project) -> Result<PathBuf> {
    // In a mixed repository, the setting may be meant for the other language.
    if let Some(named) = project.interpreter.as_ref().filter(|named| !named.ends_with("node")) {
        let is_bare = named.components().count() == 1;
        let found = if is_bare { find_program(named) } else { Some(project.checkout().join(named)) };
        return found.filter(|file| file.is_file()).ok_or_else(|| {
            Error::input(format!("the interpreter {} does not exist", named.display()))
                .hint("correct `interpreter` in sm.toml, or remove it")
        });
    }
    let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let is_top = |folder: &&Path| folder.join(".git").exists();
    let is_workspace = |folder: &&Path| folder.join("uv.lock").exists();
    let above = || project.checkout().ancestors();
    let top = above().find(is_top).or_else(|| above().find(is_workspace)).unwrap_or(project.checkout());
    let nearby = project.checkout().ancestors().take_while(|folder| folder.starts_with(top));
    let environments = active.into_iter().chain(nearby.map(|folder| folder.join(".venv")));
    let mut pythons = environments.map(|folder| folder.join("bin/python"));
    pythons
        .find(|file| file.is_file())
        .or_else(|| find_program("python3"))
        .or_else(|| find_program("python"))
        .ok_or_else(|| {
            Error::suite("there is no Python on PATH")
                .hint("activate the project's environment, or set `interpreter` in sm.toml")
        })
}

/// Where `sm doctor --fix` puts coverage.py and pytest. The first's tracer is compiled, so each interpreter has its own copy.
pub fn fallback_folder(project: &Project, python: &Path) -> PathBuf {
    let real = python.canonicalize().unwrap_or_else(|_| python.to_owned());
    project.tools.join(format!("coverage{}", real.to_string_lossy().replace('/', "-")))
}

pub fn missing(tool: &str, project: &Project, python: &Path) -> Error {
    let python = python.display();
    let has = |lock: &str| project.checkout().ancestors().any(|folder| folder.join(lock).is_file());
    let (install, enter) = match () {
        () if has("uv.lock") => (format!("uv add --dev {tool}"), "start sm with `uv run`"),
        () if has("poetry.lock") => (format!("poetry add --group dev {tool}"), "start sm with `poetry run`"),
        () => (format!("{python} -m pip install {tool}"), "activate the project's environment"),
    };
    match tool {
        "coverage" => Error::suite(format!("coverage.py is not installed for {python}"))
            .hint(format!("run `sm doctor --fix`, or `{install}`")),
        "pytest" if Convention::of(&project.root) != Convention::Pytest => {
            Error::suite(format!("sm runs these tests through pytest, which is not installed for {python}"))
                .hint("run `sm doctor --fix`, which leaves the project as it is")
        }
        _ => Error::suite(format!("{tool} is not installed for {python}"))
            .hint(format!("{enter}, set `interpreter` in sm.toml, or run `{install}`")),
    }
}

/// Runs `python`, and gives the last line that it printed.
pub fn ask(project: &Project, python: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = project.command(python);
    command.args(arguments).env("PYTHONDONTWRITEBYTECODE", "1");
    let finished = process::run(command, &Limits::wall(Some(600.0)), &Cancel::default())?;
    let last_line = finished.output.lines().last().unwrap_or_default().to_owned();
    match finished.end {
        End::Passed => Ok(last_line),
        _ => Err(Error::suite(format!("{} failed: {last_line}", python.display()))),
    }
}

/// Installing, upgrading or removing a package changes an entry of a folder on `sys.path`.
pub fn fingerprint(project: &Project) -> Result<String> {
    let python = interpreter(project)?;
    let prefix = python.ancestors().nth(2).unwrap_or(&python);
    let is_sealed_off = std::fs::read_to_string(prefix.join("pyvenv.cfg"))
        .is_ok_and(|config| config.contains("include-system-site-packages = false"));
    let mut folders: Vec<PathBuf> = if is_sealed_off {
        entries(&prefix.join("lib")).map(|version| version.join("site-packages")).collect()
    } else {
        let paths = ask(
            project,
            &python,
            &["-c", "import sys; print(*filter(None, sys.path), sys.executable, sep=':')"],
        )?;
        std::env::split_paths(&paths)
            .filter(|folder| {
                !folder.starts_with(&project.root) || folder.to_string_lossy().ends_with("-packages")
            })
            .collect()
    };
    folders.push(fallback_folder(project, &python));
    let packages =
        folders.iter().flat_map(|folder| entries(folder)).filter(|entry| !entry.ends_with("__pycache__"));
    // A package's folder changes whenever Python writes bytecode into it; its `.dist-info` does not.
    let records = packages.filter(|entry| entry.extension().is_some()).flat_map(|entry| {
        let inside =
            ["RECORD", "PKG-INFO"].map(|name| entry.join(name)).into_iter().filter(|file| file.is_file());
        if entry.is_dir() { inside.collect() } else { vec![entry] }
    });
    // Scripts, bytecode and the links to a checkout differ with where they are.
    let checkout = project.checkout().to_string_lossy();
    let is_portable = |line: &str| {
        let marks = ["../", ".pyc,", ".pth,", "direct_url.json", "__editable__", "uv_cache.json", &*checkout];
        !marks.iter().any(|mark| line.contains(mark))
    };
    let others = folders.iter().filter(|path| path.is_file()).cloned().chain([python.clone()]);
    Ok(process::contents(records.chain(others), is_portable))
}

/// The first checker that is installed beside the interpreter, and that the project has settings for.
pub fn type_checker(project: &Project, files: &[String]) -> Result<Vec<String>> {
    let (python, read) = (interpreter(project)?, |name| std::fs::read_to_string(project.root.join(name)));
    let settings = ["pyproject.toml", "setup.cfg"].map(|name| read(name).unwrap_or_default()).concat();
    let cache = format!("--cache-dir={}/mypy-{{worker}}", project.tools.display());
    let checkers: [(_, &[_], &[_]); 3] = [
        ("mypy", &["mypy.ini", ".mypy.ini"], &["--no-pretty", "--no-color-output", &cache]),
        ("pyright", &["pyrightconfig.json"], &[]),
        ("ty", &["ty.toml"], &["check", "--output-format=concise", "--color=never"]),
    ];
    let command = |(name, own_files, arguments): (&str, &[&'static str], &[&str])| {
        let has_section = [format!("[tool.{name}]"), format!("[tool.{name}."), format!("[{name}]")]
            .iter()
            .any(|start| settings.contains(start));
        let program = python.with_file_name(name);
        let words = arguments.iter().map(|&word| word.to_owned()).chain(files.iter().cloned());
        (program.is_file() && (has_section || own_files.iter().any(|file| read(file).is_ok())))
            .then(|| [program.display().to_string()].into_iter().chain(words).collect())
    };
    Ok(checkers.into_iter().find_map(command).unwrap_or_default())
}
