//! The lines of a file that differ from an earlier commit, as `--diff` needs them.

use std::ops::RangeInclusive;

use serde::Serialize;

/// One place where a file has changed. Lines are those of the new text, counted from 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum ChangedLines {
    Edited(RangeInclusive<usize>),
    /// Lines are gone from between this line and the next.
    DeletedAfter(usize),
}

impl ChangedLines {
    pub const WHOLE_FILE: Self = Self::Edited(1..=usize::MAX);

    pub fn line(number: usize) -> Self {
        Self::Edited(number..=number)
    }

    /// The changes in a patch of one file that has no lines of context.
    pub fn in_patch(patch: &str) -> Vec<Self> {
        patch.split("\n@@ ").skip(1).filter_map(Self::in_hunk).collect()
    }

    /// `hunk` starts like `-3,2 +3,0 @@`.
    fn in_hunk(hunk: &str) -> Option<Self> {
        let added = hunk.split(' ').nth(1)?.strip_prefix('+')?;
        let (first, count) = added.split_once(',').unwrap_or((added, "1"));
        let (first, count): (usize, usize) = (first.parse().ok()?, count.parse().ok()?);
        if count > 0 {
            return Some(Self::Edited(first..=first + count - 1));
        }
        let mut deleted = hunk.lines().skip(1).filter_map(|line| line.strip_prefix('-'));
        Some(match deleted.find(|line| !line.trim().is_empty()) {
            // A decorator was part of the function below.
            Some(line) if line.trim_start().starts_with('@') => Self::line(first + 1),
            // An indented line may have been the end of the function above.
            Some(line) if line.starts_with(char::is_whitespace) => Self::line(first),
            _ => Self::DeletedAfter(first),
        })
    }

    /// Whether this is a change to a function that has these `lines`.
    pub fn touches(&self, lines: &RangeInclusive<usize>) -> bool {
        match self {
            Self::Edited(edited) => edited.start() <= lines.end() && lines.start() <= edited.end(),
            Self::DeletedAfter(line) => lines.contains(line) && lines.contains(&(line + 1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of two functions, on lines 1 to 3 and 4 to 6, the hunk touches.
    fn touched(hunk: &str) -> [bool; 2] {
        let changes = ChangedLines::in_patch(&format!("+++ b/a.py\n@@ {hunk}\n"));
        [1..=3, 4..=6].map(|lines| changes.iter().any(|change| change.touches(&lines)))
    }

    #[test]
    fn an_edit_touches_the_functions_on_its_lines() {
        assert_eq!(touched("-3 +3 @@\n-a\n+b"), [true, false]);
        assert_eq!(touched("-2,0 +3,2 @@\n+a\n+b"), [true, true]);
        assert_eq!(touched("-6,0 +7 @@\n+a"), [false, false]);
    }

    #[test]
    fn a_header_is_no_hunk_whatever_its_file_is_called() {
        assert_eq!(ChangedLines::in_patch("--- +1 a\n@@ -3 +3 @@"), [ChangedLines::line(3)]);
    }

    #[test]
    fn a_deletion_between_two_functions_touches_the_one_that_it_was_part_of() {
        assert_eq!(touched("-4 +3,0 @@\n-    return 1"), [true, false]);
        assert_eq!(touched("-4,2 +3,0 @@\n-  \n-    @cache"), [false, true]);
        assert_eq!(touched("-4 +3,0 @@\n-LIMIT = 1"), [false, false]);
        assert_eq!(touched("-5 +4,0 @@\n-flush()"), [false, true]);
    }
}
