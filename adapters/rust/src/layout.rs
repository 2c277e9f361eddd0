//! Which files are sources, and which hold tests. Many are both.

use std::path::{Path, PathBuf};

use sm_sdk::Layout;
use sm_sdk::syntax::{Syntax, named_children};

use crate::nodes::{attributes, field, is_for_tests};

/// Folders beside a `Cargo.toml` that hold no product code.
const OTHER_FOLDERS: [&str; 6] = ["benches", "examples", "fuzz", "target", "vendor", "xtask"];

pub fn discover(root: &Path, files: &[String]) -> Layout {
    let read = |file: &String| std::fs::read_to_string(root.join(file)).unwrap_or_default();
    let texts = Vec::from_iter(files.iter().map(|file| (Path::new(file), read(file))));
    let for_tests = Vec::from_iter(texts.iter().flat_map(|(file, text)| test_modules(file, text)));
    let mut layout = Layout::default();
    for (file, text) in texts {
        let is_in = |names: &[&str]| {
            let is_named = |part: &Path| names.iter().any(|name| part.ends_with(name));
            file.ancestors()
                .any(|part| is_named(part) && root.join(part).with_file_name("Cargo.toml").is_file())
        };
        if is_in(&OTHER_FOLDERS) || is_in(&["build.rs"]) {
            continue;
        }
        let is_for_tests = is_in(&["tests"])
            || text.contains("#![cfg(test)]")
            || for_tests.iter().any(|module| file.with_extension("").starts_with(module));
        if !is_for_tests {
            layout.sources.push(file.display().to_string());
        }
        if is_for_tests || ["test]", "test(", "/// ```", "//! ```"].iter().any(|sign| text.contains(sign)) {
            layout.tests.push(file.display().to_string());
        }
    }
    layout
}

/// The paths, without an extension, of the modules that `file` declares for tests alone.
fn test_modules(file: &Path, text: &str) -> Vec<PathBuf> {
    let is_top = ["lib.rs", "main.rs", "mod.rs"].iter().any(|name| file.ends_with(name));
    let folder = if is_top { file.with_file_name("") } else { file.with_extension("") };
    let Some(tree) = text.contains("test").then(|| crate::parse_tree("", text).ok()).flatten() else {
        return Vec::new();
    };
    let declared = |item: Syntax<'_>| {
        let mut texts = attributes(item).map(|attribute| &text[attribute.byte_range()]);
        let path = texts.find_map(|attribute| attribute.strip_prefix("#[path")?.split('"').nth(1));
        let own = folder.join(&text[field(item, "name").byte_range()]);
        path.map_or(own, |path| file.with_file_name(path).with_extension(""))
    };
    let items = named_children(tree.root_node()).into_iter();
    items.filter(|item| item.kind() == "mod_item" && is_for_tests(*item, text)).map(declared).collect()
}

#[test]
fn a_module_that_only_tests_have_is_no_source() {
    let root = tempfile::tempdir().unwrap();
    let files = [
        ("Cargo.toml", ""),
        ("build.rs", ""),
        (
            "src/lib.rs",
            "mod a;\n#[cfg(test)]\nmod support;\n#[cfg(all(unix, test))]\n#[path = \"c.rs\"]\nmod more;",
        ),
        ("src/c.rs", ""),
        ("src/a.rs", "#[cfg(test)]\nmod tests { #[test] fn it() {} }"),
        ("src/examples/b.rs", ""),
        ("src/support/mod.rs", ""),
        ("tests/whole.rs", ""),
    ];
    sm_sdk::process::unpack(root.path(), &files).unwrap();
    let layout = discover(root.path(), &files.map(|(path, _)| path.to_owned())[1..]);
    assert_eq!(layout.sources, ["src/lib.rs", "src/a.rs", "src/examples/b.rs"]);
    assert_eq!(layout.tests, ["src/c.rs", "src/a.rs", "src/support/mod.rs", "tests/whole.rs"]);
}
