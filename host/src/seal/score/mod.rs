//! The Shadow Score: the share of the sealed tests that an implementation fails.

pub mod input;
mod junit;
pub mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const CATEGORIES: [&str; 4] = ["happy_path", "edge_case", "error_handling", "security"];
const UNKNOWN: &str = "unknown";

/// One test that ran to a result.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TestResult {
    pub name: String,
    pub has_failed: bool,
    /// One of [`CATEGORIES`], or `unknown`.
    pub category: String,
    pub expected: String,
    pub actual: String,
    pub message: String,
    /// The text of the failing statement. It is in no report.
    pub assertion: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub tests: Vec<TestResult>,
    /// A skipped test has not passed, and is left out of the total.
    pub skipped: usize,
}

/// The first of `words` that names a category, in any case and with `-` or a space for `_`.
pub fn category<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let known = |word: &str| {
        let word = word.trim().to_lowercase().replace(['-', ' '], "_");
        CATEGORIES.into_iter().find(|category| word == *category || word.strip_suffix('s') == Some(category))
    };
    words.into_iter().find_map(known).unwrap_or(UNKNOWN).to_owned()
}

/// To one decimal, as Python's `round` does: by the float's exact value, and to even on a tie.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.1}").parse().unwrap_or(value)
}

impl Results {
    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.has_failed)
    }

    fn exact_score(&self) -> f64 {
        if self.tests.is_empty() {
            0.0
        } else {
            self.failures().count() as f64 / self.tests.len() as f64 * 100.0
        }
    }

    pub fn score(&self) -> f64 {
        rounded(self.exact_score())
    }

    /// From the unrounded score.
    fn level(&self) -> &'static str {
        let levels = [(0.0, "perfect"), (15.0, "minor"), (30.0, "moderate"), (50.0, "significant")];
        levels
            .into_iter()
            .find(|(most, _)| self.exact_score() <= *most)
            .map_or("critical", |(_, level)| level)
    }

    fn totals(&self) -> Value {
        let (total, failed) = (self.tests.len(), self.failures().count());
        json!({ "total": total, "passed": total - failed, "failed": failed })
    }

    /// What a reader should know, and the report has no field for.
    pub fn warnings(&self, suite: &str) -> Vec<String> {
        let skipped = (self.skipped > 0).then(|| {
            format!(
                "{} of the {suite} suite's tests were skipped, and are left out of its total",
                self.skipped
            )
        });
        skipped
            .into_iter()
            .chain(self.tests.is_empty().then(|| format!("the {suite} suite is empty, so it shows nothing")))
            .collect()
    }
}

/// The report of conformance level 1.
pub fn report(sealed: &Results, open: Option<&Results>) -> Value {
    let failure = |test: &TestResult| {
        json!({
            "test_name": test.name,
            "category": test.category,
            "expected": test.expected,
            "actual": test.actual,
            "message": test.message,
        })
    };
    let mut report = json!({
        "shadow_score_spec_version": "2.0.0",
        "report": { "shadow_score": sealed.score(), "level": sealed.level() },
        "sealed_tests": sealed.totals(),
        "failures": Vec::from_iter(sealed.failures().map(failure)),
    });
    if let Some(open) = open {
        let compare = |category| {
            let [sealed, open] = [sealed, open]
                .map(|suite| suite.tests.iter().filter(|test| test.category == category).count() as i64);
            (category, json!({ "sealed": sealed, "open": open, "delta": sealed - open }))
        };
        report["open_tests"] = open.totals();
        report["coverage_comparison"] = json!(BTreeMap::from(CATEGORIES.map(compare)));
    }
    report
}

/// Whether `report` fails a threshold. An advisory score passes none, and nor does a suite in which
/// nothing ran.
pub fn fails(report: &Value, threshold: f64) -> bool {
    report["report"]["advisory"] == true
        || report["sealed_tests"]["total"] == 0
        || report["report"]["shadow_score"].as_f64().is_none_or(|score| score > threshold)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing(failed: usize, total: usize) -> Results {
        Results {
            tests: (0..total)
                .map(|index| TestResult { has_failed: index < failed, ..Default::default() })
                .collect(),
            skipped: 0,
        }
    }

    #[test]
    fn ties_round_to_even() {
        assert_eq!([failing(1, 16).score(), failing(3, 16).score(), failing(0, 0).score()], [6.2, 18.8, 0.0]);
    }

    #[test]
    fn the_level_comes_from_the_unrounded_score() {
        let levels = [(0, 5), (1, 4000), (3, 20), (601, 4000), (1, 2), (2, 3)]
            .map(|(failed, total)| failing(failed, total).level());
        assert_eq!(levels, ["perfect", "minor", "minor", "moderate", "significant", "critical"]);
    }
}
