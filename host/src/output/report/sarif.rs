//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use super::{ShownGap, path_in_repository, position, shown_gaps};
use sm_model::Survey;

/// `prefix` is the project's folder from the top of its repository.
pub fn render(survey: &Survey, prefix: &str) -> Value {
    let rule = |level: &sm_rubric::Level| {
        json!({
            "id": level.name,
            "shortDescription": { "text": level.question },
            "help": { "text": level.obligation },
        })
    };
    let result = |gap: &ShownGap<'_>| {
        let (module, lines) = (gap.cell.module, gap.cell.module.lines());
        let (start, end) = (position(module, lines, gap.span.start), position(module, lines, gap.span.end));
        json!({
            "ruleId": gap.cell.level.name,
            "level": "warning",
            "message": { "text": escaped(&gap.message) },
            "locations": [{
                "physicalLocation": {
                    "artifactLocation": {
                        "uri": uri(&path_in_repository(prefix, &module.path)),
                        "uriBaseId": "%SRCROOT%",
                    },
                    "region": {
                        "startLine": start.0,
                        "startColumn": start.1,
                        "endLine": end.0,
                        "endColumn": end.1,
                    },
                },
                "logicalLocations": [{ "fullyQualifiedName": gap.cell.id(), "kind": "function" }],
            }],
            // GitHub's upload adds the fingerprint that code scanning reads, and warns if it finds another there.
            "partialFingerprints": { "site/v1": gap.id },
            "properties": { "verdict": gap.verdict },
        })
    };
    let driver = json!({
        "name": "Shadow Mirror",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(survey.rubric.levels.iter().map(rule)),
    });
    let cut = format!(
        "The budget ran out with {} of the mutants untried, so there may be more gaps.",
        survey.untried()
    );
    let notes = Vec::from_iter(
        (survey.untried() > 0).then(|| json!({ "level": "warning", "message": { "text": cut } })),
    );
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{ "executionSuccessful": notes.is_empty(), "toolExecutionNotifications": notes }],
            "columnKind": "utf16CodeUnits",
            "results": Vec::from_iter(shown_gaps(survey).iter().map(result)),
        }],
    })
}

/// In a message, braces are placeholders, and square brackets make links.
fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]")
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
