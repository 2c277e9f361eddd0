//! The rubric as it is written down.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

const PUBLISHED: [&str; 4] = [
    include_str!("../v1.toml"),
    include_str!("../v2.toml"),
    include_str!("../v3.toml"),
    include_str!("../v4.toml"),
];

/// The only numbers in tables are the length of a delay, and how often it comes.
const LARGEST_NUMBER: f64 = 10.0;

/// The levels to score, and the tables that their operators read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    pub version: u32,
    // A rubric's hash covers its fields, so those that version 2 lacks are written only when they are set.
    /// What adapters are to do at every level. They declare these as they do operators.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<String>,
    /// Whether views show one survivor a line, each cell's share of proven sites, and what was not measured.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub concise: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triage>,
    pub levels: Vec<Level>,
    /// By operator, what to do about a survivor. `$0` and `$1` stand for the mutant's subjects.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub advice: BTreeMap<String, String>,
    /// By operator.
    #[serde(default)]
    tables: BTreeMap<String, Table>,
    /// Additions to the tables, by adapter and then by operator.
    #[serde(default)]
    adapters: BTreeMap<String, BTreeMap<String, Table>>,
}

/// What views show first. With it they also show one finding for one cause, and mark proof that rests on crashes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Triage {
    /// A line that holds one of these is likely to guard or to write something.
    pub words: Vec<String>,
    /// Those whose survivors hurt most, in order.
    pub operators: Vec<String>,
    /// Whether a survivor that the project's type checker rejects is no gap.
    pub checks_types: bool,
}

/// One column of a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Level {
    pub name: String,
    pub question: String,
    pub signal: Signal,
    /// The most telling first.
    pub operators: Vec<String>,
    /// What a test must do to prove a cell at this level.
    pub obligation: String,
    /// Whether a plan puts its gaps after others of the same rank.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ranks_last: bool,
}

/// How a level is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    /// By breaking the code.
    Mutation,
    /// By finding a kind of test that runs it.
    Detection,
    /// By slowing the code down, and running the tests of the kind that the level detects.
    Delay,
}

/// The data of one operator.
pub type Table = BTreeMap<String, Entry>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a list of names, a table from names to names, or a number")]
pub enum Entry {
    Names(Vec<String>),
    Pairs(BTreeMap<String, String>),
    Number(f64),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RubricError(String);

impl Rubric {
    /// The version that applies when none is asked for.
    pub const DEFAULT_VERSION: u32 = 2;

    pub const NEWEST_VERSION: u32 = PUBLISHED.len() as u32;

    pub fn all_published() -> impl Iterator<Item = Self> {
        (1..=Self::NEWEST_VERSION).filter_map(Self::published)
    }

    /// The published rubric of this version.
    pub fn published(version: u32) -> Option<Self> {
        Some(Self::parse(Self::published_text(version)?).expect("the published rubrics are tested"))
    }

    pub fn published_text(version: u32) -> Option<&'static str> {
        PUBLISHED.get(version.checked_sub(1)? as usize).copied()
    }

    pub fn parse(text: &str) -> Result<Self, RubricError> {
        let rubric: Self = toml::from_str(text).map_err(|error| {
            // sm: ignore[raise-again] toml gives each error a place, though its types do not promise one
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            RubricError(format!("line {}: {}", before.matches('\n').count() + 1, error.message().trim()))
        })?;
        rubric.check().map_err(RubricError)?;
        Ok(rubric)
    }

