//! Stands between one client in a sandbox and its server.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Write};
use std::net::Shutdown;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{RecvFlags, recv};

use super::Databases;
use super::place::{POSTGRESQL, Place, Stream, kind_by_words};
use super::server::{Refusal, Server};
use super::statements::{Transaction, lookup_parameters, with_own_databases, with_own_lookups};
use super::wire::{self, Message, Parameters};
use crate::Permits;

/// The codes with which a client asks to cancel a statement, for TLS, and for GSS encryption.
const CANCEL: u32 = 80_877_102;
const ENCRYPTION: [u32; 2] = [80_877_103, 80_877_104];
/// The server's rules allow no such connection. One with TLS, or with a certificate, may do.
const NOT_LET_IN: &str = "28000";
const ASK_FOR_PASSWORD: u32 = 3;

pub struct Relay {
    pub client: Arc<Stream>,
    pub place: Place,
    pub databases: Databases,
    pub permits: Permits,
    /// Whether the real code has made the connection. Only that may reach a server as it is.
    pub is_real: bool,
}

impl Relay {
    /// `server` has heard nothing yet.
    pub fn serve(self, server: Stream) {
        let name = self.place.to_string();
        match first_words(&self.client, &server).map(|words| kind_by_words(&words)) {
            None => {}
            Some(Some(POSTGRESQL)) => {
                drop(server);
                if let Err(error) = self.serve_postgresql() {
                    let _ =
                        Message::error(&format!("sm cannot give this worker a database of its own: {error}"))
                            .write(&mut &*self.client);
                }
            }
            Some(kind) if self.is_real => {
                kind.into_iter().for_each(|kind| self.permits.note_exposed(&name, kind));
                self.permits.note_address(&name);
                both_ways(
                    &self.client,
                    &server,
                    |mut from, mut to| io::copy(&mut from, &mut to).map(drop),
                    |mut from, mut to| io::copy(&mut from, &mut to).map(drop),
                );
            }
            Some(_) => {}
        }
        let _ = self.client.shutdown(Shutdown::Both);
    }

    /// Has the real suite's next connection go straight to the server, which is then one that the workers share.
    fn give_up(&self, error: io::Error) -> io::Error {
        if self.is_real && !self.permits.has_clones(&self.place.to_string()) {
            self.permits.note_exposed(&self.place.to_string(), &format!("{POSTGRESQL} ({error})"));
        }
        error
    }

    fn serve_postgresql(&self) -> io::Result<()> {
        let Some(mut parameters) = self.start_up()? else { return Ok(()) };
        let user = wire::value_of(&parameters, "user").unwrap_or_default().to_owned();
        let (name, mut given) =
            (wire::value_of(&parameters, "database").unwrap_or(&user).to_owned(), None::<Vec<u8>>);
        // The client is asked in plain words, over a connection that does not leave this machine.
        let mut password = || {
            if given.is_none() {
                Message { kind: b'R', body: ASK_FOR_PASSWORD.to_be_bytes().into() }
                    .write(&mut &*self.client)?;
                given = Message::read(&mut &*self.client)?.body.strip_suffix(b"\0").map(Vec::from);
            }
            Ok(given.clone().unwrap_or_default())
        };
        let server = match Server::at(&self.place, (&user, &name), &mut password) {
            Ok(server) => server,
            // A client that has no password at hand may come again with one.
            Err(Refusal::Other(error)) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            Err(Refusal::Other(error)) => return Err(self.give_up(error)),
            Err(Refusal::Said(message)) if message.has_code(NOT_LET_IN) => {
                return Err(self.give_up(message.complaint()));
            }
            Err(Refusal::Said(message)) => return message.write(&mut &*self.client),
        };
        let own = self.databases.own(&server, &self.place, &name).map_err(|error| self.give_up(error))?;
        self.permits.note_clones(&self.place.to_string());
        parameters.retain(|(name, _)| name != "database");
        parameters.push(("database".into(), own));
        let (upstream, last_word) = wire::log_in(&self.place, &parameters, &mut password)?;
        last_word.write(&mut &*self.client)?;
        // The clones must go when the sandbox does, and not when this thread has heard of that.
        let server = {
            let weak = Arc::downgrade(&server);
            drop(server);
            weak
        };
        let own = |name: &str| {
            self.databases.own(&server.upgrade().ok_or(io::ErrorKind::NotConnected)?, &self.place, name)
        };
        let mut lookups = HashMap::new();
        let ask = |Message { kind, body }: &mut Message| {
            // A statement that is to be prepared comes after its name. That comes second where it is given its values.
            let (first, rest) = wire::split_text(body);
            if *kind == b'B' {
                for &index in lookups.get(wire::split_text(rest).0).into_iter().flatten() {
                    let Some(place) = wire::place_of_value(body, index) else { continue };
                    let name = own(&String::from_utf8_lossy(&body[place.start + 4..place.end]))?;
                    body.splice(
                        place,
                        (name.len() as u32).to_be_bytes().into_iter().chain(name.into_bytes()),
                    );
                }
            } else if b"QP".contains(kind) {
                let start = if *kind == b'P' { first.len() + 1 } else { 0 };
                lookups.extend((*kind == b'P').then(|| (first.to_vec(), lookup_parameters(rest))));
                let text =
                    with_own_lookups(&with_own_databases(body.get(start..).unwrap_or_default(), own)?, own);
                body.splice(start.min(body.len()).., text);
            }
            Ok(())
        };
        let mut transaction = Transaction::default();
        let answer = |message: &mut Message| {
            self.databases.note_writes(transaction.hear(message.kind, &message.body));
            Ok(())
        };
        both_ways(
            &self.client,
            &upstream,
            |from, to| pass_on(from, to, ask),
            |from, to| pass_on(from, to, answer),
        );
        Ok(())
    }

