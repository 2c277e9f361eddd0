//! From what an adapter has parsed to a module whose sites are sorted into the rubric's levels.

use std::collections::{BTreeMap, HashMap};

use sm_rubric::{Rubric, Signal};
use sm_sdk::Edit;

use crate::{Module, Mutant, Node, Site};

impl Module {
    /// A module of which nothing has run yet. `None` if the adapter's spans do not fit its own text.
    pub fn from_parsed(
        path: String,
        language: String,
        parsed: sm_sdk::Module,
        rubric: &Rubric,
    ) -> Option<Self> {
        if !is_consistent(&parsed) {
            return None;
        }
        let mut module = Self {
            lines: Default::default(),
            path,
            language,
            text: parsed.text,
            comments: parsed.comments,
            covered_lines: 0,
            num_statements: 0,
            nodes: named(parsed.nodes),
            sites: Vec::new(),
            tests: Vec::new(),
            is_concise: rubric.concise,
            has_triage: rubric.triage.is_some(),
            statements: if rubric.concise { parsed.statements } else { Vec::new() },
        };
        add_sites(&mut module, &parsed.sites, rubric);
        Some(module)
    }
}

pub fn fits(node: &sm_sdk::Node, text: &str) -> bool {
    [node.span, node.header, node.body].into_iter().all(|span| text.get(span.range()).is_some())
}

/// Whether the rest of the host can index and slice by what the adapter said.
fn is_consistent(module: &sm_sdk::Module) -> bool {
    let fits = |span: sm_sdk::Span| module.text.get(span.range()).is_some();
    let node_fits = |(index, node): (usize, &sm_sdk::Node)| {
        self::fits(node, &module.text) && node.parent.is_none_or(|parent| parent < index)
    };
    let site_fits = |site: &sm_sdk::Site| {
        let mut edits = site.mutants.iter().flat_map(|mutant| &mutant.edits);
        site.node < module.nodes.len()
            && fits(site.span)
            && fits(site.probe)
            && site.mutants.iter().filter_map(|mutant| mutant.probe).all(fits)
            && edits.all(|edit: &Edit| fits(edit.span))
    };
    module.nodes.iter().enumerate().all(node_fits)
        && module.sites.iter().all(site_fits)
        && module.comments.iter().chain(&module.syntax_error).copied().all(fits)
}

fn named(nodes: Vec<sm_sdk::Node>) -> Vec<Node> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let name = |syntax: sm_sdk::Node| {
        let earlier = *seen.entry(syntax.qualname.clone()).and_modify(|count| *count += 1).or_insert(0);
        Node::new(syntax, earlier)
    };
    nodes.into_iter().map(name).collect()
}

/// At each level, the adapter's sites of one span and kind become one site, with the mutants of them all.
fn add_sites(module: &mut Module, parsed: &[sm_sdk::Site], rubric: &Rubric) {
    let mut groups: BTreeMap<_, Vec<&sm_sdk::Site>> = BTreeMap::new();
    for (order, level) in
        rubric.levels.iter().enumerate().filter(|(_, level)| level.signal != Signal::Detection)
    {
        for site in parsed.iter().filter(|site| level.operators.contains(&site.operator)) {
            if !module.nodes[site.node].syntax.unreadable {
                groups.entry((site.span, order, &site.kind, site.node)).or_default().push(site);
            }
        }
    }
    for ((span, order, kind, node), group) in groups {
        let counted_for = if group[0].counts_outward { module.enclosing(node).collect() } else { vec![node] };
        for node in counted_for {
            module.nodes[node].sites.push(module.sites.len());
        }
        module.sites.push(Site {
            node,
            level: rubric.levels[order].name.clone(),
            kind: kind.clone(),
            span,
            probe: group[0].probe,
            ran: false,
            ran_unseen: false,
            vacuous: group.iter().any(|site| site.vacuous),
            is_tentative: group.iter().all(|site| site.tentative),
            is_delay: rubric.levels[order].signal == Signal::Delay,
            ignored: None,
            mutants: group.iter().flat_map(|site| untried_mutants(site, &module.text, rubric)).collect(),
            tests: Vec::new(),
        });
    }
}

fn untried_mutants(site: &sm_sdk::Site, text: &str, rubric: &Rubric) -> Vec<Mutant> {
    let untried = |mutant: &sm_sdk::Mutant| {
        let subject =
            |index: usize| mutant.subjects.get(index).map_or(&text[site.span.range()], String::as_str);
        Mutant {
            operator: site.operator.clone(),
            edits: mutant.edits.clone(),
            description: mutant.description.clone(),
            advice: rubric
                .advice
                .get(&format!("{} {}", site.operator, subject(0)))
                .or(rubric.advice.get(&site.operator))
                .map(|advice| filled(advice, [0, 1].map(subject)))
                .unwrap_or_default(),
            probe: mutant.probe,
            outcome: None,
        }
    };
    site.mutants.iter().map(untried).collect()
}

/// `advice` with the subjects in place of `$0` and `$1`, each on one short line.
fn filled(advice: &str, subjects: [&str; 2]) -> String {
    const MOST_LETTERS: usize = 60;
    let [first, second] = subjects.map(|subject| {
        let line = sm_sdk::syntax::one_line(subject);
        line.char_indices().nth(MOST_LETTERS).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
    });
    advice.split("$0").map(|part| part.replace("$1", &second)).collect::<Vec<_>>().join(&first)
}

#[cfg(test)]
mod tests {
    use sm_rubric::Verdict;

    use super::*;
    use crate::{Cell, sample};

    #[test]
    fn spans_that_do_not_fit_are_refused() {
        let parsed =
            sm_sdk::Module { text: "é".into(), comments: vec![(0..1).into()], ..Default::default() };
        assert!(Module::from_parsed("m".into(), "toy".into(), parsed, &sample::rubric()).is_none());
    }

    #[test]
    fn advice_takes_its_subjects_as_plain_text() {
        assert_eq!(filled("`$0` is $1", ["a +\n  $1", "$0"]), "`a + $1` is $0");
        assert_eq!(filled("$0", [&"é".repeat(61), ""]), "é".repeat(60) + "…");
    }

    #[test]
    fn names_that_repeat_are_numbered_and_a_misread_function_is_no_signal() {
        let (mut module, rubric) =
            (sample::module("def f\n  a + b\ndef f\n  a + b\nlost\n"), sample::rubric());
        for start in [14, 28] {
            module.add_misread(sm_sdk::Node::unreadable(
                "f",
                (start..start + 4).into(),
                (start..start + 4).into(),
            ));
        }
        let behavioral = |index: usize| {
            let node = &module.nodes[index];
            (&*node.name, Cell { module: &module, node, level: &rubric.levels[1] }.verdict())
        };
        assert_eq!(
            [0, 1, 2].map(behavioral),
            [("f", Verdict::GapUnexercised), ("f~2", Verdict::NoSignal), ("f~3", Verdict::NoSignal)]
        );
    }
}
