//! What the editor offers to do about a gap: to start its test, or to leave it out.

use lsp_types::{CodeAction, CodeActionKind, Position, Range, TextEdit, WorkspaceEdit};
use sm_model::{Module, Survey};
use sm_sdk::abi::Request;
use sm_sdk::{Edit, ParseRequest};

use super::{Server, views};
use crate::mapping::stubs;
use crate::output::report::{ShownGap, shown_gaps};
use crate::project::context::Context;
use crate::system::files;

/// A title, the path of a file, and where to put what text in it.
type Insertion = (String, String, Position, String);

impl Server<'_> {
    /// The actions for the gaps of `module` on the lines of `asked`.
    pub(super) fn actions(
        &self,
        context: &Context,
        survey: &Survey,
        module: &Module,
        asked: Range,
    ) -> Vec<CodeAction> {
        let (lines, mut actions) = (module.lines(), Vec::<CodeAction>::new());
        for gap in shown_gaps(survey).iter().filter(|gap| gap.cell.module.path == module.path) {
            let diagnostic = views::diagnostic(gap, lines);
            if diagnostic.range.end.line < asked.start.line || asked.end.line < diagnostic.range.start.line {
                continue;
            }
            for (title, path, at, text) in
                self.stub(context, survey, gap).into_iter().chain(ignore(context, gap))
            {
                let Some(uri) =
                    self.uri_of(&path).filter(|_| actions.iter().all(|other| other.title != title))
                else {
                    continue;
                };
                let ends_lines_with_return = self.text_of(&path).is_some_and(|text| text.contains("\r\n"));
                let text = if ends_lines_with_return { text.replace('\n', "\r\n") } else { text };
                actions.push(CodeAction {
                    title,
                    kind: Some(CodeActionKind::QUICKFIX),
                    diagnostics: Some(vec![diagnostic.clone()]),
                    edit: Some(WorkspaceEdit::new(
                        [(uri, vec![TextEdit::new(Range::new(at, at), text)])].into(),
                    )),
                    ..CodeAction::default()
                });
            }
        }
        actions
    }

    fn stub(&self, context: &Context, survey: &Survey, gap: &ShownGap<'_>) -> Option<Insertion> {
        let cell = gap.cell;
        let draft = stubs::drafts(context, survey, cell.module, &[cell]).ok()?.pop()?;
        let (stub, path) = (Some(draft.stub).filter(|stub| !stub.is_empty())?, draft.test_file?);
        let text = self.text_of(&path)?;
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        let end = Position::new(text.matches('\n').count() as u32, last_line.encode_utf16().count() as u32);
        let title = format!("Start a {} test of {} in {path}", cell.level.name, cell.node.name);
        let space = if last_line.is_empty() { "\n\n" } else { "\n\n\n" };
        Some((title, path, end, format!("{space}{}\n", stub.trim_end())))
    }
}

fn ignore(context: &Context, gap: &ShownGap<'_>) -> Option<Insertion> {
    let (module, level) = (gap.cell.module, &gap.cell.level.name);
    let adapter = context.adapters.by_name(&module.language).ok()?.0;
    let languages = &adapter.description.languages;
    let mark = &languages
        .iter()
        .find(|language| language.name == module.language && !language.line_comment.is_empty())?
        .line_comment;
    let index = module.line(gap.site.span.start) - 1;
    let line = module.text.lines().nth(index)?;
    let indent = &line[..line.len() - line.trim_start().len()];
    let comment = format!("{indent}{mark} sm: ignore[{level}] TODO: say why\n");
    // In a string, or among the children of a JSX element, it would be text. Only the parser can tell.
    let (scratch, start) = (files::scratch().ok()?, module.lines().start(index + 1)?);
    let file = scratch.path().join(std::path::Path::new(&module.path).file_name()?);
    std::fs::write(&file, Edit::apply(&[Edit::insert(start, &*comment)], &module.text).ok()?).ok()?;
    let request = ParseRequest {
        file,
        path: module.path.clone(),
        language: module.language.clone(),
        ..Default::default()
    };
    let parsed: sm_sdk::Module = adapter.ask(&Request::Parse { request }).ok()?;
    parsed
        .comments
        .iter()
        .find(|found| found.start == start + indent.len() && parsed.syntax_error.is_none())?;
    Some((
        format!("Ignore the {level} gaps on line {}", index + 1),
        module.path.clone(),
        Position::new(index as u32, 0),
        comment,
    ))
}
