//! Fits the sandboxes to what the real suite needs, and tells the user what they have kept it from.

use std::path::Path;

use sm_sandbox::{Access, Permits, Protection, Sandbox};
use sm_sdk::Baseline;

use crate::error::Error;
use crate::output::text::some_of;
use crate::project::adapters::Setting;
use crate::project::context::Context;
use crate::project::settings::FILE_NAME;

/// With fewer tests than this, taking turns costs too little to mention.
const MANY_TESTS: usize = 10;

/// `own` are the folders in which the adapter keeps things between commands.
pub fn access<'a>(context: &Context, own: impl IntoIterator<Item = &'a Path>) -> Access {
    let real = |folder: &Path| std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).ok();
    let (private, writable) =
        (own.into_iter().filter_map(real).collect(), context.config.writable_paths(&context.root));
    Access { private, writable, opens_temporary: false }
}

/// Gives a suite that has failed more of what it may have lacked. Says whether there was anything to give.
pub fn widen(context: &Context, setting: &mut Setting) -> bool {
    let refused = std::mem::take(&mut setting.permits).refused();
    let copied = refused.iter().filter(|path| setting.moment.always_copy(path)).count();
    let Protection { landlock, asks } = Protection::here();
    if copied > 0
        || asks
        || landlock.is_none()
        || std::mem::replace(&mut setting.access.opens_temporary, true)
    {
        return copied > 0;
    }
    context.console.detail("the suite failed, so it runs again with the system's temporary folder open");
    true
}

/// Warns of whatever a green suite has met in its sandbox that a user would not expect.
pub fn mention(context: &Context, Setting { moment, access, permits, .. }: &Setting, baseline: &Baseline) {
    let mut own = [&moment.layout.top].into_iter().chain(&moment.layout.home);
    let is_open =
        |folder: &&_| Sandbox::temporary_folders().iter().any(|open| Path::starts_with(folder, open));
    if let Some(folder) = own.find(|folder| access.opens_temporary && is_open(&folder.as_path())) {
        let folder = folder.display();
        context.console.warn(&format!(
            "the tests need the system's temporary folder, so Landlock cannot guard {folder}"
        ));
    }
    if let Some(refusal) = refusal(permits) {
        context.console.warn(&refusal);
    }
    let (sharing, all) = (baseline.tests.iter().filter(|test| test.exclusive).count(), baseline.tests.len());
    let shared = permits.shared();
    if sharing >= MANY_TESTS && 2 * sharing > all && context.config.workers() > 1 && !shared.is_empty() {
        context.console.warn(&format!(
            "{sharing} of {all} tests take turns, since the tests share {}",
            some_of(&shared, 3)
        ));
    }
}

fn refusal(permits: &Permits) -> Option<String> {
    let paths = Vec::from_iter(permits.refused().iter().map(|path| path.display().to_string()));
    (!paths.is_empty()).then(|| {
        format!(
            "the tests were kept from changing {}, outside their sandbox; to allow that, list it under `writable` in {FILE_NAME}",
            some_of(&paths, 3)
        )
    })
}

/// `error`, of a suite that has failed. If the sandbox has refused that suite anything, that is the likely cause.
pub fn explain(error: Error, permits: &Permits) -> Error {
    Error { hint: refusal(permits).or(error.hint), ..error }
}

/// The kernel sees what C code and other programs share, though not in which test.
pub fn note_sharing(baseline: &mut Baseline, permits: &Permits) {
    if !permits.shared().is_empty() {
        baseline.tests.iter_mut().for_each(|test| test.exclusive |= test.starts_processes);
        let is_unexplained = !baseline.tests.iter().any(|test| test.exclusive);
        baseline.tests.iter_mut().for_each(|test| test.exclusive |= is_unexplained);
    }
}
