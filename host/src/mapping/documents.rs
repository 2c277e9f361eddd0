//! Reads the maps that users have stored.

use std::path::Path;

use sm_model::Map;

use crate::error::{Error, Result};
use crate::system::files;

pub fn read_map(file: &Path) -> Result<Map> {
    parse_map(file, &files::read_text(file)?)
}

/// `file` is what to call `text` in an error.
pub fn parse_map(file: &Path, text: &str) -> Result<Map> {
    Map::from_json(files::parse_json(file, text, "a map")?).map_err(|cause| {
        Error::in_file(file, format!("it is not a map: {cause}")).hint("`sm map --json` writes one")
    })
}
