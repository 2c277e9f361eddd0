//! Standard input, with a request in place of each line that cannot be read. Its caller then gets an error, and not silence.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

pub fn readable() -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            writer.write_all((mended(&String::from_utf8_lossy(&line)) + "\n").as_bytes()).await?;
        }
        std::io::Result::Ok(())
    });
    reader
}

fn mended(line: &str) -> String {
    let line = super::super::with_whole_characters(line);
    let Err(error) = serde_json::from_str::<Value>(&line) else { return line.into_owned() };
    let after_id = line
        .split_once("\"id\"")
        .and_then(|(_, rest)| rest.trim_start().strip_prefix(':')?.split([',', '}']).next());
    let id = after_id.and_then(|id| serde_json::from_str::<Value>(id).ok());
    id.map_or(String::new(), |id| {
        json!({ "jsonrpc": "2.0", "id": id, "method": format!("a message that cannot be read: {error}") })
            .to_string()
    })
}

#[test]
fn half_a_character_is_replaced_and_a_broken_call_keeps_its_id() {
    assert_eq!(
        mended(r#"["\ud83d", "\ud83d\ude00", "\\ud83d"]"#),
        "[\"\u{fffd}\", \"\\ud83d\\ude00\", \"\\\\ud83d\"]"
    );
    assert_eq!(serde_json::from_str::<Value>(&mended(r#"{"id": 7, "params": [[["#)).unwrap()["id"], 7);
}
