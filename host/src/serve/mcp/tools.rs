//! The tools of the MCP server. Each gives the JSON that its command prints.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::mapping::documents;
use crate::mapping::query;
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::stubs;
use crate::mapping::verify::{self, Proposal};
use crate::output::Console;
use crate::output::report::explanation;
use crate::project::context::Context;
use crate::project::scope::Selection;
use crate::project::settings::RubricChoice;
use crate::seal::score;
use crate::system::files;
use crate::system::interrupt::Interrupt;
use sm_model::Delta;
use sm_model::Focus;
use sm_model::Map;
use sm_model::Plan;
use sm_model::Survey;

/// What one call runs with.
pub struct Call {
    pub arguments: Value,
    pub console: Console,
    pub interrupt: Interrupt,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: fn() -> Value,
    pub run: fn(Call) -> Result<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a path, or a list of paths")]
enum Paths {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

#[derive(Deserialize, JsonSchema)]
struct Engine<More> {
    /// The source file or folder, from `cwd`. Leave it out for the whole project.
    module: Option<Paths>,
    /// The test files or folders, from `cwd`. Leave it out for those that the test runner chooses.
    tests: Option<Paths>,
    /// The project's root, as an absolute path.
    cwd: Option<PathBuf>,
    /// By default, each file's extension tells.
    language: Option<String>,
    /// A rubric's version, or the path of a rubric file. 3 is the strongest. By default, that of sm.toml, or else 2.
    rubric: Option<RubricChoice>,
    #[serde(flatten)]
    more: More,
}

#[derive(Deserialize, JsonSchema)]
struct Scoped {
    /// A git commit or branch. Only the functions that differ from it are judged.
    diff_base: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Proposals {
    /// The tests to try.
    proposals: Vec<Proposal>,
}

#[derive(Deserialize, JsonSchema)]
struct OneNode {
    /// The node, as `path::qualname` or just its name.
    node_id: String,
}

/// A JSON object, its text, or the path of a file that holds it.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an object, its text, or a file's path")]
enum Document {
    Text(String),
    Object(serde_json::Map<String, Value>),
}

#[derive(Deserialize, JsonSchema)]
struct Maps {
    base_map: Document,
    head_map: Document,
}

#[derive(Deserialize, JsonSchema)]
struct Scores {
    sealed: Document,
    open: Option<Document>,
    /// Adds `threshold_exceeded` to the report.
    threshold: Option<f64>,
}

fn schema<T: JsonSchema>() -> Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn read<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments)
        .map_err(|error| Error::input(format!("the arguments do not fit the tool's schema: {error}")))
}

impl Call {
    fn open<More: DeserializeOwned>(self) -> Result<(Context, Selection, More)> {
        let Engine { module, tests, cwd, language, rubric, more } = read(self.arguments)?;
        let mut flags = language.map_or(json!({}), |lang| json!({ "lang": lang }));
        if let Some(rubric) = rubric {
            flags["rubric"] = json!(rubric.counted_from(cwd.as_deref()));
        }
        let [paths, tests] = [module, tests].map(|paths| match paths {
            Some(Paths::One(path)) => vec![path],
            Some(Paths::Many(paths)) => paths,
            None => Vec::new(),
        });
        Ok((
            Context::load(cwd.as_deref(), &flags, self.console, self.interrupt)?,
            Selection { paths, tests },
            more,
        ))
    }

    fn survey(self, focus: Focus) -> Result<(Context, Survey)> {
        let (context, selection, Scoped { diff_base }) = self.open()?;
        query::survey(&context, &selection, diff_base.as_deref(), focus).map(|survey| (context, survey))
    }

