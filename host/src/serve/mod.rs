//! Servers, which stay up and answer other programs.

pub mod mcp;
