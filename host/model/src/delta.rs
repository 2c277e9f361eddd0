//! What changed between two maps.

use std::collections::BTreeMap;

use serde::Serialize;
use sm_rubric::Verdict;

use crate::map::{Map, NodeMap};

#[derive(Default, Serialize)]
pub struct Delta {
    pub module: String,
    base_ref: String,
    head_ref: String,
    pub closed: Vec<Move>,
    pub regressed: Vec<Move>,
    pub new_gaps: Vec<Move>,
    /// Why this comparison is not complete, if it is not. No gate passes then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
    /// Proof that can no longer be measured. This and the renames are for people, and are not canonical.
    #[serde(skip)]
    pub silenced: Vec<Move>,
    #[serde(skip)]
    pub renamed: Vec<(String, String)>,
    /// The cells of changed code that are proven by crashes alone.
    #[serde(skip)]
    pub weak: Vec<String>,
}

/// One cell whose verdict has changed.
#[derive(Serialize)]
pub struct Move {
    pub node_id: String,
    pub level: String,
    pub base: Option<Verdict>,
    pub head: Verdict,
    pub complexity: u32,
}

impl Delta {
    /// Why the two maps do not measure the same thing, if they do not.
    pub fn mismatch(base: &Map, head: &Map) -> Option<String> {
        let rubric = |map: &Map| {
            let changed = map.modules.first().and_then(|module| module.rubric_ref.as_ref());
            format!(
                "rubric version {}{}",
                map.document["rubric_version"],
                changed.map(|hash| format!(" as changed to {hash}")).unwrap_or_default()
            )
        };
        let is_narrowed = |map: &Map| map.modules.iter().any(|module| module.diff_base.is_some());
        if rubric(base) != rubric(head) && !base.modules.is_empty() && !head.modules.is_empty() {
            return Some(format!("the base has {}, and the head has {}", rubric(base), rubric(head)));
        }
        if base.name() != head.name() {
            return Some(format!("the base is of {}, and the head is of {}", base.subject(), head.subject()));
        }
        (is_narrowed(base) && !is_narrowed(head))
            .then(|| "the base was narrowed by --diff, so old gaps would look new".to_owned())
    }

    /// `is_same` says whether a node that is gone and one that is new are one function.
    pub fn between(base: &Map, head: &Map, is_same: impl Fn(&NodeMap, &NodeMap) -> bool) -> Self {
        let by_id = |map| Map::nodes(map).map(|node| (&node.node_id, node)).collect::<BTreeMap<_, _>>();
        let (old, new) = (by_id(base), by_id(head));
        let (module, base_ref, head_ref) = (head.name().to_owned(), base.reference(), head.reference());
        let unfinished = [("base", base), ("head", head)]
            .into_iter()
            .find(|(_, map)| map.modules.iter().any(|module| module.unfinished))
            .map(|(side, _)| format!("the {side} was mapped by a run that was cut short"));
        let mut delta = Self { module, base_ref, head_ref, unfinished, ..Self::default() };
        for (&id, node) in &new {
            for (level, &head) in &node.levels {
                let base = old.get(id).and_then(|old| old.levels.get(level)).copied();
                let list = match (base, head) {
                    (Some(Verdict::Proven), Verdict::NoSignal) => &mut delta.silenced,
                    (Some(Verdict::Proven), _) if head.is_gap() => &mut delta.regressed,
                    (Some(base), Verdict::Proven) if base.is_gap() => &mut delta.closed,
                    _ if head.is_gap() && !base.is_some_and(Verdict::is_gap) => &mut delta.new_gaps,
                    _ => continue,
                };
                list.push(Move {
                    node_id: id.clone(),
                    level: level.clone(),
                    base,
                    head,
                    complexity: node.complexity,
                });
            }
        }
        let mut added: Vec<_> = new.values().filter(|node| !old.contains_key(&node.node_id)).collect();
        let is_narrowed = head.modules.iter().any(|module| module.diff_base.is_some());
        for gone in old.values().filter(|node| !is_narrowed && !new.contains_key(&node.node_id)) {
            if let Some(index) = added.iter().position(|node| is_same(gone, node)) {
                delta.renamed.push((gone.node_id.clone(), added.remove(index).node_id.clone()));
            }
        }
        delta
    }

    /// Maps hold no source, so a likeness is all there is: one module or one name, and the same kinds of sites.
    pub fn looks_renamed(gone: &NodeMap, new: &NodeMap) -> bool {
        let idle_levels = |node: &NodeMap| {
            node.levels.values().map(|verdict| matches!(verdict, Verdict::NotApplicable)).collect::<Vec<_>>()
        };
        let shares_half =
            gone.node_id.split("::").zip(new.node_id.split("::")).any(|(one, other)| one == other);
        shares_half && gone.complexity == new.complexity && idle_levels(gone) == idle_levels(new)
    }
}
