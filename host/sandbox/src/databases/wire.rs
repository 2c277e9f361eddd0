//! As much of PostgreSQL's protocol as it takes to log in, and to ask simple queries.

use std::io::{self, Read, Write};

use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};

use super::place::{Place, Stream};

pub const VERSION_3: u32 = 3 << 16;
/// The server takes no longer message.
const MOST_BYTES: usize = 1 << 30;

pub type Parameters = Vec<(String, String)>;

pub struct Message {
    pub kind: u8,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut kind = [0];
        from.read_exact(&mut kind)?;
        Ok(Self { kind: kind[0], body: read_body(from)? })
    }

    /// A fatal error, as a server would send it.
    pub fn error(text: &str) -> Self {
        Self { kind: b'E', body: format!("SFATAL\0VFATAL\0C08004\0M{text}\0\0").into_bytes() }
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(&[&[self.kind], &with_length(&self.body)[..]].concat())
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.body.split(|&byte| byte == 0).any(|field| field.strip_prefix(b"C") == Some(code.as_bytes()))
    }

    /// What an error says.
    pub fn complaint(&self) -> io::Error {
        let text = self.body.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(b"M"));
        io::Error::other(String::from_utf8_lossy(text.unwrap_or_default()))
    }
}

/// The first text of `bytes`, and what follows its end.
pub fn split_text(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.iter().position(|&byte| byte == 0).map_or((bytes, &[]), |end| (&bytes[..end], &bytes[end + 1..]))
}

/// Where the value of the parameter with this `index` is in the body of a `Bind`, with the length before it.
pub fn place_of_value(body: &[u8], index: usize) -> Option<std::ops::Range<usize>> {
    // The names of a portal and a statement come first, then the formats with their count, and the count of values.
    let rest = split_text(split_text(body).1).1;
    let mut at = body.len() - rest.len() + 2 + 2 * usize::from(u16::from_be_bytes(*rest.first_chunk()?)) + 2;
    let end = |at: usize| {
        Some(at + 4 + usize::try_from(i32::from_be_bytes(*body.get(at..)?.first_chunk()?)).unwrap_or(0))
    };
    for _ in 0..index {
        at = end(at)?;
    }
    end(at).filter(|&end| end > at + 4 && end <= body.len()).map(|end| at..end)
}

pub fn read_body(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = (u32::from_be_bytes(length) as usize).checked_sub(4).filter(|&length| length <= MOST_BYTES);
    let mut body = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    from.read_exact(&mut body).map(|()| body)
}

pub fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

pub fn parameters_in(bytes: &[u8]) -> Parameters {
    let texts =
        Vec::from_iter(bytes.split(|&byte| byte == 0).map(|text| String::from_utf8_lossy(text).into_owned()));
    texts
        .as_chunks()
        .0
        .iter()
        .filter(|[name, _]| !name.is_empty())
        .map(|[name, value]| (name.clone(), value.clone()))
        .collect()
}

pub fn value_of<'a>(parameters: &'a Parameters, name: &str) -> Option<&'a str> {
    parameters.iter().rfind(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| &**value)
}

/// Connects, and answers the server's questions. Also gives its last word on them, which is a welcome or an error.
pub fn log_in(
    place: &Place,
    parameters: &Parameters,
    password: &mut dyn FnMut() -> io::Result<Vec<u8>>,
) -> io::Result<(Stream, Message)> {
    let (mut server, mut scram) = (place.connect()?, None);
    let pairs: String = parameters.iter().map(|(name, value)| format!("{name}\0{value}\0")).collect();
    server.write_all(&with_length(&[&VERSION_3.to_be_bytes(), pairs.as_bytes(), b"\0"].concat()))?;
    loop {
        let message = Message::read(&mut server)?;
        let Some((code, rest)) = message.body.split_first_chunk().filter(|_| message.kind == b'R') else {
            return Ok((server, message));
        };
        let body = match (u32::from_be_bytes(*code), &mut scram) {
            (0, _) => return Ok((server, message)),
            (3, _) => [password()?, vec![0]].concat(),
            (5, _) if let Some(&salt) = rest.first_chunk() => format!(
                "{}\0",
                md5_hash(value_of(parameters, "user").unwrap_or_default().as_bytes(), &password()?, salt)
            )
            .into_bytes(),
            (10, _) => {
                let first =
                    scram.insert(ScramSha256::new(&password()?, ChannelBinding::unsupported())).message();
                [SCRAM_SHA_256.as_bytes(), b"\0", &(first.len() as u32).to_be_bytes(), first].concat()
            }
            (11, Some(scram)) => scram.update(rest).map(|()| scram.message().to_vec())?,
            (12, Some(scram)) => {
                scram.finish(rest)?;
                continue;
            }
            _ => return Err(io::Error::other("it asks for a way of logging in that sm does not know")),
        };
        Message { kind: b'p', body }.write(&mut server)?;
    }
}

/// Reads until the server is ready, and gives the first column of each row on the way.
pub fn rows(server: &mut Stream) -> io::Result<Vec<String>> {
    let mut rows = Ok(Vec::new());
    loop {
        let message = Message::read(server)?;
        match (message.kind, &mut rows) {
            (b'Z', _) => return rows,
            (b'E', _) => rows = Err(message.complaint()),
            // The number of columns and the length of the one come first.
            (b'D', Ok(rows)) => {
                rows.push(String::from_utf8_lossy(message.body.get(6..).unwrap_or_default()).into_owned())
            }
            _ => {}
        }
    }
}

pub fn query(server: &mut Stream, text: &str) -> io::Result<Vec<String>> {
    Message { kind: b'Q', body: format!("{text}\0").into_bytes() }.write(server)?;
    rows(server)
}
