//! Receipts for `sm`'s own documents, and the store for a user's.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sm_evidence::{Bundle, Flaw, Outcome, Phase, Receipt, canonical, reference, reference_of_bytes};

use crate::error::{Error, Result};
use crate::output::json_line;
use crate::system::files;
use sm_model::{Delta, Map, Plan, Survey, Verification};

pub const TOOL: &str = concat!("sm@", env!("CARGO_PKG_VERSION"));

pub fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// What a receipt says, before it is tied to evidence.
pub struct ReceiptDraft {
    pub phase: Phase,
    pub outcome: Outcome,
    pub hypothesis: String,
    pub assertion: String,
    pub instrumentation: Vec<String>,
}

impl ReceiptDraft {
    /// One that rests on a run of the engine.
    fn from_survey(
        survey: &Survey,
        phase: Phase,
        is_verified: bool,
        hypothesis: String,
        assertion: String,
    ) -> Self {
        let ours = [TOOL.to_owned(), format!("sm-rubric@v{}", survey.rubric.version)];
        let (languages, tools): (Vec<_>, Vec<_>) =
            survey.instrumentation.iter().cloned().partition(|name| !name.contains('@'));
        let outcome = if is_verified { Outcome::Verified } else { Outcome::Inconclusive };
        Self {
            phase,
            outcome,
            hypothesis,
            assertion,
            instrumentation: [languages, tools, ours.into()].concat(),
        }
    }

    pub fn of_map(survey: &Survey, map: &Map) -> Self {
        let gaps = survey.cells().filter(|cell| cell.verdict().is_gap()).count();
        let hypothesis = format!("the tests prove {} at every level", map.subject());
        Self::from_survey(
            survey,
            Phase::Review,
            gaps == 0 && !survey.is_unfinished(),
            hypothesis,
            format!("nodes: {}, gaps: {gaps}", map.nodes().count()),
        )
    }

    pub fn of_plan(survey: &Survey, plan: &Plan) -> Self {
        let hypothesis = format!("these tests would close the gaps of {}", Map::of(survey).subject());
        Self::from_survey(
            survey,
            Phase::Assert,
            false,
            hypothesis,
            format!("gaps planned: {}", plan.items.len()),
        )
    }

    pub fn of_verification(survey: &Survey, verification: &Verification) -> Self {
        let accepted = verification.verdicts.iter().filter(|ruling| ruling.accepted).count();
        let hypothesis = format!("the proposed tests close their gaps in {}", Map::of(survey).subject());
        let assertion = format!("proposals: {}, accepted: {accepted}", verification.verdicts.len());
        Self::from_survey(survey, Phase::Review, verification.is_success(), hypothesis, assertion)
    }

    pub fn of_delta(delta: &Delta) -> Self {
        let [regressed, new_gaps, closed] = [&delta.regressed, &delta.new_gaps, &delta.closed].map(Vec::len);
        Self {
            phase: Phase::Review,
            outcome: match (regressed, &delta.unfinished) {
                (0, None) => Outcome::Verified,
                (_, Some(_)) => Outcome::Inconclusive,
                _ => Outcome::Falsified,
            },
            hypothesis: "the change loses no proof".into(),
            assertion: format!("regressed: {regressed}, new gaps: {new_gaps}, closed: {closed}"),
            instrumentation: vec![TOOL.into()],
        }
    }

    pub fn receipt(self, evidence_ref: String) -> Receipt {
        let Self { phase, outcome, hypothesis, assertion, instrumentation } = self;
        Receipt {
            hypothesis,
            assertion,
            instrumentation,
            ..Receipt::new(phase, outcome, now(), evidence_ref)
        }
    }

    pub fn bundle(self, evidence: &Value) -> Bundle {
        Bundle { receipt: self.receipt(reference(evidence)), evidence: evidence.clone() }
    }
}

/// The bytes of an evidence file that are hashed: the canonical form of JSON, and anything else as it is.
pub fn hashed_bytes(file: &Path) -> Result<Vec<u8>> {
    match files::read_json::<Value>(file, "JSON") {
        Ok(document) => Ok(canonical(&document).into_bytes()),
        Err(_) => files::read_bytes(file),
    }
}

/// Where content of this reference lies in the store at `folder`.
fn stored(folder: &Path, reference: &str, extension: &str) -> PathBuf {
    folder.join(reference.trim_start_matches("sha256:")).with_extension(extension)
}

const RECEIPT: &str = "receipt.json";
const EVIDENCE: &str = "evidence";

/// Stores a receipt and its evidence, each by its hash. Gives the receipt's file.
pub fn store(folder: &Path, draft: ReceiptDraft, evidence: &[u8]) -> Result<(Receipt, PathBuf)> {
    let receipt = draft.receipt(reference_of_bytes(evidence));
    let file = stored(folder, &reference(&json!(receipt)), RECEIPT);
    files::write(&stored(folder, &receipt.evidence_ref, EVIDENCE), evidence)?;
    files::write(&file, json_line(&receipt))?;
    Ok((receipt, file))
}

pub enum Integrity {
    Sound(&'static str),
    Altered(String),
}

/// Verifies a bundle, or a receipt against `evidence` or against what is stored beside it.
pub fn check(file: &Path, evidence: Option<&Path>) -> Result<Integrity> {
    let text = files::read_text(file)?;
    let document: Value = files::parse_json(file, &text, "a bundle or a receipt")?;
    let judge = |verified: std::result::Result<(), Flaw>, sound| match verified {
        Ok(()) => Ok(Integrity::Sound(sound)),
        Err(flaw @ Flaw::Version(_)) => Err(Error::in_file(file, flaw).hint("a newer sm may read it")),
        Err(flaw) => Ok(Integrity::Altered(flaw.to_string())),
    };
    if document.get("receipt").is_some() {
        return judge(
            files::parse_json::<Bundle>(file, &text, "a bundle")?.verify(),
            "its evidence matches its receipt",
        );
    }
    let receipt: Receipt = files::parse_json(file, &text, "a bundle or a receipt")?;
    if let Err(flaw) = receipt.verify() {
        return judge(Err(flaw), "");
    }
    let folder = file.parent().unwrap_or(file);
    let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(RECEIPT)?.strip_suffix('.'));
    let is_stored =
        name.is_some_and(|name| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit()));
    if is_stored && stored(folder, &reference(&document), RECEIPT) != file {
        return Ok(Integrity::Altered("it does not hash to its own name".into()));
    }
    let beside = stored(folder, &receipt.evidence_ref, EVIDENCE);
    match evidence
        .or((is_stored || beside.exists()).then_some(&beside))
        .map(hashed_bytes)
        .transpose()?
        .map(|bytes| reference_of_bytes(&bytes))
    {
        None => {
            Ok(Integrity::Sound("the receipt is well formed; pass --evidence to check what it refers to"))
        }
        Some(found) if found == receipt.evidence_ref => Ok(Integrity::Sound("its evidence matches it")),
        Some(found) => judge(Err(Flaw::Altered { found }), ""),
    }
}
