//! A condition, or an operand of `&&` or `||`, is always true or always false.

use sm_sdk::conditions::{Conditions, Decision, Forcing};
use sm_sdk::operators::FORCE_CONDITION;
use sm_sdk::syntax::{Syntax, ancestors, is_field, named_children, span};
use sm_sdk::{Mutant, Site, Span};

use super::Place;
use crate::syntax::{calls, is_in_block};

pub const CONDITIONS: Conditions = Conditions::new(decision, " || true", " && false");

/// The methods whose callbacks are conditions.
const FILTERS: [&str; 7] = ["filter", "find", "findIndex", "findLast", "findLastIndex", "some", "every"];

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |Forcing { span, mutant, differs_when, .. }| {
        let probe = differs_when.and_then(|value| code_run_when(place.syntax, value));
        let site = place.site_at(FORCE_CONDITION, "condition", span, Mutant { probe, ..mutant });
        Site { probe: (place.syntax.start_byte()..place.syntax.start_byte() + 1).into(), ..site }
    };
    let is_noise = |Span { start, end }| {
        let part = place.syntax.named_descendant_for_byte_range(start, end);
        part.is_some_and(|part| place.noise().covers(part))
    };
    let forcings = CONDITIONS.forcings(place.syntax, place.text).into_iter();
    let is_short_cut =
        |forcing: &Forcing| forcing.only_drops_a_short_cut(place.syntax, place.operators, place.text);
    forcings.filter(|forcing| !is_noise(forcing.span) && !is_short_cut(forcing)).map(site).collect()
}

fn decision(syntax: Syntax<'_>, text: &str) -> Option<Decision> {
    let parent = syntax.parent().filter(|_| syntax.is_named())?;
    let is_filter = |call: Syntax<'_>| {
        call.kind() == "call_expression"
            && calls::name(call, text).rsplit_once('.').is_some_and(|(_, name)| FILTERS.contains(&name))
    };
    match parent.kind() {
        _ if matches!(syntax.kind(), "statement_block" | "empty_statement") => None,
        "if_statement" | "ternary_expression" if is_field(syntax, "condition") => Some(Decision::Branch),
        "while_statement" | "do_statement" | "for_statement" if is_field(syntax, "condition") => {
            Some(Decision::Loop)
        }
        "arrow_function" if is_field(syntax, "body") && ancestors(parent).nth(1).is_some_and(is_filter) => {
            Some(Decision::Branch)
        }
        _ => None,
    }
}

/// Code that Istanbul is sure to count when `condition` has this `value`.
fn code_run_when(condition: Syntax<'_>, value: bool) -> Option<Span> {
    let branch = condition.parent().filter(|branch| branch.kind() == "if_statement")?;
    let statements = match branch.child_by_field_name(if value { "consequence" } else { "alternative" }) {
        Some(clause) if clause.kind() == "else_clause" => named_children(clause),
        Some(taken) => vec![taken],
        None if is_in_block(branch) => named_children(branch.parent()?)
            .into_iter()
            .skip_while(|other| *other != branch)
            .skip(1)
            .collect(),
        None => return None,
    };
    let statements = match statements[..] {
        [block] if block.kind() == "statement_block" => named_children(block),
        _ => statements,
    };
    // A declaration may have no counter, so the span goes on to the first statement that has one.
    let counted = statements.iter().find(|statement| {
        statement.kind().ends_with("_statement") && statement.kind() != "empty_statement"
    })?;
    Some(Span { start: statements[0].start_byte(), ..span(*counted) })
}
