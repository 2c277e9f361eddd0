//! The user's project: its settings, its files, its repository, and the adapters that can read it.

pub mod adapters;
pub mod context;
pub mod frozen;
pub mod git;
pub mod scope;
pub mod settings;
pub mod tree;
