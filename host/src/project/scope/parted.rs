//! Recognises one project that markers would part in two, as with `src/setup.py` beside `tests/pytest.ini`.

use crate::project::tree;

pub const TEST_FOLDERS: [&str; 2] = ["test", "tests"];
/// A path with one of these words may be a test under some runner's settings.
const TEST_WORDS: [&str; 4] = ["test", "tests", "spec", "specs"];

/// The top-level test folder and its language, if no other folder and no other language can have a test.
/// `files` are paths from the root, each with its language.
pub fn only_tests<'a>(files: &[(&str, &'a str)]) -> Option<(&'static str, &'a str)> {
    let may_be_test = |path: &str| {
        path.split(|letter: char| !letter.is_alphabetic()).any(|word| TEST_WORDS.contains(&word))
    };
    let mut tests = files.iter().filter(|(path, _)| may_be_test(path));
    let &(first, language) = tests.next()?;
    let folder = TEST_FOLDERS.into_iter().find(|folder| tree::is_inside(first, folder))?;
    let has_sources = files.iter().any(|&(path, other)| other == language && !tree::is_inside(path, folder));
    let holds_all = tests.all(|&(path, other)| other == language && tree::is_inside(path, folder));
    (has_sources && holds_all).then_some((folder, language))
}

#[test]
fn a_test_anywhere_else_leaves_the_projects_apart() {
    let with = |other| only_tests(&[("src/latest.py", "python"), ("tests/test_shop.py", "python"), other]);
    assert_eq!(with(("tests/helpers.py", "python")), Some(("tests", "python")));
    for other in
        [("src/shop_spec.py", "python"), ("tools/tests/a.py", "python"), ("tests/a.js", "ecmascript")]
    {
        assert_eq!(with(other), None, "{other:?}");
    }
    assert_eq!(only_tests(&[("src/shop.py", "python"), ("e2e/test_smoke.py", "python")]), None);
    assert_eq!(only_tests(&[("tests/lib.py", "python"), ("tests/test_lib.py", "python")]), None);
}
