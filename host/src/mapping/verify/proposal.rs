//! Proposed tests, and the test files that they join.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::mapping::stubs;
use crate::project::context::Context;
use crate::project::tree;
use crate::system::files;
use sm_model::{Cell, SuiteSummary};

/// One test that claims to close one cell.
#[derive(Clone, Deserialize, schemars::JsonSchema)]
pub struct Proposal {
    /// The node, as `path::qualname`.
    pub node_id: String,
    /// The level that the test closes.
    pub level: String,
    /// The test's source. It is read as if appended to the test file.
    pub candidate_src: String,
    /// What to call it in the result.
    pub label: Option<String>,
    /// The test file to join. By default, the one that the plan names.
    pub test_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Written {
    node_id: String,
    level: String,
    candidate: Option<PathBuf>,
    candidate_src: Option<String>,
    label: Option<String>,
    test_file: Option<PathBuf>,
}

/// Reads a proposals file. A candidate is looked for from `here`, and then beside that file.
pub fn read(file: &Path, here: &Path) -> Result<Vec<Proposal>> {
    let shape =
        r#"write [{"node_id": "shop.py::charge", "level": "functional", "candidate": "test_charge.py"}]"#;
    let written: Vec<Written> =
        files::read_json(file, "a list of proposals").map_err(|error| error.hint(shape))?;
    if written.is_empty() {
        return Err(Error::in_file(file, "it holds no proposal").hint(shape));
    }
    let proposal = |Written { node_id, level, candidate, candidate_src, label, test_file }| {
        let read = |candidate: &PathBuf| {
            let beside = file.with_file_name(candidate);
            files::read_text(
                &Some(here.join(candidate))
                    .filter(|first| first.exists() || !beside.exists())
                    .unwrap_or(beside),
            )
        };
        let candidate_src = candidate.as_ref().map(read).transpose()?.or(candidate_src);
        let candidate_src = candidate_src.ok_or_else(|| {
            Error::in_file(file, format!("the proposal for {node_id} has no `candidate`")).hint(shape)
        })?;
        let label = label.or_else(|| Some(candidate?.file_name()?.to_string_lossy().into_owned()));
        Ok(Proposal { node_id, level, candidate_src, label, test_file })
    };
    written.into_iter().map(proposal).collect()
}

impl Proposal {
    /// The file that it names, or else the one that suits its node.
    pub fn test_file(&self, context: &Context, cell: Cell<'_>, suite: &SuiteSummary) -> Result<String> {
        if let Some(named) = &self.test_file {
            let path = context
                .here
                .join(named)
                .canonicalize()
                .ok()
                .and_then(|file| tree::relative(&context.root, &file));
            return path.filter(|path| suite.tests.iter().any(|test| test.file == *path)).ok_or_else(|| {
                Error::in_file(named, "it is not one of the test files that run")
                    .hint("correct the proposal's `test_file`, or leave it out")
            });
        }
        stubs::test_file(context, cell, &suite.tests).ok_or_else(|| {
            Error::input("there is no test file for a candidate to join").hint("add one with a test in it")
        })
    }
}
