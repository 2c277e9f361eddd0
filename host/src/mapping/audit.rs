//! Lets a user check the quick way: some of its outcomes are tried again in the plain one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use sm_model::{Focus, Module, Mutant, MutantId, Outcome, Survey};
use sm_rubric::Fate;

use super::query;
use crate::error::Result;
use crate::output::text::count;
use crate::project::context::Context;
use crate::project::scope::Selection;

/// Tries `size` outcomes of `survey` again, picked at random. Tells the user, and says whether all agree.
pub fn agrees(mut context: Context, selection: &Selection, survey: &Survey, size: usize) -> Result<bool> {
    let is_judged = |mutant: &Mutant| matches!(mutant.fate(), Fate::Killed | Fate::Survived);
    let mut sample = Vec::from_iter(mutants(survey).filter(|(_, (_, mutant))| is_judged(mutant)));
    let chance = RandomState::new();
    sample.sort_by_cached_key(|(id, _)| chance.hash_one(id));
    sample.truncate(size);
    sample.sort_by(|(one, _), (other, _)| one.cmp(other));

    (context.config.isolate, context.config.cache) = (true, false);
    let focus =
        Focus { mutants: Some(sample.iter().map(|(id, _)| id.clone()).collect()), ..Focus::default() };
    context.console.detail("the audit tries its sample again, with no cache");
    let isolated = query::survey(&context, selection, None, focus)?;
    let isolated = BTreeMap::from_iter(mutants(&isolated));

    let told = |mutant: Option<&Mutant>| {
        mutant.and_then(|mutant| mutant.outcome.as_ref()).map_or("not tried".into(), Outcome::to_string)
    };
    let mut agreeing = 0;
    for (id, (module, quick)) in &sample {
        let plain = isolated.get(id).map(|&(_, plain)| plain).filter(|plain| plain.edits == quick.edits);
        if plain.is_some_and(|plain| plain.fate() == quick.fate()) {
            agreeing += 1;
            continue;
        }
        let change = module.change(quick);
        let place = format!("{}:{}", module.path, change.line);
        let (quick, plain) = (told(Some(quick)), told(plain));
        context
            .console
            .warn(&format!("{place} `{}`\n  in the map: {quick}\n  in isolation: {plain}", change.after));
    }
    context.console.note(&format!("the audit agrees on {agreeing} of {}", count(sample.len(), "outcome")));
    Ok(agreeing == sample.len())
}

fn mutants(survey: &Survey) -> impl Iterator<Item = (MutantId, (&Module, &Mutant))> {
    survey.modules.iter().flat_map(|module| {
        module.sites.iter().enumerate().flat_map(move |(site, holder)| {
            let numbered = holder.mutants.iter().enumerate();
            numbered.map(move |(index, mutant)| ((module.path.clone(), site, index), (module, mutant)))
        })
    })
}
