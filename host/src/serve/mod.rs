//! What stays up: the servers that answer other programs, and the loop that maps after each save.

pub mod follow;
pub mod lsp;
pub mod mcp;
