//! A condition, or an operand of `and` or `or`, is always true or always false.

use sm_sdk::conditions::{Conditions, Decision, Forcing};
use sm_sdk::operators::FORCE_CONDITION;
use sm_sdk::syntax::{Syntax, is_field, named_children};
use sm_sdk::{Mutant, Site, Span};

use super::Place;

pub const CONDITIONS: Conditions = Conditions::new(decision, " or True", " and False");

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |Forcing { span, mutant, differs_when, .. }| {
        let probe = differs_when.and_then(|value| code_run_when(place.syntax, value));
        place.site_at(FORCE_CONDITION, "condition", span, Mutant { probe, ..mutant })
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

fn decision(syntax: Syntax<'_>, _text: &str) -> Option<Decision> {
    let parent = syntax.parent().filter(|_| syntax.is_named())?;
    match parent.kind() {
        "if_statement" | "elif_clause" if is_field(syntax, "condition") => Some(Decision::Branch),
        "while_statement" if is_field(syntax, "condition") => Some(Decision::Loop),
        "conditional_expression" if named_children(parent).get(1) == Some(&syntax) => Some(Decision::Branch),
        "if_clause" => Some(Decision::Branch),
        _ => None,
    }
}

/// Code that is sure to run when `condition` has this `value`.
fn code_run_when(condition: Syntax<'_>, value: bool) -> Option<Span> {
    let branch = condition.parent()?;
    if value {
        return branch
            .child_by_field_name("consequence")
            .or(branch.child_by_field_name("body"))
            .map(sm_sdk::syntax::span);
    }
    let whole = match branch.kind() {
        "if_statement" => branch,
        "elif_clause" => branch.parent()?,
        _ => return None,
    };
    let later = |holder: Syntax<'_>, end: usize| -> Option<Span> {
        let all = named_children(holder);
        Some(
            (all.iter().find(|other| other.start_byte() >= end)?.start_byte()..all.last()?.end_byte()).into(),
        )
    };
    later(whole, branch.child_by_field_name("consequence")?.end_byte())
        .or(later(whole.parent()?, whole.end_byte()))
}
