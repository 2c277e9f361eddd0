//! Code that nobody would write a test for, and that has no site under the rule `skip-noise`.

use sm_sdk::conditions::{is_all_about, requires};
use sm_sdk::operators::{DECLARATIONS, SKIP_NOISE};
use sm_sdk::syntax::{Syntax, ancestors, is_field, named_children};
use sm_sdk::{Operators, shapes};

use super::calls;
use super::functions::{is_function, unwrapped};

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

    /// Whether `statement` does nothing but emit, sleep, and put messages together.
    pub fn is_idle(self, statement: Syntax<'_>) -> bool {
        match statement.kind() {
            "statement_block" | "else_clause" | "lexical_declaration" => {
                named_children(statement).into_iter().all(|inner| self.is_idle(inner))
            }
            "if_statement" => {
                named_children(statement).into_iter().skip(1).all(|branch| self.is_idle(branch))
            }
            _ => {
                self.is_noise(statement)
                    || calls::made_by(statement)
                        .is_some_and(|call| calls::is_emit(call, self.text, self.operators))
            }
        }
    }

    fn is_noise(self, syntax: Syntax<'_>) -> bool {
        let has_name = |field, list| {
            let name = syntax.child_by_field_name(field).map(|name| calls::name(name, self.text));
            name.is_some_and(|name| self.operators.lists(SKIP_NOISE, list, &name))
        };
        let is_message = |field| syntax.child_by_field_name(field).is_some_and(is_text);
        match syntax.kind() {
            "call_expression" => self.operators.lists(SKIP_NOISE, "calls", &calls::name(syntax, self.text)),
            "pair" => {
                // A chain such as `z.string().max(9).default("")` declares a field.
                let is_rule =
                    |value| self.operators.has(DECLARATIONS) && calls::name(value, self.text).contains("().");
                has_name("key", "values")
                    && syntax
                        .child_by_field_name("value")
                        .is_some_and(|value| is_inert(value) && !is_rule(value))
            }
            "variable_declarator" => has_name("name", "values") && is_message("value"),
            "assignment_expression" if self.only_declares_a_field(syntax) => true,
            // A field that happens to be called `message` is state like any other.
            "assignment_expression" | "augmented_assignment_expression" => {
                has_name("left", "values")
                    && syntax.child(0).is_some_and(|target| target.kind() == "identifier")
                    && is_message("right")
            }
            "expression_statement" => {
                calls::made_by(syntax).or(syntax.named_child(0)).is_some_and(|value| self.is_noise(value))
                    || shapes::has_any(syntax, self.operators.names(SKIP_NOISE, "statements"), self.text)
            }
            "jsx_attribute" => syntax.named_child(0).is_some_and(|name| {
                self.operators.lists(SKIP_NOISE, "attributes", &self.text[name.byte_range()])
            }),
            "method_definition" | "function_declaration" => has_name("name", "functions"),
            _ => false,
        }
    }

    /// `this.x = undefined`, among a constructor's own statements. The field would read so anyway.
    fn only_declares_a_field(self, assignment: Syntax<'_>) -> bool {
        let text = |syntax: Syntax<'_>, field| {
            syntax.child_by_field_name(field).map(|part| &self.text[part.byte_range()])
        };
        let method = ancestors(assignment).nth(2).filter(|outer| outer.kind() == "method_definition");
        method.is_some_and(|method| text(method, "name") == Some("constructor"))
            && text(assignment, "left").is_some_and(|target| target.starts_with("this."))
            && text(assignment, "right") == Some("undefined")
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
        let is_logic = parent
            .child_by_field_name("operator")
            .is_some_and(|operator| matches!(operator.kind(), "&&" | "||"));
        match parent.kind() {
            "decorator" | "throw_statement" => true,
            "call_expression" => calls::is_emit(parent, self.text, self.operators),
            "if_statement" | "ternary_expression" if is_field(syntax, "condition") => {
                is_about_the_build() || is_never_taken() || self.is_idle(parent)
            }
            "if_statement" => is_field(syntax, "consequence") && is_never_taken(),
            "binary_expression" if is_logic => is_about_the_build() || self.is_needless_bound(syntax, parent),
            _ => false,
        }
    }

    /// `i < s.length` before `&& s[i] === "="`. Reading past the end is no error, and finds nothing equal.
    fn is_needless_bound(self, bound: Syntax<'_>, chain: Syntax<'_>) -> bool {
        fn sides<'t>(expression: Syntax<'t>, operator: &str) -> Option<(Syntax<'t>, Syntax<'t>)> {
            expression.child_by_field_name("operator").filter(|own| own.kind() == operator)?;
            expression.child_by_field_name("left").zip(expression.child_by_field_name("right"))
        }
        let is_needless = || {
            let (index, length) = sides(bound, "<")?;
            let (read, value) = sides(sides(chain, "&&")?.1, "===")?;
            let [index, length, read] = [index, length, read].map(|part| &self.text[part.byte_range()]);
            let access = read.strip_prefix(length.strip_suffix(".length")?)?;
            let accesses =
                [format!("[{index}]"), format!(".charAt({index})"), format!(".charCodeAt({index})")];
            Some(accesses.iter().any(|one| one == access) && matches!(value.kind(), "string" | "number"))
        };
        is_needless().unwrap_or(false)
    }
}

/// False if it holds a function, an object, or a call that works on anything but a text, as `t("…")` does.
fn is_inert(value: Syntax<'_>) -> bool {
    let value = unwrapped(value);
    match calls::made_by(value).and_then(|call| call.child_by_field_name("arguments")) {
        Some(arguments) => arguments.named_child(0).is_some_and(is_text),
        None if value.kind() == "template_string" => true,
        None => {
            !is_function(value) && value.kind() != "object" && named_children(value).into_iter().all(is_inert)
        }
    }
}

/// Whether `value` puts a text together: it is a string or a template, or a sum or a choice of those.
pub fn is_text(value: Syntax<'_>) -> bool {
    let value = unwrapped(value);
    match value.kind() {
        "string" | "template_string" => true,
        "binary_expression" | "ternary_expression" => named_children(value).into_iter().any(is_text),
        _ => false,
    }
}