    fn check(&self) -> Result<(), String> {
        if self.levels.is_empty() {
            return Err("it has no levels".into());
        }
        let mut names = BTreeSet::new();
        for Level { name, operators, .. } in &self.levels {
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') {
                return Err(format!("the level name {name:?} must be one word"));
            }
            if !names.insert(name) {
                return Err(format!("two levels are named `{name}`"));
            }
            if operators.is_empty() {
                return Err(format!("the level `{name}` has no operators"));
            }
        }
        for (operator, table) in &self.tables {
            for (key, entry) in table {
                if matches!(entry, Entry::Number(number) if !(*number > 0.0 && *number <= LARGEST_NUMBER)) {
                    return Err(format!(
                        "`tables.{operator}.{key}` must be above 0, and at most {LARGEST_NUMBER}"
                    ));
                }
                if let Entry::Pairs(pairs) = entry
                    && let Some((same, _)) = pairs.iter().find(|(from, to)| from == to)
                {
                    return Err(format!("`tables.{operator}` turns `{same}` into itself"));
                }
            }
        }
        Ok(())
    }

    /// The hash of this rubric, unless it is a published one.
    pub fn reference(&self) -> Option<String> {
        (Self::published(self.version).as_ref() != Some(self))
            .then(|| sm_evidence::reference(&serde_json::json!(self)))
    }

    /// The operators of all levels, and the rules.
    pub fn operators(&self) -> BTreeSet<&str> {
        self.levels.iter().flat_map(|level| &level.operators).chain(&self.rules).map(String::as_str).collect()
    }

    /// The table that `adapter` gets for `operator`.
    pub fn table(&self, operator: &str, adapter: &str) -> Table {
        let mut table = self.tables.get(operator).cloned().unwrap_or_default();
        let additions = self.adapters.get(adapter).and_then(|tables| tables.get(operator));
        add_entries(&mut table, additions.cloned().unwrap_or_default());
        table
    }

    /// Adds a project's own names, such as its metrics calls, to an operator's table.
    /// An operator that this rubric does not use has no table, and gets none.
    pub fn extend(&mut self, operator: &str, additions: Table) -> Result<(), RubricError> {
        let Some(table) = self.tables.get_mut(operator) else { return Ok(()) };
        let fits = |key: &String, entry| table.get(key).map(discriminant) == Some(discriminant(entry));
        if let Some((key, _)) = additions.iter().find(|(key, entry)| !fits(key, entry)) {
            let known = table.keys().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(" and ");
            return Err(RubricError(format!(
                "`tables.{operator}.{key}` does not fit the rubric, which has {known}"
            )));
        }
        add_entries(table, additions);
        self.check().map_err(RubricError)
    }
}

