//! Conditions, operators, calls and constants.

use sm_sdk::conditions::{Conditions, Decision, boundaries};
use sm_sdk::operators::{
    CHANGE_STRING, FORCE_CONDITION, NUDGE_CONSTANT, NUDGE_VALUE, SHIFT_BOUNDARY, SWAP_OPERATOR, UNWRAP_CALL,
};
use sm_sdk::syntax::{Chain, Syntax, bracket, is_field, plus_one, span};
use sm_sdk::{Edit, Mutant, Site};

use super::{Place, errors, has_word, results};

const CONDITIONS: Conditions = Conditions::new(decision, " || true", " && false");

/// Calls that only change a value's type or its owner, or whose result is so unlike their input that nothing would build.
const NOT_UNWRAPPED: &str = "clone cloned copied to_owned to_string to_vec to_path_buf into from from_iter into_iter iter \
    iter_mut into_owned as_ref as_mut as_str as_bytes as_slice as_deref borrow borrow_mut deref by_ref new collect len \
    is_empty is_some is_none is_ok is_err is_some_and contains contains_key starts_with ends_with any all unwrap expect \
    unwrap_or unwrap_or_else unwrap_or_default ok ok_or ok_or_else lock enumerate chars bytes lines display peekable fuse";

fn decision(syntax: Syntax<'_>, _: &str) -> Option<Decision> {
    if !syntax.is_named() || matches!(syntax.kind(), "let_condition" | "let_chain" | "boolean_literal") {
        return None;
    }
    let mut outer =
        syntax.parent().filter(|outer| outer.kind() == "let_chain" || is_field(syntax, "condition"))?;
    if outer.kind() == "let_chain" {
        outer = outer.parent()?;
    }
    Some(if outer.kind() == "while_expression" { Decision::Loop } else { Decision::Branch })
}

pub fn at(place: Place<'_>) -> Vec<Site> {
    let mut sites = Vec::new();
    for mut forcing in CONDITIONS.forcings(place.syntax, place.text) {
        if place.parent().kind() == "let_chain" {
            let [open, close] = bracket(span(place.syntax));
            forcing.mutant.edits = [vec![open], forcing.mutant.edits, vec![close]].concat();
        }
        let site = place.site(FORCE_CONDITION, "condition", place.rewritten(forcing.mutant));
        sites.push(Site { span: forcing.span, ..site });
    }
    let is_forced = place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(place.syntax, place.text);
    match place.kind() {
        "binary_expression" => {
            sites.extend(swapped(place).filter(|_| !is_forced));
            for (span, mutant) in boundaries(place.syntax, place.text) {
                sites.push(Site { span, ..place.site(SHIFT_BOUNDARY, "operator", place.rewritten(mutant)) });
            }
        }
        "call_expression" if !is_forced => sites.extend(unwrapped(place)),
        "integer_literal" | "float_literal" | "boolean_literal" => sites.extend(nudged(place)),
        "string_literal" => sites.extend(changed_key(place)),
        _ => {}
    }
    sites
}

fn swapped(place: Place<'_>) -> Option<Site> {
    const WORDS: [(&str, &str); 2] = [("&&", "and"), ("||", "or")];
    let token = place.field("operator").kind();
    let word = WORDS.iter().find(|pair| pair.0 == token).map(|pair| pair.1);
    let other = place.operators.swap(word.unwrap_or(token))?;
    let other = WORDS.iter().find(|pair| pair.1 == other).map_or(other, |pair| pair.0);
    let tokens = Chain::of(place.syntax, word.is_some())?.tokens;
    let mut edits = Vec::from_iter(tokens.iter().map(|&token| Edit::replace(span(token), other)));
    if word.is_some() && place.parent().kind() == "binary_expression" {
        edits.extend(bracket(span(place.syntax)));
    }
    let site = place.site(SWAP_OPERATOR, "operator", place.rewritten(Mutant::new(edits, &[])));
    Some(Site { span: span(tokens[0]), ..site })
}

fn unwrapped(place: Place<'_>) -> Option<Site> {
    let (name, input) = (place.callee()?, place.receiver().or(place.first_argument())?);
    let is_left = name.starts_with(char::is_uppercase)
        || has_word(NOT_UNWRAPPED, name)
        || place.operators.lists(UNWRAP_CALL, "skip", name)
        || input.kind().ends_with("_literal")
        || input.kind() == "self"
        || place.parent().kind() == "expression_statement"
        || errors::is_in_error_path(place);
    let mutant = place.becomes(input.operand(), &[place.source(), input.source()]);
    (!is_left).then(|| place.site(UNWRAP_CALL, "call", mutant))
}

fn nudged(place: Place<'_>) -> Option<Site> {
    let text = match place.source() {
        "true" => "false".into(),
        "false" => "true".into(),
        number => plus_one(number),
    };
    let mutant = place.becomes(text, &[]);
    if errors::is_in_error_path(place) {
        return Some(Site { counts_outward: true, ..place.site(NUDGE_CONSTANT, "constant", mutant) });
    }
    let call = place.parent().parent();
    let whole = if matches!(call.callee(), Some("Ok" | "Some")) { call } else { place };
    (!results::is_result(whole)).then(|| place.site(NUDGE_VALUE, "constant", mutant))
}

fn changed_key(place: Place<'_>) -> Option<Site> {
    let (outer, word) = (place.parent(), place.source().strip_suffix('"')?);
    let is_key = outer.kind() == "arguments"
        && outer.parent().first_argument()?.syntax == place.syntax
        && place.operators.lists(CHANGE_STRING, "lookups", outer.parent().callee()?);
    let is_word = word.contains(char::is_alphabetic) && !word.contains([' ', '\\', '\n']);
    (is_key && is_word).then(|| place.site(CHANGE_STRING, "string", place.becomes(format!("{word}x\""), &[])))
}
