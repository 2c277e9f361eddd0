//! One `sm` at a time runs a project's tests, since two might share a file, a port or a database.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::project::context::Context;
use crate::system::files;

/// Waits for the lock on `root` itself, which a read-only checkout has too. It is held until dropped.
/// Then finishes the undoing that a killed run may have left.
pub fn lock_project(context: &Context, root: &Path) -> Result<Option<File>> {
    let Ok(folder) = File::open(root) else { return Ok(None) };
    let is_taken = || matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
    if is_taken() {
        context.console.note("waiting for another sm that is running this project's tests");
        while is_taken() {
            context.interrupt.check()?;
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    let warnings = sm_sdk::process::finish_undoing(root, &files::undo_folder(root));
    warnings.iter().for_each(|warning| context.console.warn(warning));
    Ok(Some(folder))
}
