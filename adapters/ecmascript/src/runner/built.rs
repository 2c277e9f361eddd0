//! Built output that tests load. No mutant of its sources reaches it, so those tests cannot show a gap.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::package::Package;

/// The folder that holds nothing but built output.
pub const BUILT: &str = "dist";
/// The others that a build may write to hold sources in some projects.
const OUTPUT_FOLDERS: [&str; 6] = [BUILT, "build", "out", "lib", "esm", "cjs"];
const SOURCE_FOLDERS: [&str; 2] = ["src", "source"];

pub struct Built {
    package: PathBuf,
    /// One file that was loaded, from the package's folder.
    file: PathBuf,
    /// Whether the package's own tests load it, and not only those of another.
    is_own: bool,
}

impl Built {
    /// One for each package whose output is among the files that the tests of `home` have `loaded`.
    pub fn among(loaded: &[PathBuf], home: &Path) -> Vec<Self> {
        let built = |file: &PathBuf| {
            let output =
                file.ancestors().find(|folder| OUTPUT_FOLDERS.iter().any(|name| folder.ends_with(name)))?;
            let package =
                output.ancestors().skip(1).take(2).find(|folder| folder.join("package.json").is_file())?;
            let is_twin = |source: &str| {
                let twin = package.join(source).join(file.strip_prefix(output).unwrap_or(file));
                ["ts", "tsx", "mts", "js", "jsx"]
                    .iter()
                    .any(|extension| twin.with_extension(extension).is_file())
            };
            let file = file.strip_prefix(package).ok()?.to_owned();
            let is_built = file.starts_with(BUILT)
                || !SOURCE_FOLDERS.iter().any(|source| file.starts_with(source))
                    && SOURCE_FOLDERS.into_iter().any(is_twin);
            is_built.then(|| {
                (package.to_owned(), Self { package: package.to_owned(), file, is_own: package == home })
            })
        };
        loaded.iter().filter_map(built).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Why the tests may run more of `module` than is seen. If only another package's tests load the output, and the
    /// module `is_loaded` as it is written too, then the tests that load it decide.
    pub fn hides(&self, module: &Path, is_loaded: bool) -> Option<String> {
        let path = module.strip_prefix(&self.package).ok()?;
        let is_source = SOURCE_FOLDERS.iter().any(|source| path.starts_with(source))
            || self.file.starts_with(BUILT) && !path.starts_with(BUILT);
        let is_its_own = || Package::around(module).is_some_and(|package| package.folder == self.package);
        (is_source && (self.is_own || !is_loaded) && is_its_own()).then(|| {
            format!(
                "tests import built output, {}, which no mutant reaches; have them import the source, or leave them out \
                 with --tests",
                self.file.display()
            )
        })
    }
}

#[test]
fn output_is_told_from_sources_that_lie_in_such_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    sm_sdk::process::unpack(root, &[("package.json", "{}"), ("src/a.ts", ""), ("src/lib/a.ts", "")]).unwrap();
    let hides = |loaded: &str, home: &Path, is_loaded| {
        Built::among(&[root.join(loaded)], home)
            .iter()
            .any(|built| built.hides(&root.join("src/a.ts"), is_loaded).is_some())
    };
    assert!(["dist/bundle.js", "dist/esm/a.js", "lib/a.js"].iter().all(|file| hides(file, root, true)));
    assert!(!["lib/other.js", "src/lib/a.ts", "build/script.js"].iter().any(|file| hides(file, root, false)));
    assert_eq!(
        [true, false].map(|is_loaded| hides("dist/a.js", Path::new("/sibling"), is_loaded)),
        [false, true]
    );
}
