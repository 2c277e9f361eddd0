//! End-to-end tests: the `sm` binary, its adapters as shared libraries, and real pytest, vitest and git.

mod adapters;
mod audit;
mod bad_input;
mod cache;
mod cases;
mod documents;
mod edits;
#[path = "../harness.rs"]
mod harness;
mod integrations;
mod reference;
mod released;
mod repository;
mod rubric_3;
mod safety;
mod seal;
mod settings;
mod unread;
mod verify;
mod waiting;
