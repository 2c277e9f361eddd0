//! What people see.

mod console;
pub mod table;
pub mod text;

pub use console::{Console, print};
