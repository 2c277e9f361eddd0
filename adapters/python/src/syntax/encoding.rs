//! Source files in the encoding that they declare.

use sm_sdk::{Error, Result, syntax};

/// The text of a Python file. A lone carriage return, which Python takes for a line end, becomes one.
pub fn decode(path: &str, bytes: &[u8]) -> Result<String> {
    let text = match declared(bytes).as_deref() {
        None | Some("utf-8" | "utf8" | "utf-8-sig") => syntax::decode_utf8(path, bytes)?,
        // The web's label of this name means windows-1252.
        Some("latin-1" | "latin1" | "iso-8859-1" | "iso8859-1" | "l1") => {
            bytes.iter().copied().map(char::from).collect()
        }
        Some(name) => {
            let labels = [
                name.to_owned(),
                name.replace('-', "_"),
                name.replace("cp932", "sjis").replace("cp936", "gbk"),
            ];
            let encoding = labels.iter().find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
            let text =
                encoding.and_then(|known| known.decode_without_bom_handling_and_without_replacement(bytes));
            let refusal =
                || Error::input(format!("{path}: cannot be read as {name}")).hint("save the file as UTF-8");
            text.ok_or_else(refusal)?.into_owned()
        }
    };
    let is_lone = |at: usize| !text[at..].starts_with("\r\n");
    Ok(text
        .char_indices()
        .map(|(at, letter)| if letter == '\r' && is_lone(at) { '\n' } else { letter })
        .collect())
}

/// The name after `coding:` in a comment on one of the first two lines.
fn declared(bytes: &[u8]) -> Option<String> {
    let lines = bytes.split(|&byte| byte == b'\n').take(2).map(String::from_utf8_lossy);
    lines.take_while(|line| line.trim().is_empty() || line.trim_start().starts_with('#')).find_map(|line| {
        let (_, rest) = line.split_once("coding:").or_else(|| line.split_once("coding="))?;
        let name =
            rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()?;
        (!name.is_empty()).then(|| name.to_lowercase().replace('_', "-"))
    })
}
