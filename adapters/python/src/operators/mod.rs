//! The operators, one in each file. `docs/architecture.md` says how to add one.

mod drop_emit;
mod empty_handler;
mod nudge_constant;
mod return_nothing;
mod swap_operator;
mod swap_raised_type;

use sm_sdk::syntax::{Syntax, children, span};
use sm_sdk::{Edit, Site, Span};
pub use swap_raised_type::raised_type;

use crate::syntax::nodes::{Place, block_span};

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
impl Place<'_> {
    /// A site that is the whole statement.
    fn site(&self, operator: &str, kind: &str, mutants: Vec<Vec<Edit>>) -> Site {
        Site::new(self.node, operator, kind, self.statement, mutants)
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
