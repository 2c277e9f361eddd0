//! Which of a project's Python files are sources, and which are tests.

use std::path::Path;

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
const OTHER_FILES: [&str; 5] = ["conftest.py", "setup.py", "noxfile.py", "manage.py", "tasks.py"];

pub fn discover(root: &Path, files: &[String]) -> Layout {
    let mut layout = Layout::default();
    let has_source_folder = files.iter().any(|file| file.starts_with("src/"));
    for file in files {
        let mut folders: Vec<_> = file.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        if name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py" {
            layout.tests.push(file.clone());
            continue;
        }
        let top = folders.first().copied();
        let is_package = top.is_some_and(|top| root.join(top).join("__init__.py").exists());
        let is_other = name == "conftest.py"
            || folders.iter().any(|folder| TEST_FOLDERS.contains(folder) || *folder == "migrations")
            || top.is_none() && OTHER_FILES.contains(&name)
            || top.is_some_and(|top| OTHER_FOLDERS.contains(&top)) && (has_source_folder || !is_package);
        if !is_other {
            layout.sources.push(file.clone());
        }
    }
    layout
}
