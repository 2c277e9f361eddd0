//! The runner: the project's own vitest and Istanbul's instrumenter, driven by the worker in `worker/`.

mod call;
pub mod candidate;
mod copy;
mod digests;
mod entries;
pub mod environment;
mod marker;
mod measurement;
mod protocol;
mod session;
pub mod stub;
pub mod test_file;
mod timing;

pub use session::VitestSession;

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../worker/", $name)))),*] };
}

/// The worker's files, which are built into the adapter.
const WORKER: &[(&str, &str)] = embedded!(
    "chance.cjs"
    "channel.cjs"
    "compat/hooks.mjs"
    "compat/instrumenters.mjs"
    "compat/modules.cjs"
    "compat/server.mjs"
    "guard.cjs"
    "instrument.mjs"
    "main.mjs"
    "memory.cjs"
    "probe.mjs"
    "project.mjs"
    "residue.cjs"
    "results.cjs"
    "runner.cjs"
    "sealed.cjs"
    "sharing.cjs"
    "stopping.cjs"
    "workers.mjs"
);
