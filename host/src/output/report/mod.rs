//! Reports for browsers and for other tools.

pub mod annotations;
pub mod elements;
pub mod explanation;
pub mod html;
pub mod sarif;

use sm_rubric::Verdict;
use sm_sdk::{Lines, Span};

use sm_model::{Cell, Module, Survey};

/// One surviving edit, or one other site that is a gap.
struct ShownGap<'a> {
    cell: Cell<'a>,
    verdict: Verdict,
    span: Span,
    message: String,
    /// What it is called, wherever it moves to.
    id: String,
}

fn shown_gaps(survey: &Survey) -> Vec<ShownGap<'_>> {
    let mut all = Vec::new();
    for cell in survey.cells() {
        for site in cell.gaps().filter(|site| cell.owns(site)) {
            let survivors = site.survivors().map(|mutant| {
                (mutant.span(), format!("no test noticed `{}`", cell.module.change(mutant).after.trim()))
            });
            for (index, (span, what)) in
                survivors.chain(site.shortfall().map(|why| (site.span, why))).enumerate()
            {
                let (message, id) = (
                    format!("{}: {what}", cell.node.name),
                    format!("{}/{index}", cell.module.site_id(cell.node, site)),
                );
                all.push(ShownGap { cell, verdict: site.verdict(), span, message, id });
            }
        }
    }
    all
}

/// `prefix` is the project's folder from the top of its repository.
fn path_in_repository(prefix: &str, module: &Module) -> String {
    std::path::Path::new(prefix).join(&module.path).display().to_string()
}

/// The line and the column of `offset`, both from 1, with columns in UTF-16 units as editors count them.
fn position(module: &Module, lines: &Lines, offset: usize) -> (usize, usize) {
    let line = lines.number(offset);
    (line, module.text[lines.start(line).unwrap_or(offset)..offset].encode_utf16().count() + 1)
}
