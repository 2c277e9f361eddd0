//! Code that nobody would write a test for, and that has no site under the rule `skip-noise`.

use sm_sdk::conditions::{is_all_about, requires};
use sm_sdk::operators::SKIP_NOISE;
use sm_sdk::syntax::{Syntax, ancestors, is_field, named_children};
use sm_sdk::{Operators, shapes};

use super::{calls, statements};

#[derive(Clone, Copy)]
pub struct Noise<'a> {
    pub text: &'a str,
    pub operators: &'a Operators,
}

impl Noise<'_> {
    /// Whether nothing at or under `syntax` is a site.
    pub fn covers(self, syntax: Syntax<'_>) -> bool {
        self.operators.has(SKIP_NOISE)
            && syntax.is_named()
            && (self.is_noise(syntax) || self.is_in_a_quiet_place(syntax))
    }

    /// Whether `block` does nothing but emit, sleep, and put messages together.
    pub fn is_idle(self, block: Syntax<'_>) -> bool {
        statements(block).into_iter().all(|statement| match calls::made_by(statement) {
            Some(call) => calls::is_emit(call, self.text, self.operators) || self.is_noise(statement),
            None => statement.kind() == "pass_statement" || self.is_noise(statement),
        })
    }

    fn is_noise(self, syntax: Syntax<'_>) -> bool {
        let has_name = |field, list| {
            let name = syntax.child_by_field_name(field).map(|name| calls::name(name, self.text));
            name.is_some_and(|name| self.operators.lists(SKIP_NOISE, list, &name))
        };
        match syntax.kind() {
            "type" | "type_parameter" | "type_alias_statement" | "assert_statement" => true,
            "call" => has_name("function", "calls"),
            "keyword_argument" | "default_parameter" | "typed_default_parameter" => {
                self.operators.lists(SKIP_NOISE, "values", &self.qualified_name(syntax))
                    && syntax.child_by_field_name("value").is_some_and(is_inert)
            }
            // A field that happens to be called `message` is state like any other.
            "assignment" | "augmented_assignment" => {
                has_name("left", "values")
                    && syntax.child(0).is_some_and(|target| target.kind() == "identifier")
                    && syntax.child_by_field_name("right").is_some_and(is_text)
            }
            "expression_statement" => {
                calls::made_by(syntax).or(syntax.named_child(0)).is_some_and(|value| self.is_noise(value))
                    || shapes::has_any(syntax, self.operators.names(SKIP_NOISE, "statements"), self.text)
            }
            "function_definition" => has_name("name", "functions") || self.is_stub(syntax),
            _ => false,
        }
    }

    /// The name of a keyword or a parameter, after that of its function: `zip.strict`.
    fn qualified_name(self, keyword: Syntax<'_>) -> String {
        let name =
            |holder: Syntax<'_>| calls::name(holder.child_by_field_name("name").unwrap_or(holder), self.text);
        format!("{}.{}", ancestors(keyword).nth(1).map(name).unwrap_or_default(), name(keyword))
    }

    fn is_in_a_quiet_place(self, syntax: Syntax<'_>) -> bool {
        let Some(parent) = syntax.parent() else { return false };
        let phrases = |list| Vec::from_iter(self.operators.names(SKIP_NOISE, list));
        let is_about_the_build =
            || is_all_about(syntax, &[phrases("conditions"), phrases("blocks")].concat(), self.text);
        let is_never_taken = || {
            parent
                .child_by_field_name("condition")
                .is_some_and(|condition| requires(condition, &phrases("blocks"), self.text))
        };
        match parent.kind() {
            "decorator" | "raise_statement" => true,
            "call" => calls::is_emit(parent, self.text, self.operators),
            "if_statement" | "elif_clause" if is_field(syntax, "condition") => {
                is_about_the_build() || is_never_taken() || self.has_only_idle_branches(parent)
            }
            "if_statement" => is_field(syntax, "consequence") && is_never_taken(),
            "boolean_operator" => is_about_the_build(),
            _ => false,
        }
    }

    /// `branch` is an `if` or an `elif`. The branches after it count too.
    fn has_only_idle_branches(self, branch: Syntax<'_>) -> bool {
        let later = std::iter::successors(Some(branch), |clause| {
            clause.next_named_sibling().filter(|_| branch.kind() == "elif_clause")
        });
        let clauses = later
            .chain(named_children(branch))
            .filter(|clause| *clause == branch || clause.kind().ends_with("_clause"));
        clauses
            .flat_map(named_children)
            .filter(|part| part.kind() == "block")
            .all(|block| self.is_idle(block))
    }

    /// An overload, or a method that others are to write.
    fn is_stub(self, function: Syntax<'_>) -> bool {
        let body = function.child_by_field_name("body").map(statements).unwrap_or_default();
        body.iter().all(|statement| {
            let source = &self.text[statement.byte_range()];
            matches!(source, "..." | "pass") || source.starts_with("raise NotImplementedError")
        })
    }
}

/// False if it holds a function, or a call that works on anything but a text, as `_("…")` does.
fn is_inert(value: Syntax<'_>) -> bool {
    let first_argument = value.child_by_field_name("arguments").and_then(|all| all.named_child(0));
    is_text(value)
        || first_argument.is_some_and(is_text)
        || !matches!(value.kind(), "call" | "await" | "lambda")
            && named_children(value).into_iter().all(is_inert)
}

/// Whether `value` puts a text together: it is a string, or one with `%`, `+` or `.format`.
pub fn is_text(value: Syntax<'_>) -> bool {
    match value.kind() {
        "string" | "concatenated_string" => true,
        "call" | "attribute" | "parenthesized_expression" | "conditional_expression" => {
            value.named_child(0).is_some_and(is_text)
        }
        "binary_operator" => named_children(value).into_iter().any(is_text),
        _ => false,
    }
}
