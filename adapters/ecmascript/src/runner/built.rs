//! Built output that tests load. No mutant of its sources reaches it, so those tests cannot show a gap.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::package::Package;

/// The folder that holds nothing but built output.
const BUILT: &str = "dist";
/// The others that a build may write to hold sources in some projects.
const OUTPUT_FOLDERS: [&str; 6] = [BUILT, "build", "out", "lib", "esm", "cjs"];
const SOURCE_FOLDERS: [&str; 2] = ["src", "source"];

/// One file of output.
pub struct Built {
    package: PathBuf,
    /// From the package's folder.
    file: PathBuf,
    /// What it was made of, if that is known.
    sources: Option<Vec<PathBuf>>,
}

#[derive(Deserialize)]
struct SourceMap {
    sources: Vec<PathBuf>,
}

/// What `file` was made of, by the source map beside it. One that only exports what others hold has no code of its own.
fn sources_of(file: &Path) -> Option<Vec<PathBuf>> {
    let Ok(map) = std::fs::read_to_string(file.with_added_extension("map")) else {
        let text = std::fs::read_to_string(file).ok()?;
        return (!text.contains('(') && !text.contains("=>")).then(Vec::new);
    };
    let SourceMap { sources } = serde_json::from_str(&map).ok()?;
    let real = |source: &PathBuf| file.parent()?.join(source).canonicalize().ok();
    // A build of two stages names the output of the first.
    let is_output = |source: &PathBuf| {
        Package::around(source).is_none_or(|package| {
            OUTPUT_FOLDERS.iter().any(|name| source.starts_with(package.folder.join(name)))
                && !source.components().any(|part| part.as_os_str() == "node_modules")
        })
    };
    sources.iter().map(|source| real(source).filter(|source| !is_output(source))).collect()
}

impl Built {
    /// `None` if `file` is no output.
    pub fn of(file: &Path) -> Option<Self> {
        let output =
            file.ancestors().find(|folder| OUTPUT_FOLDERS.iter().any(|name| folder.ends_with(name)))?;
        let package =
            output.ancestors().skip(1).take(2).find(|folder| folder.join("package.json").is_file())?;
        let has_twin = |source: &str| {
            let twin = package.join(source).join(file.strip_prefix(output).unwrap_or(file));
            ["ts", "tsx", "mts", "js", "jsx"].iter().any(|extension| twin.with_extension(extension).is_file())
        };
        let path = file.strip_prefix(package).ok()?;
        let is_built =
            path.starts_with(BUILT) || !is_in_sources(path) && SOURCE_FOLDERS.into_iter().any(has_twin);
        is_built.then(|| Self {
            package: package.to_owned(),
            file: path.to_owned(),
            sources: sources_of(file),
        })
    }

    /// Why the tests may run more of `module` than is seen, if it may be a part of this.
    pub fn hides(&self, module: &Path) -> Option<String> {
        let may_be_source = || {
            let is_source =
                |path: &Path| is_in_sources(path) || self.file.starts_with(BUILT) && !path.starts_with(BUILT);
            module.strip_prefix(&self.package).is_ok_and(is_source)
                && Package::around(module).is_some_and(|package| package.folder == self.package)
        };
        let is_part = self
            .sources
            .as_ref()
            .map_or_else(may_be_source, |sources| sources.iter().any(|own| own == module));
        is_part.then(|| {
            format!(
                "tests import built output, {}, which no mutant reaches; have them import the source, or leave them out \
                 with --tests",
                self.file.display()
            )
        })
    }
}

fn is_in_sources(path: &Path) -> bool {
    SOURCE_FOLDERS.iter().any(|source| path.starts_with(source))
}

#[test]
fn output_hides_the_sources_that_it_may_be_made_of() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let files = [
        ("package.json", "{}"),
        ("src/a.ts", ""),
        ("src/lib/a.ts", ""),
        ("dist/index.js", "export * from './other.js';"),
        ("dist/other.js.map", r#"{ "sources": ["../src/lib/a.ts"] }"#),
        ("dist/own.js.map", r#"{ "sources": ["../src/a.ts"] }"#),
    ];
    sm_sdk::process::unpack(&root, &files).unwrap();
    let hides = |file: &&str| {
        Built::of(&root.join(file)).is_some_and(|built| built.hides(&root.join("src/a.ts")).is_some())
    };
    assert!(["dist/bundle.js", "dist/esm/a.js", "lib/a.js", "dist/own.js"].iter().all(hides));
    assert!(
        !["lib/other.js", "src/lib/a.ts", "build/script.js", "dist/index.js", "dist/other.js"]
            .iter()
            .any(hides)
    );
}
