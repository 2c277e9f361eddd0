//! Error paths: `Err`, `panic!`, `?`, `unwrap_or` and the branches that match an `Err`.

use sm_sdk::operators::{DROP_RAISE, EMPTY_HANDLER, RAISE_AGAIN, SWAP_ERROR, SWAP_RAISED_TYPE};
use sm_sdk::syntax::{descendants, is_field, named_children};
use sm_sdk::{Mutant, Site};

use super::Place;

const MESSAGE: &str = "\"another error\"";

pub fn is_raise(place: Place<'_>) -> bool {
    match place.callee() {
        Some("Err") => true,
        Some("panic" | "bail" | "unreachable" | "unimplemented" | "todo") => {
            place.kind() == "macro_invocation"
        }
        _ => false,
    }
}

/// Whether it is a part of an error, of a fallback, or of a branch that handles an error.
pub fn is_in_error_path(place: Place<'_>) -> bool {
    let is_argument_of = |inner: Place<'_>| {
        inner.kind() == "arguments" && (is_raise(inner.parent()) || is_fallback(inner.parent()))
    };
    place.outward().any(|inner| is_argument_of(inner) || is_handler(inner))
}

fn is_fallback(place: Place<'_>) -> bool {
    place.receiver().is_some() && place.callee().is_some_and(|name| name.starts_with("unwrap_or"))
}

fn is_handler(place: Place<'_>) -> bool {
    let outer = place.parent();
    match outer.kind() {
        "match_arm" => is_field(place.syntax, "value") && outer.field("pattern").source().starts_with("Err("),
        "if_expression" => {
            is_field(place.syntax, "consequence") && outer.field("condition").source().starts_with("let Err(")
        }
        _ => false,
    }
}

pub fn at(place: Place<'_>) -> Vec<Site> {
    let site = |operator, kind, mutants: Vec<Mutant>| Site {
        mutants,
        counts_outward: true,
        ..place.site(operator, kind, Mutant::default())
    };
    let one = |operator, kind, text: String| site(operator, kind, vec![place.becomes(text, &[])]);
    let mut sites = Vec::new();
    if let Some(name @ ("Err" | "panic" | "bail")) = place.callee().filter(|_| is_raise(place)) {
        let others = if name == "Err" {
            other_errors(place)
        } else {
            vec![format!("{}!({MESSAGE})", place.path().unwrap_or(name))]
        };
        sites.push(site(
            SWAP_ERROR,
            "raise",
            others.into_iter().map(|text| place.becomes(text, &[])).collect(),
        ));
        let unexpected = if name == "panic" { "std::process::abort()" } else { "panic!()" };
        sites.push(one(SWAP_RAISED_TYPE, "raise", unexpected.into()));
        let leaving =
            Some(place.parent()).filter(|outer| outer.kind() == "return_expression").unwrap_or(place);
        let dropped = leaving.guarded_statement().map(|statement| statement.becomes("", &[]));
        sites.extend(dropped.map(|mutant| site(DROP_RAISE, "raise", vec![mutant])));
    }
    // No test can make writing to a string fail.
    let declared = place.at(place.function).field("return_type").source();
    let gives_errors = declared.contains("Result") && !declared.ends_with("fmt::Result");
    if let Some(tried) =
        place.syntax.named_child(0).filter(|_| place.kind() == "try_expression" && gives_errors)
    {
        let tried = place.at(tried).source();
        sites.push(one(SWAP_RAISED_TYPE, "raise", format!("{tried}.unwrap()")));
        sites.push(match place.parent().kind() {
            "expression_statement" => {
                site(DROP_RAISE, "raise", vec![place.parent().becomes(format!("let _ = {tried};"), &[])])
            }
            _ => one(SWAP_ERROR, "raise", format!("{tried}.unwrap()")),
        });
    }
    if let Some(receiver) = place.receiver().filter(|_| is_fallback(place)) {
        let operator = if place.operators.has(RAISE_AGAIN) { RAISE_AGAIN } else { EMPTY_HANDLER };
        sites.push(one(operator, "except", format!("{}.unwrap()", receiver.source())));
    }
    if is_handler(place) && place.kind() == "block" && !named_children(place.syntax).is_empty() {
        let leaves = descendants(place.syntax, |_| true)
            .into_iter()
            .any(|part| is_raise(place.at(part)) || matches!(part.kind(), "return" | "break" | "continue"));
        sites.extend((!leaves).then(|| one(EMPTY_HANDLER, "except", "{}".into())));
    }
    sites
}

/// Which of these the error's type allows is left to the compiler.
fn other_errors(place: Place<'_>) -> Vec<String> {
    let family = |error: Place<'_>| {
        Some(error.first_argument()?.field("function").source().rsplit_once("::")?.0.to_owned())
    };
    let top = sm_sdk::syntax::ancestors(place.syntax).last().unwrap_or(place.syntax);
    let is_sibling = |other: &Place<'_>| {
        other.callee() == Some("Err")
            && other.first_argument().is_some_and(|error| error.kind() == "scoped_identifier")
            && family(*other) == family(place)
            && other.source() != place.source()
    };
    let sibling = descendants(top, |_| true).into_iter().map(|other| place.at(other)).find(is_sibling);
    match sibling {
        Some(other) => vec![other.source().to_owned()],
        None => {
            vec![format!("Err({MESSAGE}.into())"), format!("Err(std::io::Error::other({MESSAGE}).into())")]
        }
    }
}
