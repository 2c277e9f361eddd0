//! `sm` says what a project's tests prove, and what to test next.
//!
//! The command line is the interface. Each module below may use only those that are listed before it, and a
//! test holds them to that. `docs/architecture.md` says what each is for.

mod error;

mod system;

mod output;

mod project;

mod mapping;

mod seal;

mod conformance;

mod serve;

mod commands;

pub use commands::main;

#[test]
fn each_module_uses_only_those_before_it() {
    let layers: Vec<_> = include_str!("lib.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    let sources = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (index, layer) in layers.iter().enumerate() {
        let folder = Some(sources.join(layer)).filter(|folder| folder.is_dir());
        for file in ignore::Walk::new(folder.unwrap_or(sources.join(format!("{layer}.rs")))) {
            let file = file.unwrap().into_path();
            let text = std::fs::read_to_string(&file).unwrap_or_default();
            for path in text.split("crate::").skip(1) {
                let is_allowed = layers[..=index].iter().any(|lower| path.starts_with(lower));
                assert!(is_allowed, "{} uses crate::{}", file.display(), path.lines().next().unwrap());
            }
        }
    }
}
