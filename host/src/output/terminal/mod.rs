//! Results for people to read, in a terminal or in a pull request.

pub mod advice;
pub mod delta;
pub mod news;
pub mod ratchet;
pub mod table;
