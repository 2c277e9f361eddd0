//! A survey, as diagnostics and code lenses.

use std::collections::{BTreeMap, HashMap};

use lsp_types::{CodeLens, Command, Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range};
use sm_model::{Cell, Module, Node, Survey};
use sm_rubric::Verdict;
use sm_sdk::{Lines, Span};

use super::SHOW_LEVELS;
use crate::output::report::{ShownGap, position, shown_gaps};
use crate::output::text::some_of;

const TESTS_NAMED: usize = 5;

pub fn range(module: &Module, lines: &Lines, span: Span) -> Range {
    let [start, end] = [span.start, span.end].map(|offset| {
        let (line, column) = position(module, lines, offset);
        Position::new(line as u32 - 1, column as u32 - 1)
    });
    Range { start, end }
}

pub fn diagnostic(gap: &ShownGap<'_>, lines: &Lines) -> Diagnostic {
    let (module, is_run) = (gap.cell.module, gap.verdict == Verdict::GapUnasserted);
    let tests = module.test_names(&gap.site.tests);
    let missed = if tests.is_empty() {
        String::new()
    } else {
        format!("\nMissed by {}", some_of(&tests, TESTS_NAMED))
    };
    Diagnostic {
        range: range(module, lines, gap.span),
        severity: Some(if is_run { DiagnosticSeverity::WARNING } else { DiagnosticSeverity::INFORMATION }),
        code: Some(NumberOrString::String(gap.cell.level.name.clone())),
        source: Some("sm".into()),
        message: format!("{}{missed}", gap.message),
        ..Diagnostic::default()
    }
}

/// By the path of each module that has any.
pub fn diagnostics(survey: &Survey) -> BTreeMap<String, Vec<Diagnostic>> {
    let (mut by_path, mut lines) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for gap in shown_gaps(survey) {
        let module = gap.cell.module;
        let lines = lines.entry(&module.path).or_insert_with(|| module.lines());
        by_path.entry(module.path.clone()).or_default().push(diagnostic(&gap, lines));
    }
    by_path
}

/// One for each function, with a mark for each level.
pub fn lenses(survey: &Survey, module: &Module) -> Vec<CodeLens> {
    let lines = module.lines();
    let lens = |node: &Node| {
        let verdicts =
            || survey.rubric.levels.iter().map(|level| (&level.name, Cell { module, node, level }.verdict()));
        let title = Vec::from_iter(verdicts().map(|(level, verdict)| format!("{} {level}", verdict.mark())))
            .join("  ");
        let words =
            Vec::from_iter(verdicts().map(|(level, verdict)| format!("{level} is {verdict}"))).join(", ");
        let command =
            Command::new(title, SHOW_LEVELS.into(), Some(vec![format!("{}: {words}", node.name).into()]));
        let start = node.syntax.header.start;
        CodeLens {
            range: range(module, lines, Span { start, end: start }),
            command: Some(command),
            data: None,
        }
    };
    module.selected().map(lens).collect()
}
