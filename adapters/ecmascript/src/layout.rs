//! Which of a project's files are sources, and which are tests.

use sm_sdk::Layout;

/// These hold no product code, wherever they are.
const OTHER_FOLDERS: [&str; 10] = [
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
/// Nor do these, at the top of a project.
const OTHER_TOP_FOLDERS: [&str; 10] =
    ["bench", "build", "doc", "docs", "example", "examples", "out", "public", "scripts", "vendor"];
/// Nor do files with one of these before the extension.
const OTHER_KINDS: [&str; 9] =
    ["d", "config", "workspace", "setup", "min", "bench", "stories", "test-d", "spec-d"];

pub fn discover(files: &[String]) -> Layout {
    let mut layout = Layout::default();
    for file in files {
        let mut folders: Vec<_> = file.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        let kind = name.rsplit('.').nth(1).filter(|_| name.matches('.').count() > 1).unwrap_or_default();
        let is_other = OTHER_KINDS.contains(&kind)
            || ["setupTests.", "test-setup.", "setup-tests."].iter().any(|start| name.starts_with(start))
            || folders.iter().any(|folder| OTHER_FOLDERS.contains(folder))
            || folders.first().is_some_and(|top| OTHER_TOP_FOLDERS.contains(top));
        if matches!(kind, "test" | "spec") {
            layout.tests.push(file.clone());
        } else if !is_other {
            layout.sources.push(file.clone());
        }
    }
    layout
}
