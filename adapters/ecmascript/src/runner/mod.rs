//! Runs tests with the project's own runner, and Istanbul's instrumenter, through the worker in `worker/`.

mod built;
mod coordinator;
mod digests;
pub mod environment;
mod home;
mod marks;
mod measurement;
mod node_test;
pub mod package;
mod protocol;
mod script;
mod session;
mod tally;
pub mod timing;
mod workspace;

pub use session::NodeSession;

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../worker/", $name)))),*] };
}

/// The worker's files, which are built into the adapter.
const WORKER: &[(&str, &str)] = embedded!(
    "apart/mocha.cjs"
    "apart/node-test.cjs"
    "apart/process.cjs"
    "apart/runner.cjs"
    "archives.cjs"
    "chance.cjs"
    "channel.cjs"
    "compat/hooks.mjs"
    "compat/instrumenters.mjs"
    "compat/modules.cjs"
    "compat/server.mjs"
    "coordinator.mjs"
    "guard.cjs"
    "harness.cjs"
    "instrument.mjs"
    "jest/parts.cjs"
    "jest/project.cjs"
    "jest/scripts.cjs"
    "jest/session.cjs"
    "jest/tasks.cjs"
    "jest/transformer.cjs"
    "main.mjs"
    "marks.cjs"
    "memory.cjs"
    "outside/child.cjs"
    "outside/children.cjs"
    "outside/hooks.mjs"
    "outside/loaders.cjs"
    "outside/notes.cjs"
    "outside/served.cjs"
    "probe.mjs"
    "residue/index.cjs"
    "residue/page.cjs"
    "residue/properties.cjs"
    "results.cjs"
    "sealed.cjs"
    "set-up.mjs"
    "sharing.cjs"
    "stopping.cjs"
    "test-files.cjs"
    "vitest/libraries.cjs"
    "vitest/progress.cjs"
    "vitest/project.mjs"
    "vitest/runner.cjs"
    "vitest/workers.mjs"
);
