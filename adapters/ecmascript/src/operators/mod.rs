//! The operators, one in each file. `docs/architecture.md` says how to add one.

mod change_result;
mod delay;
mod drop_attribute;
mod drop_await;
mod drop_decorator;
mod drop_effect;
mod drop_emit;
mod drop_fallback;
mod drop_jump;
mod drop_keyword;
mod drop_optional;
mod drop_raise;
mod empty_dependencies;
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
mod unwrap_element;

use sm_sdk::declared::{self, Spot};
use sm_sdk::operators::DECLARATIONS;
use sm_sdk::syntax::{Syntax, ancestors, span};
use sm_sdk::{Edit, Module, Mutant, Operators, Site, Span, operators};

use crate::syntax::nodes::{Place, SiteFinder};
use crate::syntax::noise::Noise;
use crate::syntax::{calls, declarations, holds_no_sites, is_in_block};

/// Each gives the sites of one operator at one place, and not those under it.
const ALL: [(&str, SiteFinder); 26] = [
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
    (operators::DROP_FALLBACK, drop_fallback::sites),
    (operators::DROP_JUMP, drop_jump::sites),
    (operators::DROP_KEYWORD, drop_keyword::sites),
    (operators::DROP_OPTIONAL, drop_optional::sites),
    (operators::DROP_RAISE, drop_raise::sites),
    (operators::FORCE_CONDITION, force_condition::sites),
    (operators::MUTE_EMIT, mute_emit::sites),
    (operators::NUDGE_VALUE, nudge_value::sites),
    (operators::RAISE_AGAIN, raise_again::sites),
    (operators::SHIFT_BOUNDARY, shift_boundary::sites),
    (operators::SWAP_ERROR, swap_error::sites),
    (operators::UNWRAP_CALL, unwrap_call::sites),
    (operators::DROP_ATTRIBUTE, drop_attribute::sites),
    (operators::EMPTY_DEPENDENCIES, empty_dependencies::sites),
    (operators::UNWRAP_ELEMENT, unwrap_element::sites),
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
    let sites_at = |syntax: Syntax<'_>, _: Syntax<'_>, function: Option<Span>| {
        let is_in_decorator = syntax.parent().is_some_and(|outer| outer.kind() == "decorator");
        let place = Place { syntax, text, operators, node: 0, is_in_callback: false, is_declared: true };
        let sites = (!holds_no_sites(syntax, text) && (is_in_decorator || !noise.covers(syntax)))
            .then(|| sites(&place))?;
        Some(sites.into_iter().map(|site| Site { probe: function.unwrap_or(site.probe), ..site }).collect())
    };
    declared::add_declarations(
        module,
        spot(root, text, operators, true),
        declarations::find(root, text),
        sites_at,
    );
}

/// What the operators share.
impl<'a> Place<'a> {
    /// Coverage is asked about a statement's first byte, so that the functions inside it do not answer.
    fn statement_site(&self, operator: &str, kind: &str, mutants: Vec<Vec<Edit>>) -> Site {
        let start = self.syntax.start_byte();
        let probe = Span { start, end: start + 1 };
        Site { probe, ..Site::new(self.node, operator, kind, span(self.syntax), mutants) }
    }

    /// A site that is `part` of what is at this place.
    fn site_at(&self, operator: &str, kind: &str, part: Span, mut mutant: Mutant) -> Site {
        if let Some(first) = mutant.edits.iter_mut().min_by_key(|edit| edit.span) {
            self.keep_apart(first);
        }
        Site {
            probe: (part.start..part.start + 1).into(),
            ..Site::of(self.node, operator, kind, part, mutant)
        }
    }

    /// A line that starts with a bracket continues the one before, unless that ends in a semicolon.
    fn keep_apart(&self, edit: &mut Edit) {
        let outward = std::iter::once(self.syntax).chain(ancestors(self.syntax));
        let statement = outward
            .take_while(|outer| outer.start_byte() == edit.span.start)
            .find(|outer| outer.kind() == "expression_statement");
        let follows_an_open_line = |statement: Syntax<'_>| {
            let mut earlier =
                std::iter::successors(statement.prev_named_sibling(), Syntax::prev_named_sibling);
            is_in_block(statement)
                && earlier
                    .find(|earlier| !earlier.is_extra())
                    .is_some_and(|earlier| !self.source(earlier).ends_with(';'))
        };
        let start = edit.text.chars().chain(self.text[edit.span.end..].chars()).next();
        if matches!(start, Some('(' | '[' | '`')) && statement.is_some_and(follows_an_open_line) {
            edit.text.insert(0, ';');
        }
    }

    fn source(&self, syntax: Syntax<'_>) -> &'a str {
        &self.text[syntax.byte_range()]
    }

    fn noise(&self) -> Noise<'a> {
        Noise { text: self.text, operators: self.operators }
    }

    fn throw_site(&self, operator: &str, mutants: Vec<Vec<Edit>>) -> Site {
        Site { counts_outward: true, ..self.statement_site(operator, "raise", mutants) }
    }

    /// A handler has run when its `body` has.
    fn handler_site(&self, operator: &str, body: Syntax<'_>, mutants: Vec<Vec<Edit>>) -> Site {
        let header = (self.syntax.start_byte()..body.start_byte()).into();
        Site {
            counts_outward: true,
            probe: span(body),
            ..Site::new(self.node, operator, "except", header, mutants)
        }
    }

    /// `None` unless this is a `catch` clause.
    fn handler_body(&self) -> Option<Syntax<'a>> {
        self.syntax.child_by_field_name("body").filter(|_| self.syntax.kind() == "catch_clause")
    }
}
