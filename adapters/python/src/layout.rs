//! Which of a project's Python files are sources, and which are tests.

use std::path::Path;

use globset::{Glob, GlobSet};
use sm_sdk::Layout;

/// What Python and its tools leave in a project.
pub const FOREIGN_FOLDERS: [&str; 7] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"];
/// What pytest reads by itself, and the modules that would be imported in place of its own.
pub const RUNNER_FILES: [[&str; 2]; 5] = [
    ["{conftest,sitecustomize,usercustomize,pytest,pluggy,unittest}.py", ""],
    ["{pytest,_pytest,pluggy,unittest}/__init__.py", ""],
    ["{,.}pytest.{ini,toml}", ""],
    ["{pyproject.toml,setup.cfg,tox.ini}", "pytest"],
    ["entry_points.txt", "pytest11"],
];
const TEST_FOLDERS: [&str; 2] = ["test", "tests"];
/// These hold no product code, unless they are inside a package.
const OTHER_FOLDERS: [&str; 12] = [
    "bench",
    "benchmarks",
    "build",
    "dist",
    "doc",
    "docs",
    "example",
    "examples",
    "misc",
    "scripts",
    "testing",
    "tools",
];
/// These hold none, wherever they are.
const SCAFFOLDING: [&str; 4] = ["migrations", "mocks", "fixtures", "test_helpers"];
const OTHER_FILES: [&str; 7] =
    ["gunicorn.conf.py", "fabfile.py", "conftest.py", "setup.py", "noxfile.py", "manage.py", "tasks.py"];

pub fn discover(root: &Path, files: &[String]) -> Layout {
    let mut layout = Layout::default();
    let has_source_folder = files.iter().any(|file| file.starts_with("src/"));
    let patterns = test_patterns(root);
    for file in files {
        let mut folders: Vec<_> = file.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        if name.starts_with("test_")
            || name.ends_with("_test.py")
            || name == "tests.py"
            || patterns.is_match(name)
        {
            layout.tests.push(file.clone());
            continue;
        }
        let top = folders.first().copied();
        let is_package = top.is_some_and(|top| root.join(top).join("__init__.py").exists());
        let is_other = name == "conftest.py"
            || folders.iter().any(|folder| TEST_FOLDERS.contains(folder) || SCAFFOLDING.contains(folder))
            || folders.windows(2).any(|pair| pair == ["alembic", "versions"])
            || folders.last() == Some(&"alembic") && name == "env.py"
            || top.is_none() && OTHER_FILES.contains(&name)
            || top.is_some_and(|top| OTHER_FOLDERS.contains(&top)) && (has_source_folder || !is_package);
        if !is_other {
            layout.sources.push(file.clone());
        }
    }
    layout
}

/// What pytest's `python_files` adds to the usual names. A pattern that fits any module says nothing of a file's role.
fn test_patterns(root: &Path) -> GlobSet {
    let files = [
        "pytest.toml",
        ".pytest.toml",
        "pytest.ini",
        ".pytest.ini",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
    ];
    let value = |name: &&str| {
        let text = std::fs::read_to_string(root.join(name)).ok()?;
        let mut lines = text.split_once("\npython_files")?.1.lines();
        let first = lines.next()?.to_owned();
        Some(lines.take_while(|line| line.starts_with([' ', '\t'])).fold(first, |all, line| all + line))
    };
    let value = files.iter().find_map(value).unwrap_or_default();
    let words = value.split(|letter: char| letter.is_whitespace() || "=[],\"'".contains(letter));
    GlobSet::new(
        words
            .filter(|word| word.ends_with(".py") && !word.ends_with("/*.py") && *word != "*.py")
            .flat_map(Glob::new),
    )
    .unwrap_or_default()
}

#[test]
fn python_files_names_more_tests_in_either_syntax() {
    for (name, text) in [
        ("tox.ini", "[pytest]\npython_files =\n  a.py\n  check_*.py\n"),
        ("pytest.toml", "[pytest]\npython_files = [\"check_*.py\"]\n"),
    ] {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join(name), text).unwrap();
        let layout = discover(root.path(), &["check_it.py".into(), "it.py".into()]);
        assert_eq!((layout.tests, layout.sources), (vec!["check_it.py".into()], vec!["it.py".into()]));
    }
}
