//! The delta from a merge base to the working tree.

use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Result};
use crate::mapping::job;
use crate::project::context::Context;
use crate::project::frozen::{Frozen, Lifetime, lock_project};
use crate::project::git::Git;
use crate::project::scope::{Scope, Selection};
use serde_json::{Value, json};
use sm_model::ratchet::Ratchet;
use sm_model::{Cell, Delta, Focus, Map, Survey, Unmeasured};

pub struct Review {
    pub delta: Delta,
    /// The working tree, with only the functions that changed or that got worse selected.
    pub concerns: Survey,
    /// What no cell of the working tree measures.
    pub unmeasured: Option<Unmeasured>,
}

/// A copy of the merge base.
pub struct Base {
    pub scope: Scope,
    pub commit: String,
}

impl Base {
    /// `name` is the branch or the commit that the work will be merged into.
    pub fn check_out(context: &Context, selection: &Selection, name: &str) -> Result<Self> {
        let git = Git::open(&context.root)?;
        let commit = git.merge_base(name)?;
        let mut scope =
            Scope::of_frozen(context, selection, Frozen::of_commit(context, &git, &commit, Lifetime::Kept)?)?;
        scope.jobs.retain(|job| job.has_tests);
        Ok(Self { scope, commit })
    }

    pub fn survey(&self, context: &Context, focus: &Focus) -> Result<Survey> {
        job::survey(context, &self.scope, focus).map_err(|error| self.blame(error))
    }

    pub fn prepare_survey(&self, context: &Context, focus: &Focus) -> Result<Survey> {
        job::prepare_survey(context, &self.scope, focus).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        Error { message: format!("at the merge base, {}: {}", &self.commit[..12], error.message), ..error }
    }
}

/// Maps both sides whole, since a change to a test or a fixture can move any cell.
pub fn review(context: &Context, selection: &Selection, base: &str) -> Result<Review> {
    let _lock = lock_project(context)?;
    let (scope, base) = (Scope::now(context, selection)?, Base::check_out(context, selection, base)?);
    let mut head = job::survey(context, &scope, &Focus::default())?;
    let before = base.survey(context, &Focus::verdicts())?;

    let shapes = |survey: &Survey| -> HashMap<_, _> {
        survey
            .modules
            .iter()
            .flat_map(|module| {
                module.nodes.iter().map(|node| (module.id(node), node.syntax.shape_hash.clone()))
            })
            .collect()
    };
    let (old, new) = (shapes(&before), shapes(&head));
    let mut delta = Delta::between(&Map::of(&before), &Map::of(&head), |gone, added| {
        old[&gone.node_id] == new[&added.node_id]
    });
    // A gap that has gone with its code was not closed.
    let texts = head.modules.iter().flat_map(|module| {
        module.nodes.iter().map(move |node| (module.id(node), &module.text[node.syntax.span.range()]))
    });
    let texts = HashMap::<_, _>::from_iter(texts);
    let has_lost_code = |cell: &Cell<'_>| {
        texts
            .get(&cell.id())
            .is_some_and(|text| cell.gaps().any(|site| !text.contains(&cell.module.text[site.span.range()])))
    };
    let emptied = BTreeSet::from_iter(before.cells().filter(has_lost_code).map(|cell| cell.key()));
    delta.closed.retain(|moved| !emptied.contains(&(moved.node_id.clone(), moved.level.clone())));
    delta.unfinished =
        before.cut_short(&head).or(head.measures_nothing().then(|| "there is no code to measure".into()));
    let unmeasured = head.unmeasured();
    for module in &mut head.modules {
        let ids: Vec<_> = module.nodes.iter().map(|node| module.id(node)).collect();
        for (node, id) in module.nodes.iter_mut().zip(ids) {
            let is_renamed = delta.renamed.iter().any(|(_, to)| *to == id);
            let is_worse = delta.regressed.iter().chain(&delta.new_gaps).any(|moved| moved.node_id == id);
            node.is_selected = !is_renamed && (is_worse || old.get(&id) != new.get(&id));
        }
    }
    delta.weak = head.weak_cells();
    // A cell stands where its worst finding does.
    let causes = if head.rubric.triage.is_some() { head.causes() } else { Vec::new() };
    let places = HashMap::<_, _>::from_iter(
        causes.iter().enumerate().rev().map(|(place, cause)| (cause.cell.key(), place)),
    );
    for moves in [&mut delta.regressed, &mut delta.new_gaps] {
        moves.sort_by_cached_key(|moved| {
            places.get(&(moved.node_id.clone(), moved.level.clone())).unwrap_or(&usize::MAX)
        });
    }
    Ok(Review { delta, concerns: head, unmeasured })
}

/// The JSON of a review: that of its delta, with what the ratchet has found under `ratchet`.
pub fn document(delta: Option<&Delta>, ratchet: Option<&Ratchet>) -> Value {
    let mut document = delta.map_or(json!({}), |delta| json!(delta));
    if let Some(ratchet) = ratchet {
        document["ratchet"] = json!(ratchet);
        document["ratchet"]["failed"] = json!(ratchet.has_failed());
    }
    document
}
