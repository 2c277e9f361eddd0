//! The canonical map: one verdict for each node at each level. Its fields are frozen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sm_rubric::Verdict;

use crate::{Cell, Module, Survey};

/// What `module` says in a document that is about a project map.
const PROJECT: &str = ".";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModuleMap {
    pub rubric_version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rubric_ref: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff_base: Option<String>,
    /// Its verdicts are not final, so no comparison with it may pass a gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    pub module: String,
    pub line_coverage: LineCoverage,
    pub nodes: Vec<NodeMap>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LineCoverage {
    pub covered_lines: u64,
    pub num_statements: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeMap {
    pub node_id: String,
    pub complexity: u32,
    pub executed: bool,
    pub levels: BTreeMap<String, Verdict>,
}

/// A map or a project map.
#[derive(Clone, Debug)]
pub struct Map {
    /// As it is hashed. One that was read keeps the keys that this version does not know.
    pub document: Value,
    pub modules: Vec<ModuleMap>,
    pub is_project: bool,
}

impl Map {
    pub fn of(survey: &Survey) -> Self {
        let rubric_ref = survey.rubric.reference();
        let module_map = |module: &Module| {
            let node_map = |node| NodeMap {
                node_id: module.id(node),
                complexity: node.syntax.complexity,
                executed: node.executed,
                levels: survey
                    .rubric
                    .levels
                    .iter()
                    .map(|level| (level.name.clone(), Cell { module, node, level }.verdict()))
                    .collect(),
            };
            let mut nodes: Vec<_> = module.selected().map(node_map).collect();
            nodes.sort_by(|one, other| one.node_id.cmp(&other.node_id));
            ModuleMap {
                rubric_version: survey.rubric.version,
                rubric_ref: rubric_ref.clone(),
                diff_base: survey.diff_base.clone(),
                unfinished: survey.is_unfinished(),
                module: module.path.clone(),
                line_coverage: LineCoverage {
                    covered_lines: module.covered_lines,
                    num_statements: module.num_statements,
                },
                nodes,
            }
        };
        let modules: Vec<_> = survey.modules.iter().map(module_map).collect();
        match &modules[..] {
            [only] if survey.is_one_file => Self { document: json!(only), modules, is_project: false },
            _ => {
                let document = json!({ "rubric_version": survey.rubric.version, "modules": modules });
                Self { document, modules, is_project: true }
            }
        }
    }

    /// Takes a map, a project map, or a bundle whose evidence is one. The error says why it is none.
    pub fn from_json(mut document: Value) -> Result<Self, String> {
        if document.get("receipt").is_some() {
            let bundle = sm_evidence::Bundle::deserialize(&document).map_err(|error| error.to_string())?;
            bundle.verify().map_err(|flaw| flaw.to_string())?;
            document = bundle.evidence;
        }
        let is_project = document.get("modules").is_some();
        let modules = match document.get("modules") {
            Some(_) if !document["rubric_version"].is_u64() => return Err("it has no rubric_version".into()),
            Some(modules) => Vec::deserialize(modules),
            None => ModuleMap::deserialize(&document).map(|only| vec![only]),
        };
        let map = Self { modules: modules.map_err(|error| error.to_string())?, document, is_project };
        let mut ids = std::collections::BTreeSet::new();
        let repeated = map.nodes().find(|node| !ids.insert(&node.node_id)).map(|node| node.node_id.clone());
        repeated.map_or(Ok(map), |id| Err(format!("it holds {id} twice")))
    }

    pub fn name(&self) -> &str {
        if self.is_project { PROJECT } else { &self.modules[0].module }
    }

    /// What it is a map of, in a sentence.
    pub fn subject(&self) -> &str {
        if self.is_project { "the project" } else { self.name() }
    }

    pub fn reference(&self) -> String {
        sm_evidence::reference(&self.document)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &NodeMap> {
        self.modules.iter().flat_map(|module| &module.nodes)
    }
}
