//! GitHub's workflow commands, which put a gap beside its line.

use super::complaints;
use crate::scope::tree;
use crate::survey::Survey;
use crate::view::text::plain_lines;

/// `prefix` is the project's folder from the top of its repository.
pub fn render(survey: &Survey, prefix: &str) -> String {
    let data = |text: &str| plain_lines(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |gap: &super::Complaint<'_>| {
        let (module, title) = (gap.cell.module, format!("{} {}", gap.cell.level.name, gap.verdict));
        let file = property(&tree::join(prefix, &module.path));
        format!(
            "::warning file={file},line={},title={}::{}\n",
            module.line(gap.span.start),
            property(&title),
            data(&gap.message)
        )
    };
    complaints(survey).iter().map(command).collect()
}
