//! Files: reading people's, writing outputs, and where `sm` keeps its own.

mod folders;
mod output;
mod read;

pub use folders::{scratch, state_folder, tools, undo_folder, user_data};
pub use output::{Output, STANDARD_OUTPUT, write};
pub use read::{parse_json, read_bytes, read_json, read_text};

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    sm_evidence::reference_of_bytes(bytes.as_ref()).split_off("sha256:".len())
}
