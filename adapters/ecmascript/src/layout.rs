//! Which of a project's files are sources, and which are tests.

use std::path::Path;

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
/// Nor do these, at the top of a project or of one of its packages.
pub const OTHER_TOP_FOLDERS: [&str; 10] =
    ["bench", "build", "doc", "docs", "example", "examples", "out", "public", "scripts", "vendor"];
/// Nor do files with one of these before the extension.
const OTHER_KINDS: [&str; 9] =
    ["d", "config", "workspace", "setup", "min", "bench", "stories", "test-d", "spec-d"];

pub fn discover(root: &Path, files: &[String]) -> Layout {
    let is_top =
        |folders: &[&str]| folders.is_empty() || root.join(folders.join("/")).join("package.json").is_file();
    let mut layout = Layout::default();
    for file in files {
        let mut folders: Vec<_> = file.split('/').collect();
        let name = folders.pop().unwrap_or_default();
        let kind = name.rsplit('.').nth(1).filter(|_| name.matches('.').count() > 1).unwrap_or_default();
        let is_other = OTHER_KINDS.contains(&kind)
            || ["setupTests.", "test-setup.", "setup-tests."].iter().any(|start| name.starts_with(start))
            || folders.iter().any(|folder| OTHER_FOLDERS.contains(folder))
            || (0..folders.len())
                .any(|depth| OTHER_TOP_FOLDERS.contains(&folders[depth]) && is_top(&folders[..depth]));
        // Jest takes every file in such a folder for a test.
        if matches!(kind, "test" | "spec") || folders.contains(&"__tests__") {
            layout.tests.push(file.clone());
        } else if !is_other {
            layout.sources.push(file.clone());
        }
    }
    layout
}
