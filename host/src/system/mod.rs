//! This process and its machine: files, variables and signals.

pub mod environment;
pub mod files;
pub mod interrupt;
