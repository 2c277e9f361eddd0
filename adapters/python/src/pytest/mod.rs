//! The runner: the project's own pytest and coverage.py, driven by the worker in `worker/`.

mod bindings;
pub mod candidate;
mod conventions;
mod definition;
pub mod doctor;
pub mod environment;
mod measurement;
mod protocol;
mod session;
pub mod stub;
pub mod test_file;
mod traceback;
mod worker_files;

pub use session::PytestSession;
