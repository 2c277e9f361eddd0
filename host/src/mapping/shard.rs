//! One machine's share of a map, and the merge of all the shares.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::{Error, Result};
use crate::mapping::receipts::TOOL;
use crate::system::files;
use sm_model::Shard;
use sm_model::Survey;

/// Passed between the jobs of one run, and read only by the `sm` that wrote it.
#[derive(Serialize, Deserialize)]
pub struct ShardFile {
    shard: Shard,
    tool: String,
    survey: Survey,
    /// Of `survey`, so that a damaged file is refused before anything is looked up in it.
    survey_ref: String,
}

impl ShardFile {
    pub fn new(shard: Shard, survey: Survey) -> Self {
        Self { shard, tool: TOOL.into(), survey_ref: sm_evidence::reference(&json!(survey)), survey }
    }

    /// What every share of one run has in common: the code, the rubric, the tests, and their coverage.
    fn work(&self) -> String {
        let modules = self.survey.modules.iter().map(|module| {
            let nodes: Vec<_> = module.nodes.iter().map(|node| (node.is_selected, &node.detected)).collect();
            let sites: Vec<_> = module.sites.iter().map(|site| (&site.ignored, site.mutants.len())).collect();
            json!([module.path, module.text, module.covered_lines, module.num_statements, nodes, sites])
        });
        let suites: Vec<_> = self.survey.suites.iter().map(|suite| (&suite.tests, &suite.sources)).collect();
        json!([
            self.shard.count,
            self.survey.rubric,
            self.survey.is_one_file,
            self.survey.diff_base,
            Vec::from_iter(modules),
            suites
        ])
        .to_string()
    }
}

pub fn merge(shard_files: &[PathBuf]) -> Result<Survey> {
    let mut shares: Vec<(&PathBuf, ShardFile)> = Vec::new();
    for file in shard_files {
        let share: ShardFile = files::read_json(file, "a shard")
            .map_err(|error| error.hint("`sm map --shard I/N` writes one"))?;
        if share.tool != TOOL || share.survey_ref != sm_evidence::reference(&json!(share.survey)) {
            return Err(Error::in_file(file, format!("it is damaged, or is not from this sm ({TOOL})"))
                .hint("run that shard again"));
        }
        if let Some((other, _)) = shares.first().filter(|(_, first)| first.work() != share.work()) {
            return Err(Error::in_file(
                file,
                format!("it is a shard of another run than {}", other.display()),
            )
            .hint("run every shard on the same commit, with the same arguments and the same N"));
        }
        if let Some((other, _)) = shares.iter().find(|(_, other)| other.shard == share.shard) {
            return Err(Error::in_file(
                file,
                format!("it repeats shard {}, which {} is", share.shard.index, other.display()),
            ));
        }
        shares.push((file, share));
    }
    let count = shares.first().map_or(1, |(_, share)| share.shard.count);
    let missing = (1..=count).find(|index| !shares.iter().any(|(_, share)| share.shard.index == *index));
    let (None, Some((_, ShardFile { mut survey, .. }))) = (missing, shares.pop()) else {
        return Err(Error::input(format!("shard {}/{count} is missing", missing.unwrap_or(1)))
            .hint("pass the file of every shard"));
    };
    for (_, share) in shares {
        for (suite, other) in survey.suites.iter_mut().zip(&share.survey.suites) {
            suite.is_cut_short |= other.is_cut_short;
            suite.flaky.extend(Vec::from_iter(
                other.flaky.iter().filter(|name| !suite.flaky.contains(name)).cloned(),
            ));
        }
        // A gaps' run may have shown one shard that some code runs, though coverage has missed it.
        for (module, other) in survey.modules.iter_mut().zip(&share.survey.modules) {
            module
                .nodes
                .iter_mut()
                .zip(&other.nodes)
                .for_each(|(node, other)| node.executed |= other.executed);
            module.sites.iter_mut().zip(&other.sites).for_each(|(site, other)| site.ran |= other.ran);
        }
        let mutants =
            survey.modules.iter_mut().flat_map(|module| &mut module.sites).flat_map(|site| &mut site.mutants);
        for (mutant, other) in mutants.zip(share.survey.mutants()) {
            mutant.outcome = mutant.outcome.take().or_else(|| other.outcome.clone());
        }
    }
    Ok(survey)
}
