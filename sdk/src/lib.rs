//! All that a language adapter for `sm` needs.
//!
//! Implement [`Adapter`] and its [`Session`], call [`export_adapter!`], and build the crate as a `cdylib`.
//! An adapter finds sites, spells mutants, reads coverage and runs tests. It decides no verdict, and
//! leaves ordering, control runs, retries, caching and parallelism to the host.
//!
//! Messages grow by new fields with defaults, so end each literal with `..Default::default()`.
#![warn(missing_docs)]

#[doc(hidden)]
pub mod abi;
mod adapter;
mod basics;
pub mod conditions;
#[doc(hidden)]
pub mod declared;
mod error;
mod message;
pub mod neutral;
pub mod operators;
mod os;
pub mod process;
pub mod shapes;
pub mod syntax;

pub use adapter::{Adapter, Cancel, Session};
pub use error::{Error, ErrorKind, Result};
pub use message::*;
