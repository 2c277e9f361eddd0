//! The operators of rubric 4 that Python and JavaScript share, one in each file, and the nodes of declarations.
//!
//! The two grammars spell calls, keywords, lists and strings alike, but for the names of their kinds.

mod change_status;
mod change_string;
mod drop_entry;
mod drop_filter;
mod drop_link;
mod loosen_pattern;
mod nodes;
mod nudge_limit;
mod shift_lookup;
mod swap_sibling;
mod unwrap_call;

pub use nodes::{Declaration, add_declarations};
pub use unwrap_call::inputs_among;

use crate::operators::{
    CHANGE_STATUS, CHANGE_STRING, DROP_DECORATOR, DROP_EFFECT, DROP_ENTRY, DROP_FILTER, DROP_KEYWORD,
    DROP_LINK, DROP_RAISE, LOOSEN_PATTERN, NUDGE_LIMIT, NUDGE_VALUE, SHIFT_LOOKUP, SWAP_SIBLING,
};
use crate::syntax::{Syntax, children, named_children};
use crate::{Edit, Mutant, Operators, Site, Span};

/// One piece of syntax, with what its adapter knows of it.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub syntax: Syntax<'a>,
    /// The whole module.
    pub text: &'a str,
    pub operators: &'a Operators,
    /// Whether it is in a declaration or a decorator, and not in a function's body.
    pub is_declared: bool,
    /// Gives the dotted name of what a piece of syntax calls or refers to.
    pub name: fn(Syntax<'_>, &str) -> String,
    /// Says whether an expression is a condition that is forced both ways.
    pub is_forced: fn(Syntax<'_>, &str) -> bool,
}

/// The part that an operator breaks, and how.
type Break = (Span, Mutant);
type Finder = fn(Spot<'_>) -> Vec<Break>;

/// Each with the kind of its sites.
const ALL: [(&str, &str, Finder); 9] = [
    (CHANGE_STATUS, "status", change_status::breaks),
    (CHANGE_STRING, "string", change_string::breaks),
    (DROP_ENTRY, "entry", drop_entry::breaks),
    (DROP_FILTER, "filter", drop_filter::breaks),
    (DROP_LINK, "rule", drop_link::breaks),
    (LOOSEN_PATTERN, "pattern", loosen_pattern::breaks),
    (NUDGE_LIMIT, "limit", nudge_limit::breaks),
    (SHIFT_LOOKUP, "lookup", shift_lookup::breaks),
    (SWAP_SIBLING, "call", swap_sibling::breaks),
];

/// The older operators that serve in a declaration too.
const IN_DECLARATIONS: [&str; 3] = [DROP_DECORATOR, DROP_KEYWORD, NUDGE_VALUE];

impl<'a> Spot<'a> {
    /// Whether the rubric asks for `operator`, and that serves here.
    pub fn wants(self, operator: &str) -> bool {
        self.operators.has(operator) && (!self.is_declared || IN_DECLARATIONS.contains(&operator))
    }

    /// Adds the shared operators' sites to the adapter's `own`, and takes out those that they replace.
    /// `site` makes one of an operator, a kind, a part and a mutant.
    pub fn with_shared(
        self,
        mut own: Vec<Site>,
        site: impl Fn(&str, &str, Span, Mutant) -> Site,
    ) -> Vec<Site> {
        for (operator, kind, breaks) in ALL.into_iter().filter(|(operator, ..)| self.operators.has(operator))
        {
            for (part, mutant) in breaks(self) {
                own.retain(|old| old.span != part || ![NUDGE_VALUE, DROP_KEYWORD].contains(&&*old.operator));
                own.push(site(operator, kind, part, mutant));
            }
        }
        for refusal in
            own.iter_mut().filter(|own| own.operator == DROP_EFFECT && change_status::is_refusal(self))
        {
            (refusal.operator, refusal.kind) = (DROP_RAISE.into(), "raise".into());
        }
        own
    }

    fn at(self, syntax: Syntax<'a>) -> Self {
        Self { syntax, ..self }
    }

    fn source(self) -> &'a str {
        &self.text[self.syntax.byte_range()]
    }

    fn dotted_name(self) -> String {
        (self.name)(self.syntax, self.text)
    }

    fn is_call(self) -> bool {
        matches!(self.syntax.kind(), "call" | "call_expression" | "new_expression")
    }

    /// If this is a keyword, an entry with a key, or what else gives a value a name, that name.
    fn key(self) -> Option<&'a str> {
        let key = match self.syntax.kind() {
            "pair" => self.syntax.child_by_field_name("key"),
            "assignment" => self.syntax.child_by_field_name("left"),
            "shorthand_property_identifier" => Some(self.syntax),
            "keyword_argument" | "variable_declarator" | "jsx_attribute" => self.syntax.named_child(0),
            "field_definition" => self.syntax.child_by_field_name("property"),
            "public_field_definition" => self.syntax.child_by_field_name("name"),
            _ => None,
        };
        key.map(|key| self.at(key).source().trim_matches(['"', '\'']))
    }

    /// The name that this value is given, in lower case.
    fn label(self) -> Option<String> {
        let value =
            self.syntax.parent().filter(|parent| parent.kind() == "jsx_expression").unwrap_or(self.syntax);
        let holder = value.parent().filter(|holder| named_children(*holder).last() == Some(&value))?;
        self.at(holder).key().map(str::to_lowercase)
    }

    /// The name of the call that this is an argument of, and its place among the arguments.
    fn argument_of(self) -> Option<(String, usize)> {
        let list =
            self.syntax.parent().filter(|list| matches!(list.kind(), "argument_list" | "arguments"))?;
        let place = named_children(list).iter().position(|other| *other == self.syntax)?;
        Some(self.at(list.parent()?)).filter(|call| call.is_call()).map(|call| (call.dotted_name(), place))
    }

    /// If this is a string with nothing worked out in it, what stands between its quotes.
    fn content(self) -> Option<Span> {
        let is_plain = self.syntax.kind() == "string"
            && named_children(self.syntax).iter().all(|part| part.kind() != "interpolation");
        let quotes = is_plain.then(|| children(self.syntax))?;
        Some((quotes.first()?.end_byte()..quotes.last()?.start_byte()).into())
    }

    /// Takes this out of the list that it is in.
    fn dropped(self) -> Break {
        (self.syntax.byte_range().into(), Mutant::new(without(self.syntax), &[]))
    }

    /// Puts `new` in the place of this.
    fn replaced(self, new: String) -> Break {
        let part = self.syntax.byte_range().into();
        (part, Mutant::new(vec![Edit::replace(part, &new)], &[self.source(), &new]))
    }
}

/// The edits that take `entry`, and its comma, out of the list that it is in.
pub fn without(entry: Syntax<'_>) -> Vec<Edit> {
    let all = entry.parent().map(children).unwrap_or_default();
    let comma = all.iter().skip_while(|other| **other != entry).nth(1).filter(|next| next.kind() == ",");
    let mut edits = vec![Edit::replace(entry.start_byte()..comma.unwrap_or(&entry).end_byte(), "")];
    // What is left of a pair in Python must still be a tuple.
    if let [_, first, _, second, _] = all[..]
        && first == entry
        && entry.parent().is_some_and(|list| list.kind() == "tuple")
    {
        edits.push(Edit::insert(second.end_byte(), ","));
    }
    edits
}
