//! What a test file takes from other modules, by `import` or by `require`.

use sm_sdk::syntax::{Syntax, descendants, named_children};

/// One statement that takes names from a module.
pub struct Import<'t> {
    pub statement: Syntax<'t>,
    /// Without its quotes.
    pub module: &'t str,
    /// Each name, with what it is renamed from.
    pub names: Vec<Syntax<'t>>,
}

impl<'t> Import<'t> {
    /// Those at the top of a file.
    pub fn all(root: Syntax<'t>, text: &'t str) -> Vec<Self> {
        named_children(root).into_iter().filter_map(|statement| Self::of(statement, text)).collect()
    }

    pub fn of(statement: Syntax<'t>, text: &'t str) -> Option<Self> {
        let (source, names) = match statement.kind() {
            "import_statement" => {
                let is_name = |inner: &Syntax<'_>| {
                    matches!(inner.kind(), "import_specifier" | "namespace_import")
                        || inner.kind() == "identifier"
                            && inner.parent().is_some_and(|parent| parent.kind() == "import_clause")
                };
                let names = descendants(statement, |_| true).into_iter().filter(is_name).collect();
                (statement.child_by_field_name("source")?, names)
            }
            "lexical_declaration" | "variable_declaration" => {
                let [declarator] = named_children(statement)[..] else { return None };
                let (pattern, call) =
                    (declarator.child_by_field_name("name")?, declarator.child_by_field_name("value")?);
                call.child_by_field_name("function")
                    .filter(|callee| &text[callee.byte_range()] == "require")?;
                let names =
                    if pattern.kind() == "object_pattern" { named_children(pattern) } else { vec![pattern] };
                (call.child_by_field_name("arguments")?.named_child(0)?, names)
            }
            _ => return None,
        };
        Some(Self { statement, module: text[source.byte_range()].trim_matches(['"', '\'']), names })
    }

    pub fn is_require(&self) -> bool {
        self.statement.kind() != "import_statement"
    }
}
