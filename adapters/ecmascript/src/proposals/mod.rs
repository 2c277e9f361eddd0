//! Tests that are still to be written, and tests that are proposed. vitest and Jest share nearly all of their idiom.

mod call;
pub mod candidate;
mod imports;
pub mod stub;
pub mod test_file;
