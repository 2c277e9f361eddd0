//! The sealed-test protocol: who may do what next, and what the implementer may be told.

mod disclosure;
mod family;
mod report;
pub mod score;
mod steering;
mod validation;
mod vault;

pub use family::Author;
pub use report::receipt_draft;
use serde_json::{Value, json};
pub use validation::Validator;
use vault::Assignment;
pub use vault::{Envelope, SealedSuite, Vault};

use crate::error::{Error, Kind, Result};

fn refusal(message: impl Into<String>) -> Error {
    Error::new(Kind::Refused, message)
}

impl Vault {
    /// Records who implements from now on. A violation is refused, unless the report may be advisory.
    pub fn assign(
        &mut self,
        implementer: Author,
        head: Option<String>,
        may_be_advisory: bool,
    ) -> Result<Option<String>> {
        let authors = self.envelope.suites.iter().map(|suite| (&suite.author, "a seal author"));
        let mut others =
            authors.chain(self.envelope.specifier.iter().map(|specifier| (specifier, "the specifier")));
        let violation = others.find(|(other, _)| other.family == implementer.family).map(|(other, role)| {
            format!(
                "the implementer {} and {role}, {}, are both of the family {}",
                implementer.model, other.model, other.family
            )
        });
        if let Some(violation) = violation.as_ref().filter(|_| !may_be_advisory) {
            return Err(refusal(violation)
                .hint("choose a model of another family, or pass --advisory for a report that says so"));
        }
        self.envelope.assignments.push(Assignment { implementer, violation: violation.clone(), head });
        self.save().map(|()| violation)
    }

    /// Checks the seal, and records any breach for good. An altered vault gives no score at all.
    pub fn check_seal(&mut self) -> Result<()> {
        let is_altered = !self.hash().is_ok_and(|hash| hash == self.envelope.sealed_hash);
        let was_read = self.envelope.canary_works && self.was_canary_read();
        if self.envelope.broken.is_none() && (is_altered || was_read) {
            self.envelope.broken =
                Some(if is_altered { "the sealed files were altered" } else { "the canary was read" }.into());
            self.save()?;
        }
        if is_altered {
            return Err(refusal("the sealed files do not match their hash, so no score is valid")
                .hint("seal the suite anew, in a new vault"));
        }
        Ok(())
    }

    /// Whether `commit` may be validated now. Each new commit after the first completes a cycle.
    pub fn admit(&mut self, commit: &str) -> Result<()> {
        self.check_seal()?;
        if self.envelope.families().len() > 1 && self.envelope.criteria.is_none() {
            return Err(Error::input("suites of several families need the specification's ambiguity")
                .hint("record it with `sm seal ambiguity`"));
        }
        if self.envelope.validations.last().is_some_and(|last| last.commit != commit) {
            self.check_cycles()
        } else {
            Ok(())
        }
    }

    fn check_cycles(&self) -> Result<()> {
        match self.envelope.max_cycles {
            most if self.envelope.cycles_completed() >= most => {
                Err(refusal(format!("all {most} hardening cycles are used up"))
                    .hint("hand the work over to a person"))
            }
            _ => Ok(()),
        }
    }

    /// Validating the same commit again replaces its result.
    pub fn record(&mut self, validation: vault::Validation) -> Result<()> {
        self.envelope.validations.pop_if(|last| last.commit == validation.commit);
        self.envelope.validations.push(validation);
        self.save()?;
        self.check_seal()
    }

    /// All that the implementer may be told for the next cycle.
    pub fn feedback(&mut self, reveals_assertions: bool) -> Result<Value> {
        self.check_seal()?;
        let (cycle, most) = (self.envelope.validations.len(), self.envelope.max_cycles);
        let last = self.envelope.validations.last().ok_or_else(nothing_validated)?;
        if last.sealed.failures().next().is_some() {
            self.check_cycles()?;
        }
        if reveals_assertions && cycle != most {
            return Err(refusal(format!(
                "assertions may be shown only in the last cycle, and this is cycle {cycle} of {most}"
            )));
        }
        // An earlier sm stored messages that were screened less strictly.
        let secret = self.secret()?;
        let failure = |test: &crate::seal::score::TestResult| {
            let test = secret.screen(test);
            let mut told = json!({
                "test_name": test.name,
                "expected": test.expected,
                "actual": test.actual,
                "message": test.message,
            });
            if reveals_assertions {
                told["assertion"] = json!(test.assertion);
            }
            told
        };
        let failures: Vec<_> = last.sealed.failures().map(failure).collect();
        if !failures.is_empty() && self.envelope.max_reveal.as_deref() != Some("assertion") {
            self.envelope.max_reveal = Some(if reveals_assertions { "assertion" } else { "message" }.into());
            self.save()?;
        }
        Ok(json!({
            "cycle": cycle,
            "max_cycles": most,
            "failures": failures,
            "ambiguous_criteria": self.envelope.contradictions,
        }))
    }
}

pub fn nothing_validated() -> Error {
    Error::input("nothing has been validated yet").hint("run `sm seal validate` first")
}
