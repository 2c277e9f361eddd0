//! `sm` says what a project's tests prove, and what to test next.
//!
//! The command line is the interface. `docs/architecture.md` says where things are.

mod adapters;
mod cache;
mod cli;
mod config;
mod context;
mod engine;
mod error;
mod files;
mod interrupt;
mod map;
mod scope;
mod survey;
mod view;
mod conformance;
mod delta;
mod evidence;
mod git;
mod inquiry;
mod plan;
mod report;
mod review;
mod shard;
mod verify;
mod mcp;
mod score;
mod seal;

pub use cli::{main, mcp_main};
