//! The operators, one in each file. `docs/architecture.md` says how to add one.

mod change_result;
mod delay;
mod drop_await;
mod drop_decorator;
mod drop_effect;
mod drop_emit;
mod drop_jump;
mod drop_keyword;
mod drop_raise;
mod empty_handler;
mod force_condition;
mod mute_emit;
mod nudge_constant;
mod nudge_value;
mod raise_again;
mod return_nothing;
mod shift_boundary;
mod swap_error;
mod swap_operator;
mod swap_raised_type;
mod unwrap_call;

use sm_sdk::declared::{self, Spot};
use sm_sdk::operators::DECLARATIONS;
use sm_sdk::syntax::{Syntax, children, span};
use sm_sdk::{Edit, Module, Mutant, Operators, Site, Span, operators};
pub use swap_raised_type::raised_type;

use crate::syntax::nodes::{Place, SiteFinder, block_span};
use crate::syntax::noise::Noise;
use crate::syntax::{calls, declarations};

/// Each gives the sites of one operator at one place, and not those under it.
const ALL: [(&str, SiteFinder); 21] = [
    (operators::RETURN_NOTHING, return_nothing::sites),
    (operators::SWAP_OPERATOR, swap_operator::sites),
    (operators::SWAP_RAISED_TYPE, swap_raised_type::sites),
    (operators::NUDGE_CONSTANT, nudge_constant::sites),
    (operators::EMPTY_HANDLER, empty_handler::sites),
    (operators::DROP_EMIT, drop_emit::sites),
    // Mutants are numbered in this order, so those of released rubrics stay first.
    (operators::CHANGE_RESULT, change_result::sites),
    (operators::DELAY, delay::sites),
    (operators::DROP_AWAIT, drop_await::sites),
    (operators::DROP_DECORATOR, drop_decorator::sites),
    (operators::DROP_EFFECT, drop_effect::sites),
    (operators::DROP_JUMP, drop_jump::sites),
    (operators::DROP_KEYWORD, drop_keyword::sites),
    (operators::DROP_RAISE, drop_raise::sites),
    (operators::FORCE_CONDITION, force_condition::sites),
    (operators::MUTE_EMIT, mute_emit::sites),
    (operators::NUDGE_VALUE, nudge_value::sites),
    (operators::RAISE_AGAIN, raise_again::sites),
    (operators::SHIFT_BOUNDARY, shift_boundary::sites),
    (operators::SWAP_ERROR, swap_error::sites),
    (operators::UNWRAP_CALL, unwrap_call::sites),
];

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let spot = spot(place.syntax, place.text, place.operators, place.is_declared);
    let own = ALL.iter().filter(|(operator, _)| spot.wants(operator)).flat_map(|(_, sites)| sites(place));
    spot.with_shared(own.collect(), |operator, kind, part, mutant| {
        place.site_at(operator, kind, part, mutant)
    })
}

fn spot<'a>(syntax: Syntax<'a>, text: &'a str, operators: &'a Operators, is_declared: bool) -> Spot<'a> {
    let is_forced = |syntax: Syntax<'_>, text: &str| force_condition::CONDITIONS.is_forced(syntax, text);
    Spot { syntax, text, operators, is_declared, name: calls::name, is_forced }
}

/// Adds the sites outside the bodies of functions, if the rubric asks for those.
pub fn add_declarations(module: &mut Module, root: Syntax<'_>, text: &str, operators: &Operators) {
    if !operators.has(DECLARATIONS) {
        return;
    }
    let noise = Noise { text, operators };
    let sites_at = |syntax: Syntax<'_>, part: Syntax<'_>, function: Option<Span>| {
        let may_hold_logic =
            syntax.kind() == "type" || syntax.parent().is_some_and(|outer| outer.kind() == "decorator");
        let (statement, body) = (span(part), span(part));
        let mut sites = (may_hold_logic || !noise.covers(syntax)).then(|| {
            sites(&Place { syntax, text, operators, node: 0, statement, body, is_declared: true })
        })?;
        // As for a decorator, the site counts as run only when its function has.
        for (site, body) in sites.iter_mut().filter_map(|site| Some((site, function?))) {
            site.probe = body;
            site.mutants.iter_mut().for_each(|mutant| mutant.probe = Some(statement));
        }
        Some(sites)
    };
    declared::add_declarations(
        module,
        spot(root, text, operators, true),
        declarations::find(root, noise),
        sites_at,
    );
}

/// What the operators share.
impl Place<'_> {
    /// A site that is the whole statement.
    fn site(&self, operator: &str, kind: &str, mutants: Vec<Vec<Edit>>) -> Site {
        Site::new(self.node, operator, kind, self.statement, mutants)
    }

    /// A site that is `part` of the statement.
    fn site_at(&self, operator: &str, kind: &str, part: Span, mutant: Mutant) -> Site {
        Site { probe: self.statement, ..Site::of(self.node, operator, kind, part, mutant) }
    }

    /// A site in a function's header. That runs early and once, so the site counts as run only when the body has.
    fn header_site(&self, operator: &str, kind: &str, part: Span, mutant: Mutant) -> Site {
        let mutant = Mutant { probe: Some(self.statement), ..mutant };
        Site { probe: self.body, ..self.site_at(operator, kind, part, mutant) }
    }

    fn source(&self, syntax: Syntax<'_>) -> &str {
        &self.text[syntax.byte_range()]
    }

    fn noise(&self) -> Noise<'_> {
        Noise { text: self.text, operators: self.operators }
    }

    fn raise_site(&self, operator: &str, mutants: Vec<Vec<Edit>>) -> Site {
        Site { counts_outward: true, ..self.site(operator, "raise", mutants) }
    }

    /// A handler has run when its `body` has.
    fn handler_site(&self, operator: &str, body: Span, mutants: Vec<Vec<Edit>>) -> Site {
        Site { counts_outward: true, probe: body, ..self.site(operator, "except", mutants) }
    }

    /// `None` unless this is an `except` clause.
    fn handler_body(&self) -> Option<Span> {
        let is_handler = matches!(self.syntax.kind(), "except_clause" | "except_group_clause");
        is_handler.then(|| children(self.syntax).pop().and_then(block_span))?
    }

    /// Keeps the new word from running into the keyword before it, as in `return(x)`.
    fn replace_word(&self, syntax: Syntax<'_>, word: &str) -> Edit {
        let is_joined = self.text[..syntax.start_byte()].ends_with(char::is_alphabetic);
        Edit::replace(span(syntax), if is_joined { format!(" {word}") } else { word.to_owned() })
    }
}
