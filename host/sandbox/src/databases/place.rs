//! Where a server listens, and what kind of server that tells of.

use std::fmt::{self, Display};
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

const CONNECTING_TIME: Duration = Duration::from_secs(3);

/// A connected socket of any family. Reading, writing and closing are the same for all.
pub type Stream = UnixStream;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Internet(SocketAddr),
    File(PathBuf),
}

pub const POSTGRESQL: &str = "PostgreSQL";
/// Each kind of server, with its usual port and a word in the name of its socket.
const KINDS: [(&str, u16, &str); 4] = [
    (POSTGRESQL, 5432, ".s.PGSQL."),
    ("MySQL", 3306, "mysql"),
    ("Redis", 6379, "redis"),
    ("MongoDB", 27017, "mongo"),
];

impl Place {
    pub fn connect(&self) -> io::Result<Stream> {
        match self {
            Self::Internet(address) => {
                TcpStream::connect_timeout(address, CONNECTING_TIME).and_then(stream_of)
            }
            Self::File(path) => UnixStream::connect(path),
        }
    }

    /// The kind of database that usually listens there.
    pub fn usual_kind(&self) -> Option<&'static str> {
        let is_it = |&(_, port, word): &(_, u16, &str)| match self {
            Self::Internet(address) => address.port() == port,
            Self::File(path) => path.file_name().is_some_and(|name| name.to_string_lossy().contains(word)),
        };
        KINDS.into_iter().find(is_it).map(|(kind, ..)| kind)
    }

    /// Whether `sm` may stand between it and its clients. That takes away their TLS, so it must be near.
    pub fn can_be_relayed(&self) -> bool {
        match self {
            Self::Internet(address) => match address.ip().to_canonical() {
                IpAddr::V4(ip) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
                IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unspecified(),
            },
            Self::File(_) => self.usual_kind() == Some(POSTGRESQL),
        }
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Internet(address) => SocketAddr::new(address.ip().to_canonical(), address.port()).fmt(out),
            Self::File(path) => path.display().fmt(out),
        }
    }
}

pub fn stream_of(socket: TcpStream) -> io::Result<Stream> {
    socket.set_nodelay(true).map(|()| OwnedFd::from(socket).into())
}

/// The kind of database that a connection is to, by the first bytes that either side sends.
pub fn kind_by_words(first: &[u8]) -> Option<&'static str> {
    match first {
        // A length, and then the protocol's version or the code of a request.
        [0, 0, _, _, 0, 3, 0, _, ..] | [0, 0, 0, _, 4, 210, 22, _, ..] => Some(POSTGRESQL),
        // The server's greeting: a length, the packet's number, the protocol's version, and then its own.
        [_, 0, 0, 0, 10, b'0'..=b'9', ..] => Some("MySQL"),
        [b'*', b'1'..=b'9', ..] => Some("Redis"),
        // The code of a query or of a message follows a length and two ids.
        [_, _, _, 0, _, _, _, _, 0, 0, 0, 0, 0xD4 | 0xDD, 7, 0, 0, ..] => Some("MongoDB"),
        _ => None,
    }
}

#[test]
fn first_words_tell_a_database_from_a_web_server() {
    let words: [&[u8]; 4] =
        [b"\0\0\0\x08\x04\xd2\x16\x2f", b"J\0\0\0\x0a8.4.0", b"*1\r\n$4\r\nPING\r\n", b"GET / HTTP/1.1\r\n"];
    assert_eq!(words.map(kind_by_words), [Some(POSTGRESQL), Some("MySQL"), Some("Redis"), None]);
}
