//! The ways in which a change takes code out of the ratchet's sight.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sm_model::Survey;

use crate::project::settings::{Config, FILE_NAME};

/// Each setting that `new` has narrowed, or has changed in a way that could. A lower rubric is found by its operators.
pub fn narrowed_settings(old: &Config, new: &Config) -> Vec<String> {
    let added = |one: &[String], other: &[String]| {
        Vec::from_iter(one.iter().filter(|entry| !other.contains(entry)).cloned()).join(", ")
    };
    let narrower = |key: &str, old: &[String], new: &[String]| match (old, new) {
        (_, []) => None,
        ([], _) => Some(format!("`{key}` is now only {}", new.join(", "))),
        _ => Some(added(old, new))
            .filter(|lost| !lost.is_empty())
            .map(|lost| format!("`{key}` no longer has {lost}")),
    };
    let excluded = Some(added(&new.exclude, &old.exclude))
        .filter(|paths| !paths.is_empty())
        .map(|paths| format!("`exclude` now has {paths}"));
    let [before, after]: [Value; 2] = [old, new].map(|config| json!(config));
    let others = ["lang", "projects", "runner_args", "env", "tables", "skip_failing", "limits", "adapters"]
        .into_iter()
        .filter(|&key| before[key] != after[key]);
    let found = excluded
        .into_iter()
        .chain(narrower("sources", &old.sources, &new.sources))
        .chain(narrower("tests", &old.tests, &new.tests));
    found
        .chain(others.map(|key| format!("`{key}` has changed")))
        .map(|finding| format!("{FILE_NAME}: {finding}"))
        .collect()
}

/// The operators of `old` that `new` lacks.
pub fn lower_rubric(old: &sm_rubric::Rubric, new: &sm_rubric::Rubric) -> Option<String> {
    let kept = new.operators();
    let lost = Vec::from_iter(old.operators().into_iter().filter(|operator| !kept.contains(operator)));
    (!lost.is_empty() && new.version <= old.version)
        .then(|| format!("the rubric no longer has {}", lost.join(", ")))
}

/// Each module of `base` from which a function has gone to a file that is not mapped. `unmapped` are such files that have
/// changed, each with its text.
pub fn moves(base: &Survey, head: &Survey, unmapped: &[(String, String)]) -> Vec<String> {
    let ids = BTreeSet::from_iter(
        head.modules.iter().flat_map(|module| module.nodes.iter().map(|node| module.id(node))),
    );
    let mut found = BTreeSet::new();
    for module in &base.modules {
        for node in
            module.nodes.iter().filter(|node| !node.sites.is_empty() && !ids.contains(&module.id(node)))
        {
            // Its header, as far as the character after its name, or else its body.
            let (header, name) = (
                &module.text[node.syntax.header.range()],
                node.syntax.qualname.rsplit('.').next().unwrap_or_default(),
            );
            let opening = header
                .lines()
                .rev()
                .find_map(|line| line.trim().get(..line.trim().find(name)? + name.len() + 1));
            let body = Some(module.text[node.syntax.body.range()].trim())
                .filter(|body| body.contains(char::is_whitespace));
            let places = unmapped
                .iter()
                .filter(|(_, text)| opening.iter().chain(&body).any(|part| text.contains(part)));
            found.extend(
                places.map(|(path, _)| {
                    format!("code of {} is now in {path}, which is not mapped", module.path)
                }),
            );
        }
    }
    found.into_iter().collect()
}
