//! What makes a mutant of one commit the same as one of another.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sm_rubric::Fate;
use sm_sdk::Span;

use crate::{Module, Mutant, MutantId, Node, Site, Survey};

pub const KEYS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Killed,
    /// It survived, or no test runs its site.
    Gap,
    Ignored,
    /// It was tried, and could not be judged.
    Unknown,
    Untried,
}

impl Standing {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Gap | Self::Unknown)
    }
}

/// One mutant, or a site that has none.
pub struct Item<'a> {
    pub module: &'a Module,
    site: usize,
    mutant: usize,
    pub standing: Standing,
    /// Two items are alike if they share a key. The first means most. In a function that has not changed, it is the only one.
    pub keys: [Option<u64>; KEYS],
}

impl<'a> Item<'a> {
    pub fn site(&self) -> &'a Site {
        &self.module.sites[self.site]
    }

    pub fn mutant(&self) -> Option<&'a Mutant> {
        self.site().mutants.get(self.mutant)
    }

    /// Whether it is in code that has not changed, and takes a name from elsewhere in the module, which may be new.
    pub fn borrows_for_old_code(&self) -> bool {
        self.keys[1].is_none()
            && self.module.nodes[self.site().node].syntax.span.contains(self.site().span)
            && self.mutant().is_some_and(|mutant| mutant.operator == sm_sdk::operators::SWAP_SIBLING)
    }

    pub fn id(&self) -> Option<MutantId> {
        self.mutant().map(|_| (self.module.path.clone(), self.site, self.mutant))
    }
}

/// Tells whether a node is in `other` too, under the same id, and with the same text.
pub fn is_unchanged_in(other: &Survey) -> impl Fn(&Module, &Node) -> bool + use<> {
    let name =
        |module: &Module, node: &Node| (module.id(node), module.text[node.syntax.span.range()].to_owned());
    let all: BTreeSet<_> =
        other.modules.iter().flat_map(|module| module.nodes.iter().map(|node| name(module, node))).collect();
    move |module, node| all.contains(&name(module, node))
}

/// The items of `survey`, to be held against those of `other`.
pub fn items<'a>(survey: &'a Survey, other: &Survey) -> Vec<Item<'a>> {
    let (is_unchanged, hasher, mut items) =
        (is_unchanged_in(other), BuildHasherDefault::<DefaultHasher>::new(), Vec::new());
    for module in &survey.modules {
        let of_node = |node: &Node| {
            let sites = node.sites.iter().map(|&site| &module.sites[site]).filter(|site| !site.is_delay);
            let shape = Vec::from_iter(sites.map(|site| (&site.kind, wording(module, site, true))));
            (is_unchanged(module, node), hasher.hash_one(shape))
        };
        let nodes = Vec::from_iter(module.nodes.iter().map(of_node));
        for (index, site) in module.sites.iter().enumerate().filter(|(_, site)| !site.is_delay) {
            let (node, (is_unchanged, shape)) = (&module.nodes[site.node], nodes[site.node]);
            let [exact, rough] = [false, true].map(|hides_names| wording(module, site, hides_names));
            for mutant in 0..site.mutants.len().max(1) {
                let kind = (
                    &site.level,
                    &site.kind,
                    site.mutants.get(mutant).map(|mutant| &mutant.operator),
                    mutant,
                );
                // In a function that has not changed, copies of one statement are told apart by their places.
                let kind = (kind, is_unchanged.then(|| module.place_of(site)));
                let (id, shape) = (module.id(node), shape.to_string());
                let likenesses = [
                    (&*id, &exact),
                    (&id, &rough),
                    (&node.name, &exact),
                    (&shape, &rough),
                    (&node.name, &rough),
                    ("", &exact),
                ];
                let keys = std::array::from_fn(|closeness| {
                    (closeness == 0 || !is_unchanged)
                        .then(|| hasher.hash_one((closeness, likenesses[closeness], kind)))
                });
                let standing = standing(site, site.mutants.get(mutant));
                items.push(Item { module, site: index, mutant, standing, keys });
            }
        }
    }
    items
}

fn standing(site: &Site, mutant: Option<&Mutant>) -> Standing {
    match mutant.map(|mutant| (mutant.fate(), &mutant.outcome)) {
        _ if site.ignored.is_some() => Standing::Ignored,
        _ if !site.ran => Standing::Gap,
        None if site.vacuous => Standing::Gap,
        Some((Fate::Killed | Fate::Rejected, _)) => Standing::Killed,
        Some((Fate::Survived, _)) => Standing::Gap,
        Some((_, None)) => Standing::Untried,
        _ => Standing::Unknown,
    }
}

/// A site's code, between what stands before and after it in its statement.
fn wording(module: &Module, site: &Site, hides_names: bool) -> [String; 3] {
    let around = context(module, site);
    [(around.start..site.span.start).into(), site.span, (site.span.end..around.end).into()]
        .map(|span| words(module, span, hides_names))
}

/// The statement around a site. The probe of some sites lies elsewhere, or is a whole body.
fn context(module: &Module, site: &Site) -> Span {
    let body = module.nodes[site.node].syntax.body;
    if site.probe.contains(site.span) && !(site.probe.contains(body) && site.probe != body) {
        site.probe
    } else {
        site.span
    }
}

/// The code in `span`, without its comments and all that a formatter may change.
fn words(module: &Module, span: Span, hides_names: bool) -> String {
    let comments =
        module.comments[module.comments.partition_point(|comment| comment.end <= span.start)..].iter();
    let (mut code, mut done) = (String::new(), span.start);
    for comment in
        comments.take_while(|comment| comment.end <= span.end).filter(|comment| comment.start >= span.start)
    {
        code += &module.text[done..comment.start];
        done = comment.end;
    }
    code += &module.text[done..span.end];
    let (mut words, mut rest) = (String::new(), &*code);
    while let Some(first) = rest.chars().next() {
        let is_number =
            rest.strip_prefix('.').unwrap_or(rest).starts_with(|letter: char| letter.is_ascii_digit());
        let is_in_word =
            |letter: char| letter.is_alphanumeric() || letter == '_' || is_number && letter == '.';
        let length = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length.max(first.len_utf8()));
        match word {
            _ if is_number => {
                words += &word.parse::<f64>().map_or(word.to_lowercase(), |number| number.to_string())
            }
            _ if length > 0 && hides_names => words.push('_'),
            "(" | ")" | "," | ";" | "\\" | "\"" | "'" => {}
            _ => words += word.trim(),
        }
        rest = after;
    }
    words
}
