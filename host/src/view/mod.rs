//! What people see.

pub mod advice;
mod console;
pub mod delta;
pub mod score;
pub mod table;
pub mod text;

pub use console::{Console, print};
