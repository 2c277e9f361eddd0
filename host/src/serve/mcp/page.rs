//! Cuts a long list of gaps into parts that an agent's client will accept.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sm_rubric::Rubric;

use crate::error::{Error, Result};

/// Clients accept about 25,000 tokens in one result.
const MOST_CHARACTERS: usize = 50_000;
const MOST_TESTS: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    /// Give at most this many gaps, and fewer if they are long. `remaining` says how many are left. With no
    /// limit, cursor or filter, all are given at once.
    limit: Option<NonZeroUsize>,
    /// The `next_cursor` of the last result, to go on from there. Pass the same other arguments.
    cursor: Option<String>,
    /// Only the gaps at this level.
    level: Option<String>,
    /// Only the gaps of the nodes whose `path::qualname` holds this text.
    node: Option<String>,
}

impl Page {
    /// `document`, with only the wanted part of its `list`.
    pub fn cut(self, mut document: Value, list: &str, rubric: &Rubric) -> Result<Value> {
        let levels = Vec::from_iter(rubric.levels.iter().map(|level| &*level.name));
        if let Some(level) = self.level.as_deref().filter(|level| !levels.contains(level)) {
            return Err(Error::input(format!("there is no level `{level}`"))
                .hint(format!("the levels are {}", levels.join(", "))));
        }
        let mut gaps = document[list].as_array_mut().map(std::mem::take).unwrap_or_default();
        gaps.retain(|gap| {
            self.level.as_ref().is_none_or(|level| gap["level"] == **level)
                && self
                    .node
                    .as_ref()
                    .is_none_or(|node| gap["node_id"].as_str().is_some_and(|id| id.contains(node)))
        });
        if self.limit.is_some() || self.cursor.is_some() || self.level.is_some() || self.node.is_some() {
            let names = Vec::from_iter(gaps.iter().map(|gap| (&gap["node_id"], &gap["level"])));
            let version = sm_model::digest(json!(names).to_string())[..8].to_owned();
            let start = self.start(&version)?.min(gaps.len());
            gaps.drain(..start);
            let (all, mut size) = (gaps.len(), 0);
            gaps.truncate(self.limit.map_or(all, NonZeroUsize::get));
            gaps.iter_mut()
                .filter_map(|gap| gap["tests"].as_array_mut())
                .for_each(|tests| tests.truncate(MOST_TESTS));
            let fitting = gaps.iter().take_while(|gap| {
                size += gap.to_string().len();
                size <= MOST_CHARACTERS
            });
            gaps.truncate(fitting.count().max(1));
            document["remaining"] = json!(all - gaps.len());
            if all > gaps.len() {
                document["next_cursor"] = json!(format!("{version}-{}", start + gaps.len()));
            }
        }
        document[list] = Value::Array(gaps);
        Ok(document)
    }

    /// `version` names the whole list, so that a cursor into another skips no gap in silence.
    fn start(&self, version: &str) -> Result<usize> {
        let Some(cursor) = &self.cursor else { return Ok(0) };
        let start = cursor.strip_prefix(version).and_then(|rest| rest.strip_prefix('-')?.parse().ok());
        start.ok_or_else(|| {
            Error::input("the gaps have changed since that cursor was given")
                .hint("call again without a cursor")
        })
    }
}

#[test]
fn pages_cover_the_wanted_gaps_once_and_a_stale_cursor_is_refused() {
    let gap = |node: &str, level: &str| json!({ "node_id": node, "level": level, "tests": [] });
    let plan =
        json!({ "items": [gap("a::f", "functional"), gap("a::f", "resilient"), gap("b::g", "functional")] });
    let cut = |page: Value| {
        serde_json::from_value::<Page>(page).unwrap().cut(
            plan.clone(),
            "items",
            &Rubric::published(2).unwrap(),
        )
    };
    let first = cut(json!({ "limit": 1, "level": "functional" })).unwrap();
    assert_eq!((&first["items"], &first["remaining"]), (&json!([plan["items"][0]]), &json!(1)));
    let second = cut(json!({ "level": "functional", "cursor": first["next_cursor"] })).unwrap();
    assert_eq!(second, json!({ "items": [plan["items"][2]], "remaining": 0 }));
    assert_eq!(cut(json!({ "node": "b::" })).unwrap(), second);
    assert!(cut(json!({ "cursor": first["next_cursor"] })).is_err());
}
