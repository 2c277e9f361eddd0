//! The names that a test file defines outside its functions.

use sm_sdk::syntax::{Syntax, ancestors, descendants, is_field};

struct Binding {
    /// With the classes around it.
    name: String,
    /// What is imported. `None` for a definition or an assignment.
    origin: Option<String>,
    start: usize,
}

/// The names that the text from `start` on gives another meaning than the text before it.
pub fn rebound_after(root: Syntax<'_>, text: &str, start: usize) -> Vec<String> {
    let is_outside_functions = |inner: Syntax<'_>| {
        inner.kind() != "block" || inner.parent().is_none_or(|outer| outer.kind() != "function_definition")
    };
    let all = descendants(root, is_outside_functions).into_iter().filter_map(|inner| binding(inner, text));
    let (old, new): (Vec<_>, Vec<_>) = all.partition(|binding| binding.start < start);
    let is_rebound = |new: &Binding| {
        old.iter().any(|old| old.name == new.name && (new.origin.is_none() || old.origin != new.origin))
    };
    new.into_iter().filter(is_rebound).map(|binding| binding.name).collect()
}

fn binding(syntax: Syntax<'_>, text: &str) -> Option<Binding> {
    let field = |of: Syntax<'_>, name| of.child_by_field_name(name).map(|part| &text[part.byte_range()]);
    let outer = syntax.parent()?;
    let (name, origin) = match (syntax.kind(), outer.kind()) {
        ("function_definition" | "class_definition", _) => (field(syntax, "name")?, None),
        ("assignment" | "augmented_assignment", _) => (field(syntax, "left")?, None),
        ("identifier", "pattern_list" | "tuple_pattern") => (&text[syntax.byte_range()], None),
        ("dotted_name" | "aliased_import", "import_statement" | "import_from_statement")
            if !is_field(syntax, "module_name") =>
        {
            let imported = field(syntax, "name").unwrap_or(&text[syntax.byte_range()]);
            let origin = format!("{} {imported}", field(outer, "module_name").unwrap_or_default());
            (field(syntax, "alias").unwrap_or(imported), Some(origin))
        }
        _ => return None,
    };
    let classes = ancestors(syntax).filter(|class| class.kind() == "class_definition");
    let name = classes
        .filter_map(|class| field(class, "name"))
        .fold(name.to_owned(), |name, class| format!("{class}.{name}"));
    Some(Binding { name, origin, start: syntax.start_byte() })
}

#[test]
fn only_a_name_that_gets_another_meaning_is_rebound() {
    let old = "from m import f\nimport os\nCASES = [1]\nif os.name:\n    def test_a():\n        b = 1\n\
               class TestB:\n    def test_b(self): pass\n";
    for (addition, names) in [
        ("from m import f, g\nimport os\ndef test_b():\n    CASES = 1\nb = 2\n", &[][..]),
        ("class TestC:\n    def test_b(self): pass\n", &[]),
        ("    def test_b(self): pass\n", &["TestB.test_b"]),
        ("def test_a(): pass\n", &["test_a"]),
        ("c, CASES = 1, 2\nfrom n import f\nimport sys as os\n", &["CASES", "f", "os"]),
    ] {
        let text = format!("{old}{addition}");
        let tree = crate::syntax::parse_tree("test_m.py", &text).unwrap();
        assert_eq!(rebound_after(tree.root_node(), &text, old.len()), names, "{addition}");
    }
}
