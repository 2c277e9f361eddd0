//! The report of an envelope, which claims only what its record has earned.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use sm_evidence::{Outcome, Phase};

use super::vault::{Envelope, Validation};
use crate::mapping::receipts::{ReceiptDraft, TOOL};
use crate::seal::score;

impl Envelope {
    pub fn families(&self) -> BTreeSet<&str> {
        self.suites.iter().map(|suite| &*suite.author.family).collect()
    }

    pub fn cycles_completed(&self) -> usize {
        self.validations.len().saturating_sub(1)
    }

    pub fn ambiguity(&self) -> Option<f64> {
        self.criteria.map(|criteria| self.contradictions.len() as f64 / criteria as f64)
    }

    fn violation(&self) -> Option<&String> {
        self.assignments.iter().find_map(|assignment| assignment.violation.as_ref())
    }

    fn advisory_reasons(&self, last: &Validation) -> Vec<String> {
        let cut = self.specification_cut.then(|| "the specification was cut or summarised".to_owned());
        let unrun = last.unrun.iter().map(|suite| format!("the sealed suite {suite} failed to run"));
        let weak = self.violation().map(|violation| format!("independence is weak: {violation}"));
        weak.into_iter()
            .chain(self.broken.iter().map(|why| format!("the seal is broken: {why}")))
            .chain(cut)
            .chain(unrun)
            .chain(last.doubts.iter().cloned())
            .collect()
    }

    /// The level that was earned, and what stands in the way of the next.
    fn level(&self, first: &Validation, last: &Validation) -> (u32, Option<&'static str>) {
        let obstacles = [
            (1, self.broken.is_some(), "the seal is broken"),
            (1, !first.is_after_sealing, "the implementation was committed before the tests were sealed"),
            (
                2,
                self.cycles_completed() == 0 && last.sealed.failures().next().is_some(),
                "no hardening cycle has been completed",
            ),
            (3, !first.is_after_assignment, "independence was not checked before work started"),
            (3, self.specifier.is_none(), "the specifier's model was not recorded"),
            (3, self.violation().is_some(), "the implementer is not independent"),
        ];
        obstacles
            .into_iter()
            .find(|(_, applies, _)| *applies)
            .map_or((4, None), |(level, _, why)| (level, Some(why)))
    }

    /// `None` before the first validation.
    pub fn report(&self) -> Option<Value> {
        let (first, last) = (self.validations.first()?, self.validations.last()?);
        let (mut document, reasons, (level, obstacle)) = (
            score::report(&last.sealed, last.open.as_ref()),
            self.advisory_reasons(last),
            self.level(first, last),
        );
        let implementer = self.assignments.last().map(|assignment| &assignment.implementer);
        let is_also_author =
            self.specifier.as_ref().is_some_and(|specifier| self.families().contains(&*specifier.family));
        let notes: Vec<_> =
            (obstacle.map(|why| format!("level {} is not claimed: {why}", level + 1)).into_iter())
                .chain(is_also_author.then(|| "the specifier's family also wrote a sealed suite".into()))
                .chain((!self.canary_works).then(|| {
                    "the vault's file system keeps no access times, so the canary shows nothing".into()
                }))
                .chain(last.sealed.warnings("sealed"))
                .collect();
        let run = json!({
            "id": format!("{}-{}", self.id, self.validations.len()),
            "timestamp": last.timestamp,
            "commit": last.commit,
            "specification": self.specification,
            "specification_hash": self.specification_hash,
            "sealed_hash": self.sealed_hash,
            "seal_broken": self.broken.is_some(),
            "conformance_level": level,
            "independence": implementer.map(|_| if self.violation().is_some() { "weak" } else { "strong" }),
            "implementer_family": implementer.map(|author| &author.family),
            "implementer_model": implementer.map(|author| &author.model),
            "seal_author_families": self.families(),
            "seal_author_models": BTreeSet::from_iter(self.suites.iter().map(|suite| &suite.author.model)),
            "workspace_isolation": "strict",
            "spec_ambiguity": self.ambiguity(),
            "advisory": !reasons.is_empty(),
            "advisory_reason": (!reasons.is_empty()).then(|| reasons.join("; ")),
            "notes": notes,
        });
        document["report"]
            .as_object_mut()?
            .extend(run.as_object()?.clone().into_iter().filter(|(_, value)| !value.is_null()));
        let (initial, last_score, cycles) =
            (first.sealed.score(), last.sealed.score(), self.cycles_completed());
        let velocity =
            if cycles == 0 { 0.0 } else { ((initial - last_score) * 1e6 / cycles as f64).round() / 1e6 };
        document["hardening"] = json!({
            "cycles_completed": cycles,
            "max_cycles": self.max_cycles,
            "initial_shadow_score": initial,
            "final_shadow_score": last_score,
            "hardening_velocity": velocity,
            "max_reveal": self.max_reveal.as_deref().unwrap_or("count"),
        });
        last.proof.iter().for_each(|proof| document["proof"] = json!(proof));
        Some(document)
    }
}

pub fn receipt_draft(report: &Value) -> ReceiptDraft {
    let (run, tests) = (&report["report"], &report["sealed_tests"]);
    ReceiptDraft {
        phase: Phase::Review,
        outcome: match (run["advisory"] == true, tests["failed"] == 0) {
            (true, _) => Outcome::Inconclusive,
            (_, true) => Outcome::Verified,
            _ => Outcome::Falsified,
        },
        hypothesis: "the implementation passes tests that its author never saw".into(),
        assertion: format!(
            "sealed tests: {}, failed: {}, conformance level: {}",
            tests["total"], tests["failed"], run["conformance_level"]
        ),
        instrumentation: vec![TOOL.into(), "shadow-score@2.0.0".into()],
    }
}
