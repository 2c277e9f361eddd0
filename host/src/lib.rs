//! `sm` says what a project's tests prove, and what to test next.
//!
//! The command line is the interface. `docs/architecture.md` says where things are.

mod adapters;
mod cache;
mod cli;
mod config;
mod conformance;
mod context;
mod delta;
mod engine;
mod environment;
mod error;
mod evidence;
mod files;
mod git;
mod inquiry;
mod interrupt;
mod map;
mod mcp;
mod plan;
mod report;
mod review;
mod scope;
mod score;
mod seal;
mod shard;
mod survey;
mod verify;
mod view;

pub use cli::{main, mcp_main};