    /// What the client asks for as it starts. `None` if it wants no session.
    fn start_up(&self) -> io::Result<Option<Parameters>> {
        let mut body = wire::read_body(&mut &*self.client)?;
        loop {
            match body.split_first_chunk().map(|(code, rest)| (u32::from_be_bytes(*code), rest)) {
                Some((CANCEL, _)) => {
                    return self.place.connect()?.write_all(&wire::with_length(&body)).map(|()| None);
                }
                Some((code, _)) if ENCRYPTION.contains(&code) => (&*self.client).write_all(b"N")?,
                Some((_, rest)) => return Ok(Some(wire::parameters_in(rest))),
                None => return Ok(None),
            }
            body = wire::read_body(&mut &*self.client)
                .map_err(|_| self.give_up(io::Error::other("the tests insist on TLS")))?;
        }
    }
}

/// The first bytes that either side sends, which stay unread. `None` if one hangs up first.
fn first_words(client: &Stream, server: &Stream) -> Option<Vec<u8>> {
    let mut sides = [client, server].map(|side| PollFd::new(side, PollFlags::IN));
    rustix::io::retry_on_intr(|| poll(&mut sides, None)).ok()?;
    let (speaker, mut words) = (if sides[0].revents().is_empty() { server } else { client }, [0; 16]);
    let (count, _) = recv(speaker, &mut words, RecvFlags::PEEK).ok()?;
    (count > 0).then(|| words[..count].to_vec())
}

/// Runs `up` from the client to the server, and `down` the other way, until both have ended.
fn both_ways(
    client: &Stream,
    server: &Stream,
    up: impl FnOnce(&Stream, &Stream) -> io::Result<()> + Send,
    down: impl FnOnce(&Stream, &Stream) -> io::Result<()>,
) {
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let _ = up(client, server);
            server.shutdown(Shutdown::Write)
        });
        let _ = down(server, client);
        let _ = client.shutdown(Shutdown::Both);
    });
}

/// Passes each message on, once `look` has seen it.
fn pass_on(
    from: &Stream,
    to: &Stream,
    mut look: impl FnMut(&mut Message) -> io::Result<()>,
) -> io::Result<()> {
    let (mut from, mut to) = (BufReader::new(from), BufWriter::new(to));
    loop {
        let mut message = Message::read(&mut from)?;
        look(&mut message)?;
        message.write(&mut to)?;
        if from.buffer().is_empty() {
            to.flush()?;
        }
    }
}
