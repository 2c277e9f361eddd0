//! Fits the sandboxes to what the real suite needs, and tells the user what they have kept it from.

use std::path::Path;

use sm_sandbox::{Access, Permits, Protection, Sandbox, Sharing};
use sm_sdk::{Baseline, Held};

use crate::error::{Error, Result};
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
    let sharing = match &context.config {
        config if config.shared_databases => Sharing::Accepted,
        config if config.services.reset.is_some() => Sharing::ByCommands,
        _ => Sharing::Refused,
    };
    Access { private, writable, opens_temporary: false, sharing }
}

/// Gives a suite that has failed more of what it may have lacked. Says whether there was anything to give.
pub fn widen(context: &Context, setting: &mut Setting) -> bool {
    let (refused, exposed) = (setting.permits.refused(), setting.permits.exposed());
    // A server that no relay could serve gets its connections as they are, in the next try.
    let is_untried =
        |(address, _): &&(String, String)| !setting.permits.shared(Sharing::Accepted).contains(address);
    let copied = refused.iter().filter(|path| setting.moment.always_copy(path)).count()
        + exposed.iter().filter(is_untried).count();
    setting.permits = setting.permits.for_another_try();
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

/// Stops before any mutant if the suite uses a database that the workers cannot have to themselves.
pub fn refuse_exposed_databases(Setting { access, permits, .. }: &Setting) -> Result<()> {
    match permits.exposed().first().filter(|_| access.sharing == Sharing::Refused) {
        Some((address, kind)) => Err(Error::input(format!("the tests use a database at {address} that mutants could change: {kind}")).hint(format!(
            "give each worker its own with [services] in {FILE_NAME}, or set `shared_databases = true` if its data may be lost"
        ))),
        None => Ok(()),
    }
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
    let shared = permits.shared(access.sharing);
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
pub fn note_sharing(baseline: &mut Baseline, Setting { access, permits, .. }: &Setting) {
    let is_by_commands = access.sharing == Sharing::ByCommands;
    // Commands cannot put a server back as a leader has left it.
    baseline.offers_leader &= !is_by_commands;
    if permits.shared(access.sharing).is_empty() {
        // What an adapter has seen the tests share is then each worker's own.
        for test in baseline.tests.iter_mut().filter(|_| permits.has_any_clones() || is_by_commands) {
            (test.exclusive, test.held) = (false, test.held.min(Held::Private));
        }
    } else {
        // A driver in C connects out of an adapter's sight, and a leader may then hold its connection or its rows.
        for test in baseline.tests.iter_mut().filter(|_| access.sharing == Sharing::Accepted) {
            (test.exclusive, test.held) = (true, Held::Shared);
        }
        baseline.tests.iter_mut().for_each(|test| test.exclusive |= test.starts_processes);
        let is_unexplained = !baseline.tests.iter().any(|test| test.exclusive);
        baseline.tests.iter_mut().for_each(|test| test.exclusive |= is_unexplained);
    }
}
