//! The files of modules, with mutants written into them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sm_sandbox::Moment;
use sm_sdk::{Edit, Overlay, Suite};

/// The real path and the new bytes of each file. `None` if one is only linked, or is not its text in UTF-8.
pub fn files(suite: &Suite, moment: &Moment, mutants: &[Overlay]) -> Option<Vec<(PathBuf, Vec<u8>)>> {
    let mut by_path = BTreeMap::<_, Vec<Edit>>::new();
    for Overlay { path, edits, .. } in mutants {
        by_path.entry(path).or_default().extend_from_slice(edits);
    }
    let file = |(path, edits): (&String, Vec<Edit>)| {
        let (text, place) = (suite.module(path).ok()?, suite.project.root.join(path).canonicalize().ok()?);
        let (real, old) = (moment.real_path(&place), std::fs::read_to_string(&place).ok()?);
        let mark = old.strip_suffix(text).filter(|_| real != place)?;
        Some((real, format!("{mark}{}", Edit::apply(&edits, text).ok()?).into_bytes()))
    };
    by_path.into_iter().map(file).collect()
}

/// Whether `edit` only adds blank lines.
pub fn is_harmless(edit: &Edit) -> bool {
    edit.span.start == edit.span.end && edit.text.bytes().all(|byte| byte == b'\n')
}
