//! Messages over standard input and output. One that cannot be read gets an error, and the next is read.

use std::io::{self, BufRead, Read};
use std::thread::JoinHandle;

use lsp_server::{Connection, ErrorCode, Message};
use serde_json::json;

const MOST_BYTES: u64 = 256 << 20;

/// The thread that writes ends when the connection is dropped. The one that reads says why it could not go on.
pub struct Threads {
    pub writer: JoinHandle<()>,
    pub reader: JoinHandle<io::Result<()>>,
}

pub fn connect() -> (Connection, Threads) {
    let (connection, Connection { sender, receiver }) = Connection::memory();
    let writer = std::thread::spawn(move || {
        drop(receiver.iter().try_for_each(|message| message.write(&mut io::stdout().lock())))
    });
    let reader = std::thread::spawn(move || {
        while let Some(body) = next_body(&mut io::stdin().lock())? {
            match serde_json::from_str::<Message>(&super::super::with_whole_characters(&body)) {
                Ok(message) if sender.send(message.clone()).is_err() => break,
                Ok(_) => {}
                Err(error) => refuse(&error.to_string())?,
            }
        }
        Ok(())
    });
    (connection, Threads { writer, reader })
}

fn next_body(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let (mut length, mut line) = (None, String::new());
    while !line.trim().is_empty() || length.is_none() {
        line.clear();
        if input.take(4096).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        length = length.or(line
            .to_lowercase()
            .strip_prefix("content-length:")
            .map(|number| number.trim().parse::<u64>().ok()));
    }
    let length = length.flatten().filter(|&length| length <= MOST_BYTES);
    let mut body = Vec::new();
    input
        .take(length.ok_or(io::Error::other("a message's length is no number, or is over 256 MiB"))?)
        .read_to_end(&mut body)?;
    Ok(Some(String::from_utf8_lossy(&body).into_owned()))
}

/// Such an answer has no id, which the library's own type cannot say.
fn refuse(message: &str) -> io::Result<()> {
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": ErrorCode::ParseError as i32, "message": message } }).to_string();
    let mut output = io::stdout().lock();
    io::Write::write_all(&mut output, format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    io::Write::flush(&mut output)
}
