//! Reads the files that people write.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The largest input file. Nesting is limited by the parsers: 128 levels of JSON, and 80 of TOML.
const MAX_INPUT_BYTES: u64 = 256 << 20;

pub fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    let too_large = || Error::in_file(file, format!("it is larger than {} MiB", MAX_INPUT_BYTES >> 20));
    let opened = std::fs::File::open(file).map_err(|error| Error::in_file(file, error))?;
    if opened.metadata().is_ok_and(|meta| meta.len() > MAX_INPUT_BYTES) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    opened.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Error::in_file(file, error))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// The text of a file in UTF-8 or UTF-16, with a byte order mark or without.
pub fn read_text(file: &Path) -> Result<String> {
    let bytes = read_bytes(file)?;
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
            .ok()
            .filter(|_| rest.is_empty())
    };
    let text = match bytes[..] {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    let text =
        text.ok_or_else(|| Error::in_file(file, "it is neither UTF-8 nor UTF-16").hint("save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads `file` as `what`, such as "a map".
pub fn read_json<T: DeserializeOwned>(file: &Path, what: &str) -> Result<T> {
    parse_json(file, &read_text(file)?, what)
}

pub fn parse_json<T: DeserializeOwned>(file: &Path, text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| match error.classify() {
        _ if text.trim().is_empty() => Error::in_file(file, format!("it is empty, and should be {what}")),
        serde_json::error::Category::Eof => Error::in_file(file, format!("it is cut short: {error}")),
        serde_json::error::Category::Data => Error::in_file(file, format!("it is not {what}: {error}")),
        _ => Error::in_file(file, format!("it is not JSON: {error}")),
    })
}
