//! Reads the user's input files, writes outputs atomically, and knows the folders that `sm` keeps its own in.

mod folders;
mod output;
mod read;

pub use folders::{scratch, state_folder, tools, user_data};
pub use output::{Output, STANDARD_OUTPUT, write};
pub use read::{parse_json, read_bytes, read_json, read_text};
