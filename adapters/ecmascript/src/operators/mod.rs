//! The operators, one in each file. To add one, write its `sites` function and list it in [`ALL`].

mod drop_emit;
mod empty_handler;
mod nudge_constant;
mod return_nothing;
mod swap_operator;
mod swap_raised_type;

use sm_sdk::syntax::{Syntax, span};
use sm_sdk::{Edit, Operators, Site, Span};

/// Each gives the sites that it finds at one place, and not those under it.
const ALL: [fn(&Place<'_>) -> Vec<Site>; 6] = [
    return_nothing::sites,
    swap_operator::sites,
    swap_raised_type::sites,
    nudge_constant::sites,
    empty_handler::sites,
    drop_emit::sites,
];

/// One piece of syntax inside a node.
pub struct Place<'a> {
    pub syntax: Syntax<'a>,
    /// The whole module.
    pub text: &'a str,
    /// The rubric's tables.
    pub operators: &'a Operators,
    /// The index of the node.
    pub node: usize,
    /// Whether it is inside an anonymous function, whose returns are not the node's.
    pub is_in_callback: bool,
}

impl<'a> Place<'a> {
    pub fn sites(&self) -> Vec<Site> {
        ALL.iter().flat_map(|sites| sites(self)).collect()
    }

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