    fn plan(self) -> Result<Plan> {
        self.survey(Focus::default()).and_then(|(context, survey)| stubs::plan(&context, &survey))
    }
}

impl Document {
    fn text(self) -> Result<String> {
        match self {
            Self::Text(path) if !path.trim_start().starts_with(['{', '<', '[']) => {
                files::read_text(Path::new(&path))
            }
            Self::Text(text) => Ok(text),
            Self::Object(object) => Ok(Value::Object(object).to_string()),
        }
    }
}

fn compare(call: Call) -> Result<Value> {
    let Maps { base_map, head_map } = read(call.arguments)?;
    let (base, head) = (
        documents::parse_map("base_map".as_ref(), &base_map.text()?)?,
        documents::parse_map("head_map".as_ref(), &head_map.text()?)?,
    );
    match Delta::mismatch(&base, &head) {
        Some(cause) => Err(Error::input(format!("the maps do not measure the same thing: {cause}"))),
        None => Ok(json!(Delta::between(&base, &head, Delta::looks_renamed))),
    }
}

fn shadow_score(call: Call) -> Result<Value> {
    let Scores { sealed, open, threshold } = read(call.arguments)?;
    let parse = |name: &str, document: Document| match document {
        Document::Text(path) if Path::new(&path).is_dir() => score::input::read(&[path.into()]),
        _ => score::input::parse(name.as_ref(), &document.text()?),
    };
    let (sealed, open) = (parse("sealed", sealed)?, open.map(|open| parse("open", open)).transpose()?);
    let mut report = score::report(&sealed, open.as_ref());
    if let Some(most) = threshold {
        report["threshold_exceeded"] = json!(score::fails(&report, most));
    }
    if !sealed.warnings("sealed").is_empty() {
        report["warnings"] = json!(sealed.warnings("sealed"));
    }
    Ok(report)
}

pub const TOOLS: [Tool; 8] = [
    Tool {
        name: "sm_map",
        description: "Break each function on purpose, and give one verdict for each at each level: what the tests prove.",
        schema: schema::<Engine<Scoped>>,
        run: |call| call.survey(Focus::verdicts()).map(|(_, survey)| Map::of(&survey).document),
    },
    Tool {
        name: "sm_plan",
        description: "Rank the gaps, each with the edits that no test noticed and a stub of the test that would.",
        schema: schema::<Engine<Scoped>>,
        run: |call| call.plan().map(|plan| json!(plan)),
    },
    Tool {
        name: "sm_brief",
        description: "Give the brief for writing tests: each gap's stub and obligation, and what will be accepted.",
        schema: schema::<Engine<Scoped>>,
        run: |call| call.plan().map(|plan| plan.brief()),
    },
    Tool {
        name: "sm_verify",
        description: "Check that proposed tests are green, close their gaps and undo no proof. No file is changed.",
        schema: schema::<Engine<Proposals>>,
        run: |call| {
            let (context, selection, Proposals { proposals }) = call.open()?;
            verify::verify(&context, &selection, &proposals).map(|(verification, _)| json!(verification))
        },
    },
    Tool {
        name: "sm_bundle",
        description: "Give the map with its receipt, as evidence that `sm check` verifies.",
        schema: schema::<Engine<Scoped>>,
        run: |call| {
            let (_, survey) = call.survey(Focus::verdicts())?;
            let map = Map::of(&survey);
            Ok(json!(ReceiptDraft::of_map(&survey, &map).bundle(&map.document)))
        },
    },
    Tool {
        name: "sm_explain",
        description: "Show each mutant of one function, and which test killed it or which ran without noticing.",
        schema: schema::<Engine<OneNode>>,
        run: |call| {
            let (context, selection, OneNode { node_id }) = call.open()?;
            query::survey_node(&context, selection, &node_id).map(|survey| explanation::render(&survey))
        },
    },
    Tool {
        name: "sm_delta",
        description: "Compare two maps: gaps closed, proof regressed, and new gaps.",
        schema: schema::<Maps>,
        run: compare,
    },
    Tool {
        name: "sm_score",
        description: "Give the Shadow Score of sealed test results, in the specification's JSON or in JUnit XML.",
        schema: schema::<Scores>,
        run: shadow_score,
    },
];
