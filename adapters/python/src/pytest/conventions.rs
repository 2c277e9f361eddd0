//! Tells a project that runs its tests with pytest from one that has only Django's runner, or unittest's.

use std::path::{Path, PathBuf};

use sm_sdk::process::entries;

#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Pytest,
    Django,
    Unittest,
}

impl Convention {
    pub fn of(root: &Path) -> Self {
        let holds = |file: &Path, text: &str| {
            std::fs::read_to_string(root.join(file)).is_ok_and(|all| all.contains(text))
        };
        let sections =
            [("pyproject.toml", "[tool.pytest"), ("setup.cfg", "[tool:pytest]"), ("tox.ini", "[pytest]")];
        let near = Vec::from_iter(near(root));
        let is_pytests = |file: &PathBuf| {
            ["conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml"]
                .iter()
                .any(|name| file.ends_with(name))
        };
        let is_test = |file: &&PathBuf| {
            file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"test"))
        };
        let any_test_holds = |text: &str| near.iter().filter(is_test).any(|file| holds(file, text));
        match () {
            () if sections.iter().any(|(file, section)| holds(Path::new(file), section)) => Self::Pytest,
            () if near.iter().any(is_pytests) || any_test_holds("import pytest") => Self::Pytest,
            () if holds(Path::new("manage.py"), "django") => Self::Django,
            () if any_test_holds("unittest") && any_test_holds("TestCase") => Self::Unittest,
            () => Self::Pytest,
        }
    }

    /// What makes pytest collect the tests that the project's own runner would.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Pytest => &[],
            Self::Django => &[
                "-p",
                "no:django",
                "-o",
                "python_files=test*.py",
                "-o",
                "python_functions=",
                "-o",
                "python_classes=",
            ],
            Self::Unittest => &["-o", "python_files=test_*.py *_test.py tests.py test.py"],
        }
    }
}

/// What lies up to three levels below `root`, but for hidden folders and installed packages.
fn near(root: &Path) -> impl Iterator<Item = PathBuf> {
    let inside = |folder: &PathBuf| {
        let is_hidden = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_foreign = is_hidden || folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
        if folder.is_dir() && !is_foreign { entries(folder).collect() } else { Vec::new() }
    };
    std::iter::successors(Some(Vec::from_iter(entries(root))), move |level| {
        Some(level.iter().flat_map(inside).collect())
    })
    .take(3)
    .flatten()
}
