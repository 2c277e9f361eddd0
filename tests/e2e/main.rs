//! End-to-end tests: the `sm` binary, its adapters as shared libraries, and real pytest, vitest and git.

mod adapters;
mod audit;
mod bad_input;
mod cache;
mod cases;
mod documents;
mod edits;
mod fail_closed;
mod gate;
#[path = "../harness.rs"]
mod harness;
mod integrations;
mod leftovers;
mod one_rule;
mod projects;
mod reference;
mod released;
mod repository;
mod rubric_3;
mod rubric_4;
mod rust;
mod safety;
mod sandbox;
mod seal;
mod settings;
mod stubs;
mod unread;
mod verify;
mod waiting;
