//! GitHub's workflow commands, which put a gap beside its line.

use super::{path_in_repository, shown_gaps};
use crate::output::text::plain_lines;
use sm_model::Survey;

/// `prefix` is the project's folder from the top of its repository.
pub fn render(survey: &Survey, prefix: &str) -> String {
    let data = |text: &str| plain_lines(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |gap: &super::ShownGap<'_>| {
        let (module, title) = (gap.cell.module, format!("{} {}", gap.cell.level.name, gap.verdict));
        let file = property(&path_in_repository(prefix, module));
        format!(
            "::warning file={file},line={},title={}::{}\n",
            module.line(gap.span.start),
            property(&title),
            data(&gap.message)
        )
    };
    shown_gaps(survey).iter().map(command).collect()
}
