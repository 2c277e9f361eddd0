//! The tools of the MCP server. Each gives the JSON that its command prints.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::page::Page;
use crate::error::{Error, Result};
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::stubs;
use crate::mapping::verify::{self, Proposal};
use crate::mapping::{documents, query, ratchet, review};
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
    /// The fields that its result always has, each with its JSON type.
    pub gives: &'static [(&'static str, &'static str)],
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
    /// A rubric's version, or the path of a rubric file. 4 is the strongest. By default, that of sm.toml, or else 2.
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
struct Paged {
    #[serde(flatten)]
    scoped: Scoped,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
struct Against {
    /// The branch or commit that the work will be merged into.
    base: String,
    /// Compare single mutants, and only those that the change can reach. That is quicker, and stricter.
    #[serde(default)]
    ratchet: bool,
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

    /// The plan as `view` spells it, with only the wanted part of its `list` of gaps.
    fn plan(self, list: &str, view: fn(&Plan) -> Value) -> Result<Value> {
        let (context, selection, Paged { scoped, page }) = self.open()?;
        let survey = query::survey(&context, &selection, scoped.diff_base.as_deref(), Focus::default())?;
        page.cut(view(&stubs::plan(&context, &survey)?), list, &survey.rubric)
    }

    fn review(self) -> Result<Value> {
        let (context, selection, Against { base, ratchet }) = self.open()?;
        Ok(if ratchet {
            review::document(None, Some(&ratchet::review(&context, &selection, &base)?))
        } else {
            review::document(Some(&review::review(&context, &selection, &base)?.delta), None)
        })
    }
}

impl Tool {
    /// A misspelt argument must not be passed over: `path` for `module` would map the whole project.
    pub fn check(&self, arguments: &Value) -> Result<()> {
        let schema = (self.schema)();
        let known =
            Vec::from_iter(schema["properties"].as_object().into_iter().flatten().map(|(name, _)| &**name));
        match arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&&***name)) {
            Some((name, _)) => Err(Error::input(format!("{} has no argument `{name}`", self.name))
                .hint(format!("it takes {}", known.join(", ")))),
            None => Ok(()),
        }
    }

    pub fn output_schema(&self) -> Value {
        let properties: serde_json::Map<_, _> =
            self.gives.iter().map(|(name, kind)| ((*name).to_owned(), json!({ "type": kind }))).collect();
        json!({ "type": "object", "required": Vec::from_iter(properties.keys()), "properties": properties })
    }
}

impl Document {
    fn text(self) -> Result<String> {
        match self {
            Self::Text(path) if !path.trim_start().starts_with(['{', '<', '[']) => {
                files::read_text(Path::new(&path))
            }
            Self::Text(text) => Ok(text),
            Self::Object(mut object) => {
                // A structured result has these beside its document.
                object.remove("warnings");
                Ok(Value::Object(object).to_string())
            }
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

pub static TOOLS: [Tool; 9] = [
    Tool {
        name: "sm_map",
        description: "Break each function on purpose, and give one verdict for each at each level: what the tests prove.",
        schema: schema::<Engine<Scoped>>,
        gives: &[("rubric_version", "integer")],
        run: |call| call.survey(Focus::verdicts()).map(|(_, survey)| Map::of(&survey).document),
    },
    Tool {
        name: "sm_plan",
        description: "Rank the gaps, each with the edits that no test noticed and a stub of the test that would. Pass `limit`.",
        schema: schema::<Engine<Paged>>,
        gives: &[("module", "string"), ("source_evidence_ref", "string"), ("items", "array")],
        run: |call| call.plan("items", |plan| json!(plan)),
    },
    Tool {
        name: "sm_brief",
        description: "Give the brief for writing tests: each gap's stub and obligation, and what will be accepted. Pass `limit`.",
        schema: schema::<Engine<Paged>>,
        gives: &[("module", "string"), ("map_ref", "string"), ("acceptance", "string"), ("gaps", "array")],
        run: |call| call.plan("gaps", Plan::brief),
    },
    Tool {
        name: "sm_verify",
        description: "Check that proposed tests are green, close their gaps and undo no proof. No file is changed.",
        schema: schema::<Engine<Proposals>>,
        gives: &[("module", "string"), ("map_ref", "string"), ("verdicts", "array")],
        run: |call| {
            let (context, selection, Proposals { proposals }) = call.open()?;
            verify::verify(&context, &selection, &proposals).map(|(verification, _)| json!(verification))
        },
    },
    Tool {
        name: "sm_bundle",
        description: "Give the map with its receipt, as evidence that `sm check` verifies.",
        schema: schema::<Engine<Scoped>>,
        gives: &[("receipt", "object"), ("evidence", "object")],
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
        gives: &[("node_id", "string"), ("levels", "array")],
        run: |call| {
            let (context, selection, OneNode { node_id }) = call.open()?;
            query::survey_node(&context, selection, &node_id).map(|survey| explanation::render(&survey))
        },
    },
    Tool {
        name: "sm_delta",
        description: "Compare two maps: gaps closed, proof regressed, and new gaps.",
        schema: schema::<Maps>,
        gives: &[("closed", "array"), ("regressed", "array"), ("new_gaps", "array")],
        run: compare,
    },
    Tool {
        name: "sm_review",
        description: "Compare the working tree with its merge base. It gives a delta, or with `ratchet` the single findings.",
        schema: schema::<Engine<Against>>,
        gives: &[],
        run: Call::review,
    },
    Tool {
        name: "sm_score",
        description: "Give the Shadow Score of sealed test results, in the specification's JSON or in JUnit XML.",
        schema: schema::<Scores>,
        gives: &[("report", "object")],
        run: shadow_score,
    },
];
