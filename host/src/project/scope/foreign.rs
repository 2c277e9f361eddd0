//! Tells source files that no adapter reads from files that are no source at all.

/// The extensions of programming languages. Shell scripts, templates and styles are not among them.
const EXTENSIONS: &str = "astro c cc cjs clj cljs coffee cpp cs cts cxx dart elm erl ex f90 fs go groovy hs java jl \
    js jsx kt lua m mjs ml mm mts nim php pl py pyx r rb re res rs scala sol svelte swift ts tsx vue zig";

/// Folders that hold no product code, in any language.
const OTHER_FOLDERS: &str = "bench benchmarks build dist doc docs e2e example examples fixtures scripts spec test \
    testdata tests third_party tools vendor";

/// Whether `path`, from the folder that is being mapped, looks like product code.
pub fn is_source(path: &str) -> bool {
    let mut folders: Vec<_> = path.split('/').collect();
    let Some((stem, extension)) = folders.pop().and_then(|name| name.rsplit_once('.')) else { return false };
    let is_test = stem.starts_with("test_")
        || ["_test", ".test", ".spec", "Test"].iter().any(|end| stem.ends_with(end));
    let is_other =
        |folder: &&str| folder.starts_with('.') || OTHER_FOLDERS.split(' ').any(|other| other == *folder);
    EXTENSIONS.split(' ').any(|known| known == extension) && !is_test && !folders.iter().any(is_other)
}

#[test]
fn only_product_code_is_a_source() {
    assert!(["src/App.astro", "main.go", "native/fast.c"].into_iter().all(is_source));
    assert!(!["README.md", "main_test.go", "docs/a.rb", "run.sh", ".ci/a.rs"].into_iter().any(is_source));
}
