//! The files of modules, with mutants written into them.

use std::path::PathBuf;

use sm_sandbox::Moment;
use sm_sdk::{Edit, Overlay, SourceFile, Suite};

pub struct Written {
    /// All those of the suite, with their new texts.
    pub modules: Vec<SourceFile>,
    /// The real path and the bytes of each file that has changed.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Written {
    /// `None` if one of the files is only linked, or is not its text in UTF-8.
    pub fn of(suite: &Suite, moment: &Moment, mutants: &[Overlay]) -> Option<Self> {
        let (mut modules, mut files) = (suite.modules.clone(), Vec::new());
        for SourceFile { path, text, .. } in &mut modules {
            let edits = Vec::from_iter(
                mutants.iter().filter(|mutant| mutant.path == *path).flat_map(|mutant| mutant.edits.clone()),
            );
            if !edits.is_empty() {
                let place = suite.project.root.join(path).canonicalize().ok()?;
                let (real, old) = (moment.real_path(&place), std::fs::read_to_string(&place).ok()?);
                let mark = old.strip_suffix(&*text).filter(|_| real != place)?;
                *text = Edit::apply(&edits, text).ok()?;
                files.push((real, format!("{mark}{text}").into_bytes()));
            }
        }
        Some(Self { modules, files })
    }
}

/// Whether `edit` only adds blank lines.
pub fn is_harmless(edit: &Edit) -> bool {
    edit.span.start == edit.span.end && edit.text.bytes().all(|byte| byte == b'\n')
}
