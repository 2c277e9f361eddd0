//! The operators, one in each file. `docs/architecture.md` says how to add one.

mod drop_emit;
mod empty_handler;
mod nudge_constant;
mod return_nothing;
mod swap_operator;
mod swap_raised_type;

use sm_sdk::syntax::{Syntax, span};
use sm_sdk::{Edit, Site, Span};

use crate::syntax::nodes::Place;

/// Each gives the sites that it finds at one place, and not those under it.
const ALL: [fn(&Place<'_>) -> Vec<Site>; 6] = [
    return_nothing::sites,
    swap_operator::sites,
    swap_raised_type::sites,
    nudge_constant::sites,
    empty_handler::sites,
    drop_emit::sites,
];

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    ALL.iter().flat_map(|sites| sites(place)).collect()
}

/// What the operators share.
impl<'a> Place<'a> {
    /// Coverage is asked about a statement's first byte, so that the functions inside it do not answer.
    fn statement_site(&self, operator: &str, kind: &str, mutants: Vec<Vec<Edit>>) -> Site {
        let start = self.syntax.start_byte();
        let probe = Span { start, end: start + 1 };
        Site { probe, ..Site::new(self.node, operator, kind, span(self.syntax), mutants) }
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
