//! The mutation-testing-elements report, which Stryker's viewer reads.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use sm_sdk::{Edit, End};

use super::position;
use sm_model::{Module, Outcome, Survey};

pub fn render(survey: &Survey) -> Value {
    let mut test_files: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for test in survey.suites.iter().flat_map(|suite| &suite.tests) {
        test_files.entry(&test.file).or_default().insert(&test.name);
    }
    let tests = |names: BTreeSet<&str>| {
        json!({
            "tests": Vec::from_iter(names.iter().map(|name| json!({ "id": name, "name": name }))),
        })
    };
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "Shadow Mirror", "version": env!("CARGO_PKG_VERSION") },
        "files": BTreeMap::from_iter(survey.modules.iter().map(|module| (&module.path, file(module)))),
        "testFiles": BTreeMap::from_iter(test_files.into_iter().map(|(file, names)| (file, tests(names)))),
    })
}

fn file(module: &Module) -> Value {
    let lines = module.lines();
    let place = |offset| {
        let (line, column) = position(module, lines, offset);
        json!({ "line": line, "column": column })
    };
    let mut mutants = Vec::new();
    for site in module.sites.iter().filter(|site| module.nodes[site.node].is_selected && !site.is_delay) {
        for mutant in &site.mutants {
            let (status, killer) = match &mutant.outcome {
                _ if site.ignored.is_some() => ("Ignored", None),
                None if site.ran => ("Pending", None),
                None => ("NoCoverage", None),
                Some(Outcome::Killed { end: End::OutOfCpu | End::OutOfTime, test, .. }) => {
                    ("Timeout", test.as_ref())
                }
                Some(Outcome::Killed { test, .. }) => ("Killed", test.as_ref()),
                Some(Outcome::Survived) => ("Survived", None),
                Some(Outcome::NotBuilt { .. } | Outcome::Rejected) => ("CompileError", None),
                Some(Outcome::Unknown { .. } | Outcome::Refused { .. }) => ("RuntimeError", None),
            };
            let (span, covering) = (mutant.span(), module.test_names(&site.tests));
            let reason = site.ignored.clone().or(mutant.outcome.as_ref().map(Outcome::to_string));
            mutants.push(json!({
                "id": format!("{}#{}", module.path, mutants.len()),
                "mutatorName": mutant.operator,
                "description": site.level,
                "location": { "start": place(span.start), "end": place(span.end) },
                "replacement": Edit::apply_within(&mutant.edits, &module.text, span).unwrap_or_default(),
                "status": status,
                "statusReason": reason.unwrap_or_default(),
                "killedBy": Vec::from_iter(killer.filter(|killer| covering.contains(&killer.as_str()))),
                "coveredBy": covering,
            }));
        }
    }
    json!({ "language": module.language, "source": module.text, "mutants": mutants })
}
