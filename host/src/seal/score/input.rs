//! Test results, in the specification's JSON or in JUnit XML. What is not understood is refused.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde_json::Value;

use super::{Results, TestResult, category, junit};
use crate::error::{Error, Result};
use crate::system::files;

const SHAPE: &str = r#"give JUnit XML, or JSON such as {"tests": [{"name": "adds", "status": "passed"}]}"#;

/// The results in all of `places`, each a file or a folder of them.
pub fn read(places: &[PathBuf]) -> Result<Results> {
    let (mut all, mut seen) = (Results::default(), HashSet::new());
    for place in places {
        for file in if place.is_dir() { files_in(place)? } else { vec![place.clone()] } {
            if seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
                let results = parse(&file, &files::read_text(&file)?)?;
                all.tests.extend(results.tests);
                all.skipped += results.skipped;
            }
        }
    }
    Ok(all)
}

/// The result files at any depth in `folder`, sorted. Beside its `TEST-*.xml`, Surefire writes other XML.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in WalkBuilder::new(folder).standard_filters(false).sort_by_file_path(Path::cmp).build() {
        found.push(entry.map_err(|error| Error::in_file(folder, error))?.into_path());
    }
    let has_extension = |file: &Path, wanted: &str| {
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
    };
    found.retain(|file| file.is_file() && (has_extension(file, "xml") || has_extension(file, "json")));
    let is_surefire =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"TEST-"));
    if found.iter().any(is_surefire) {
        found.retain(is_surefire);
    }
    if found.is_empty() {
        return Err(Error::in_file(folder, "it holds no XML or JSON file").hint("did the tests run?"));
    }
    Ok(found)
}

pub fn parse(file: &Path, text: &str) -> Result<Results> {
    let results = if text.trim_start().starts_with('<') {
        junit::parse(text)
    } else {
        from_json(&files::parse_json(file, text, "test results").map_err(|error| error.hint(SHAPE))?)
    };
    results.map_err(|cause| Error::in_file(file, cause).hint(SHAPE))
}

/// Whether a test with this status has failed. `None` if it was skipped.
pub(super) fn has_failed(status: &str) -> std::result::Result<Option<bool>, String> {
    match status.trim().to_lowercase().as_str() {
        "passed" => Ok(Some(false)),
        "failed" | "error" | "errored" => Ok(Some(true)),
        "skipped" => Ok(None),
        _ => Err(format!("the status {status:?} is none of passed, failed, error and skipped")),
    }
}

fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut entries = object.as_object()?.iter();
    object
        .get(name)
        .or_else(|| entries.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value))
}

fn from_json(document: &Value) -> std::result::Result<Results, String> {
    let mut results = Results::default();
    for (index, test) in field(document, "tests")
        .and_then(Value::as_array)
        .ok_or("it has no list called `tests`")?
        .iter()
        .enumerate()
    {
        let text = |name| match field(test, name) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        let Some(has_failed) =
            has_failed(&text("status")).map_err(|cause| format!("test {}: {cause}", index + 1))?
        else {
            results.skipped += 1;
            continue;
        };
        let [name, expected, actual, message] = ["name", "expected", "actual", "message"].map(text);
        results.tests.push(TestResult {
            name,
            has_failed,
            category: category([&*text("category")]),
            expected,
            actual,
            message,
            ..Default::default()
        });
    }
    Ok(results)
}
