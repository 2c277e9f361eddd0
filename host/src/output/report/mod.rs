//! Reports for browsers and for other tools.

pub mod annotations;
pub mod elements;
pub mod explanation;
pub mod html;
pub mod sarif;

use sm_rubric::Verdict;
use sm_sdk::{Lines, Span};

use sm_model::{Cell, Finding, Flaw, Module, Site, Survey};

/// One surviving edit, or one other site that is a gap.
pub struct ShownGap<'a> {
    pub cell: Cell<'a>,
    pub site: &'a Site,
    pub verdict: Verdict,
    pub span: Span,
    pub message: String,
    /// What it is called, wherever it moves to.
    id: String,
}

pub fn shown_gaps(survey: &Survey) -> Vec<ShownGap<'_>> {
    let mut all = Vec::new();
    for cell in survey.cells() {
        for Finding { site, ordinal, flaw, .. } in
            cell.findings(|site| site.verdict().is_gap() && cell.owns(site))
        {
            let (span, what) = match flaw {
                Flaw::Survivor(mutant, change) => {
                    let advice =
                        if change.advice.is_empty() { change.advice } else { format!(". {}", change.advice) };
                    (mutant.span(), format!("no test noticed `{}`{advice}", change.after.trim()))
                }
                Flaw::Shortfall(why) => (site.span, why),
            };
            let message = format!("{}: {what}", cell.node.name);
            let id = format!("{}/{ordinal}", cell.module.site_id(cell.node, site));
            all.push(ShownGap { cell, site, verdict: site.verdict(), span, message, id });
        }
    }
    all
}

/// `prefix` is the project's folder from the top of its repository.
fn path_in_repository(prefix: &str, path: &str) -> String {
    std::path::Path::new(prefix).join(path).display().to_string()
}

/// The line and the column of `offset`, both from 1, with columns in UTF-16 units as editors count them.
pub fn position(module: &Module, lines: &Lines, offset: usize) -> (usize, usize) {
    let line = lines.number(offset);
    (line, module.text[lines.start(line).unwrap_or(offset)..offset].encode_utf16().count() + 1)
}
