//! The changed lines that the ratchet lists as unchecked.

use sm_model::ratchet::Ratchet;

use crate::survey;

const BODY: &str = "def f\n  a + 1 # killed\n";

fn listed(base: &str, head: &str) -> Vec<String> {
    Ratchet::between(&survey(base), &survey(head)).untouched
}

#[test]
fn the_header_of_a_new_function_is_not_listed_and_that_of_a_renamed_one_is() {
    assert_eq!(listed(BODY, &format!("{BODY}def g\n  b + 2 # killed\n")), [""; 0]);
    assert_eq!(listed(BODY, &BODY.replace("def f", "def g")), ["m: 1"]);
}

#[test]
fn an_import_is_not_listed_if_all_its_names_are_new_and_used() {
    let with = |import: &str| listed(BODY, &format!("{import}\n{BODY}  b + c # killed\n"));
    for import in ["import { b, c } from 'a'", "import a as b", "from a import (b, c)"] {
        assert_eq!(with(import), [""; 0], "{import}");
    }
    for import in ["import 'b'", "import b as a", "from z import b, unused"] {
        assert_eq!(with(import), ["m: 1"], "{import}");
    }
}

#[test]
fn brackets_that_open_and_close_elsewhere_move_no_line() {
    let (base, head) = ("def f\n  a + 1 # killed\n", "def f\n  g(b + 2) # killed\n  a + 1 # killed\n");
    assert_eq!(listed(base, head), [""; 0]);
    let wrapped = "def f\n  g(b + 2, # killed\n  a + 1 # killed\n  );\n";
    assert_eq!(listed(base, wrapped), ["m: 4", "m: moved, which no mutant does: 3"]);
}

#[test]
fn a_comment_or_a_bracket_beside_a_checked_line_is_not_listed() {
    for idle in ["  # why\n", "  , ;\n", "\n"] {
        assert_eq!(listed(BODY, &format!("{BODY}{idle}  b + 2 # killed\n")), [""; 0], "{idle}");
    }
}

#[test]
fn a_removed_line_is_listed_once() {
    assert_eq!(listed(&format!("{BODY}  x\n  y\n"), BODY), ["m: removed from the base: 3-4"]);
}
