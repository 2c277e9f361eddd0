//! Which of a project's files are sources, and which are tests.

use std::path::Path;

use sm_sdk::Layout;

use crate::runner::package::{Package, Runner};

/// These hold no product code, wherever they are.
const OTHER_FOLDERS: [&str; 18] = [
    "mocks",
    "test-utils",
    "test-helpers",
    "migrations",
    "seeds",
    "stories",
    "cypress",
    "playwright",
    "test",
    "tests",
    "__tests__",
    "__mocks__",
    "__fixtures__",
    "fixtures",
    "e2e",
    "dist",
    "coverage",
    "benchmarks",
];
/// Nor do these, at the top of a project or of one of its packages.
pub const OTHER_TOP_FOLDERS: [&str; 10] =
    ["bench", "build", "doc", "docs", "example", "examples", "out", "public", "scripts", "vendor"];
/// Nor do files with one of these before the extension.
const OTHER_KINDS: [&str; 14] = [
    "mock",
    "story",
    "cy",
    "e2e-spec",
    "conf",
    "d",
    "config",
    "workspace",
    "setup",
    "min",
    "bench",
    "stories",
    "test-d",
    "spec-d",
];

pub fn discover(root: &Path, files: &[String]) -> Layout {
    let is_top =
        |folders: &[&str]| folders.is_empty() || root.join(folders.join("/")).join("package.json").is_file();
    let mut layout = Layout::default();
    for file in files {
        let mut folders: Vec<_> = file.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        let kind = name.rsplit('.').nth(1).filter(|_| name.matches('.').count() > 1).unwrap_or_default();
        let is_other = OTHER_KINDS.contains(&kind)
            || ["setupTests.", "test-setup.", "setup-tests.", "test-utils.", "testUtils.", "gulpfile.", "Gruntfile.", "knexfile.", "mockServiceWorker."].iter().any(|start| name.starts_with(start))
            // Further down, such a folder may hold what a library offers to its users' tests.
            || matches!(folders[..], ["testing", ..] | ["src", "testing", ..])
            || folders.iter().any(|folder| OTHER_FOLDERS.contains(folder))
            || (0..folders.len())
                .any(|depth| OTHER_TOP_FOLDERS.contains(&folders[depth]) && is_top(&folders[..depth]));
        // Jest takes every file in such a folder for a test. Under vitest, it may be a helper.
        let runner = || Package::around(&root.join(file)).and_then(|own| own.runner());
        // Likewise for Mocha and node:test.
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let is_in_tests = folders.iter().any(|folder| matches!(*folder, "test" | "tests" | "spec"))
            || stem == "test"
            || stem.starts_with("test-")
            || stem.ends_with("-test")
            || stem.ends_with("_test");
        if matches!(kind, "test" | "spec")
            || folders.contains(&"__tests__") && runner().is_some_and(|runner| runner != Runner::Vitest)
            || is_in_tests && runner().is_some_and(Runner::runs_apart)
        {
            layout.tests.push(file.clone());
        } else if !is_other {
            layout.sources.push(file.clone());
        }
    }
    layout
}

#[test]
fn any_file_in_a_tests_folder_is_a_test_only_under_jest() {
    let tests_under = |runner: &str| {
        let (folder, manifest) =
            (tempfile::tempdir().unwrap(), format!(r#"{{ "scripts": {{ "test": "{runner}" }} }}"#));
        std::fs::write(folder.path().join("package.json"), manifest).unwrap();
        discover(folder.path(), &["__tests__/plain.js".into()]).tests.len()
    };
    assert_eq!(["jest", "vitest"].map(tests_under), [1, 0]);
}
