//! Joins a project to the engine: reads its modules, opens sessions, keeps the cache, and gives a survey.
//!
//! The commands that build on surveys are here too, without their flags and their printing.

pub mod audit;
pub mod budget;
pub mod cache;
mod confinement;
pub mod documents;
pub mod job;
pub mod pool;
pub mod query;
pub mod ratchet;
pub mod receipts;
pub mod review;
pub mod shard;
mod sight;
pub mod sources;
pub mod stubs;
mod types;
pub mod verify;