fn add_entries(table: &mut Table, additions: Table) {
    for (key, addition) in additions {
        match (table.get_mut(&key), addition) {
            (Some(Entry::Names(names)), Entry::Names(more)) => names.extend(more),
            (Some(Entry::Pairs(pairs)), Entry::Pairs(more)) => pairs.extend(more),
            (_, addition) => drop(table.insert(key, addition)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_two_adds_one_level_to_version_one() {
        let (one, two) = (Rubric::published(1).unwrap(), Rubric::published(2).unwrap());
        assert_eq!((one.version, two.version, two.levels.len()), (1, 2, 5));
        assert_eq!(one.levels, two.levels[..4]);
        assert_eq!((Rubric::published(0), Rubric::published(5)), (None, None));
    }

    #[test]
    fn later_versions_keep_the_levels_and_have_advice_for_each_way_to_leave_a_gap() {
        let two = Rubric::published(2).unwrap();
        for later in Rubric::all_published().skip(2) {
            assert!(
                two.levels.iter().map(|level| &level.name).eq(later.levels.iter().map(|level| &level.name))
            );
            let mutating = later.levels.iter().filter(|level| level.signal == Signal::Mutation);
            let operators = BTreeSet::from_iter(mutating.flat_map(|level| &level.operators));
            let (narrow, general): (BTreeSet<_>, _) = later.advice.keys().partition(|key| key.contains(' '));
            assert_eq!(operators, general);
            assert!(narrow.iter().all(|key| general.iter().any(|name| key.starts_with(&format!("{name} ")))));
        }
    }

    #[test]
    fn only_a_change_of_meaning_gives_a_reference() {
        assert_eq!(Rubric::parse(&format!("# mine\n{}", PUBLISHED[1])).unwrap().reference(), None);
        assert!(Rubric::parse(&PUBLISHED[1].replace("\"+\" = \"-\"\n", "")).unwrap().reference().is_some());
    }

    #[test]
    fn an_adapter_gets_its_own_additions_alone() {
        let rubric = Rubric::published(2).unwrap();
        let has_console = |adapter| match &rubric.table("drop-emit", adapter)["receivers"] {
            Entry::Names(names) => names.contains(&"console".to_owned()),
            _ => false,
        };
        assert_eq!((has_console("ecmascript"), has_console("python")), (true, false));
        let own = Rubric::published(3).unwrap().table("drop-decorator", "python");
        assert!(matches!(&own["skip"], Entry::Names(names) if names.contains(&"property".to_owned())));
    }

    #[test]
    fn a_broken_rubric_says_what_is_wrong() {
        let error = |from, to| Rubric::parse(&PUBLISHED[0].replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error("\"mutation\"", "\"magic\"").starts_with("line 8: unknown variant `magic`"));
        assert_eq!(error("\"behavioral\"", "\"functional\""), "two levels are named `functional`");
        assert_eq!(error("\"+\" = \"-\"", "\"+\" = \"+\""), "`tables.swap-operator` turns `+` into itself");
        assert_eq!(error("[\"return-nothing\"]", "[]"), "the level `functional` has no operators");
        for name in ["\"\"", "\"two words\""] {
            assert_eq!(error("\"functional\"", name), format!("the level name {name} must be one word"));
        }
        assert!(Rubric::parse(&PUBLISHED[0].replace("\"functional\"", "\"one-word_1\"")).is_ok());
        assert_eq!(Rubric::parse("version = 1\nlevels = []").unwrap_err().to_string(), "it has no levels");
    }

    #[test]
    fn a_delay_has_a_limit() {
        let with = |seconds| Rubric::parse(&PUBLISHED[2].replace("seconds = 1.0", seconds));
        assert!(with("seconds = 10.0").is_ok());
        for wrong in ["seconds = 0.0", "seconds = 10.5"] {
            let error = with(wrong).unwrap_err().to_string();
            assert_eq!(error, "`tables.delay.seconds` must be above 0, and at most 10");
        }
    }

    #[test]
    fn each_version_is_listed_with_its_operators_and_its_rules() {
        let all = Vec::from_iter(Rubric::all_published());
        assert!(all.iter().map(|rubric| rubric.version).eq(1..=4));
        assert!(all[2].operators().is_superset(&["drop-effect", "skip-noise"].into()));
    }

    #[test]
    fn a_project_adds_to_a_table_only_what_fits_it() {
        let extended = |operator, additions| {
            let mut rubric = Rubric::published(2).unwrap();
            let outcome = rubric.extend(operator, toml::from_str(additions).unwrap());
            outcome.map(|()| serde_json::json!(rubric.table(operator, ""))).map_err(|error| error.to_string())
        };
        let swaps = extended("swap-operator", "swaps = { '^' = '|' }").unwrap()["swaps"].take();
        assert_eq!([&swaps["^"], &swaps["+"]], ["|", "-"]);
        let methods = extended("drop-emit", "methods = ['count']").unwrap()["methods"].to_string();
        assert!(methods.starts_with("[\"debug\",") && methods.ends_with(",\"count\"]"));
        assert_eq!(extended("unused", "names = []"), Ok(serde_json::json!({})));
        let misfit =
            "`tables.drop-emit.methods` does not fit the rubric, which has `methods` and `receivers`";
        assert_eq!(extended("drop-emit", "methods = 1.0").unwrap_err(), misfit);
        assert!(extended("swap-operator", "swaps = { a = 'a' }").unwrap_err().ends_with("into itself"));
    }
}
