//! Turns the worker's account of the functions that a run entered into the host's.

use std::collections::BTreeMap;
use std::path::Path;

use sm_sdk::{Lines, Run, RunReport, Visit};

use super::PytestSession;

impl PytestSession {
    /// The worker knows modules by real path, and numbers the lines of the mutated text.
    pub(super) fn translate(&self, report: &mut RunReport, run: &Run) -> Option<()> {
        let shift = run.overlay.as_ref().and_then(|overlay| {
            let text = self.suite.module(&overlay.path).ok()?;
            let breaks = |text: &str| text.matches('\n').count().cast_signed();
            let lost: isize =
                overlay.edits.iter().map(|edit| breaks(&text[edit.span.range()]) - breaks(&edit.text)).sum();
            (lost != 0).then(|| (&overlay.path, Lines::new(text).number(overlay.edits[0].span.start), lost))
        });
        // A module that was loaded before its mutant came has the old numbers, so a line may be either.
        let lines = |path: &String, line: usize| {
            let moved = shift.filter(|&(edited_path, edited, _)| path == edited_path && line > edited);
            std::iter::once(line).chain(moved.map(|(_, _, lost)| line.saturating_add_signed(lost)))
        };
        let (mut entered, mut visits) = (BTreeMap::new(), Vec::new());
        for (file, first_lines) in report.entered.take()? {
            let path = self.paths.get(Path::new(&file))?;
            entered
                .insert(path.clone(), first_lines.into_iter().flat_map(|line| lines(path, line)).collect());
        }
        for visit in &report.visits {
            let path = self.paths.get(Path::new(&visit.path))?;
            visits.extend(lines(path, visit.line).map(|line| Visit {
                path: path.clone(),
                line,
                ..visit.clone()
            }));
        }
        (report.entered, report.visits) = (Some(entered), visits);
        Some(())
    }
}
