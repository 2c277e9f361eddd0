//! One sandbox's own PostgreSQL databases, and putting them back.
//!
//! The warden hands each connection to a [`relay`], which puts the name of a clone in place of each database that the
//! client names. So any driver will do. A clone is made when it is first named, and is kept and put back with the files.

mod place;
mod relay;
mod server;
mod statements;
mod wire;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::Shutdown;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, Weak};

pub(crate) use place::{Place, Stream, stream_of};
use relay::Relay;
use rustix::net::{RecvFlags, recv};
use server::Server;

use crate::{Permits, lock};

/// A server, and the name of one of the user's databases there.
type Key = (Place, String);

#[derive(Clone, Default)]
pub(crate) struct Databases {
    state: Arc<Mutex<State>>,
    /// How many statements have written, but for those that were rolled back.
    writes: Arc<AtomicI64>,
}

#[derive(Default)]
struct State {
    clones: BTreeMap<Key, Own>,
    checkpoints: HashMap<String, Checkpoint>,
    clients: Vec<Weak<Stream>>,
    is_spoiled: bool,
}

struct Own {
    server: Arc<Server>,
    name: String,
    /// What it is made from, if not from the user's database.
    source: Option<Arc<Snapshot>>,
    /// Whether it has been made, and whether a client may have changed it since it equalled its source.
    is_made: bool,
    is_used: bool,
}

/// A database that nobody connects to. With no name, it stands for one that the tests have dropped.
struct Snapshot(Arc<Server>, Option<String>);

enum Checkpoint {
    Kept(BTreeMap<Key, Arc<Snapshot>>),
    /// A client was connected, so only the count of writes could be noted.
    InUse(i64),
}

impl Databases {
    /// Has a thread stand between `client` and `server`, which is at `place`.
    pub fn relay(&self, client: Stream, (server, place): (Stream, Place), permits: &Permits, is_real: bool) {
        let (client, mut state) = (Arc::new(client), lock(&self.state));
        state.clients.retain(|client| client.strong_count() > 0);
        state.clients.push(Arc::downgrade(&client));
        let relay = Relay { client, place, databases: self.clone(), permits: permits.clone(), is_real };
        std::thread::spawn(move || relay.serve(server));
    }

    /// The name of what stands for the database `name`. If the user has no such database, there is none by that name either.
    fn own(&self, server: &Arc<Server>, place: &Place, name: &str) -> io::Result<String> {
        let mut state = lock(&self.state);
        if state.clones.values().any(|clone| clone.name == name) {
            return Ok(name.to_owned());
        }
        let new = || Own {
            server: server.clone(),
            name: server.new_name(),
            source: None,
            is_made: false,
            is_used: false,
        };
        let clone = state.clones.entry((place.clone(), name.to_owned())).or_insert_with(new);
        if !clone.is_made {
            let source = clone
                .source
                .as_ref()
                .map_or_else(|| server.template_of(name), |snapshot| Ok(snapshot.1.clone()))?;
            source.iter().try_for_each(|source| server.clone_to(source, &clone.name))?;
        }
        (clone.is_made, clone.is_used) = (true, true);
        Ok(clone.name.clone())
    }

    fn note_writes(&self, change: i64) {
        self.writes.fetch_add(change, Ordering::Relaxed);
    }

    /// Keeps them as they are now, under `name`.
    pub fn keep(&self, name: &str) -> io::Result<()> {
        let mut state = lock(&self.state);
        let is_open = |client: Arc<Stream>| {
            recv(&client, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT) == Err(rustix::io::Errno::AGAIN)
        };
        if state.clones.values().any(|clone| clone.is_used)
            && state.clients.iter().filter_map(Weak::upgrade).any(is_open)
        {
            state.checkpoints.insert(name.to_owned(), Checkpoint::InUse(self.writes.load(Ordering::Relaxed)));
            return Ok(());
        }
        for Own { server, name, source, is_used, .. } in
            state.clones.values_mut().filter(|clone| clone.is_used)
        {
            let kept = server.has(name)?.then(|| server.new_name());
            kept.iter().try_for_each(|kept| server.clone_to(name, kept))?;
            (*source, *is_used) = (Some(Arc::new(Snapshot(server.clone(), kept))), false);
        }
        let sources = state
            .clones
            .iter()
            .filter_map(|(key, clone)| Some((key.clone(), clone.source.clone()?)))
            .collect();
        state.checkpoints.insert(name.to_owned(), Checkpoint::Kept(sources));
        Ok(())
    }

    /// Puts them back as they were kept under `name`, or else as the user has them.
    pub fn restore(&self, name: &str) -> io::Result<()> {
        let State { clones, checkpoints, is_spoiled, .. } = &mut *lock(&self.state);
        let sources = match checkpoints.get(name) {
            Some(Checkpoint::InUse(writes)) => {
                *is_spoiled |= *writes != self.writes.load(Ordering::Relaxed);
                return Ok(());
            }
            Some(Checkpoint::Kept(sources)) => sources,
            None => &BTreeMap::new(),
        };
        for (key, clone) in clones {
            let source = sources.get(key).cloned();
            if clone.is_made
                && (clone.is_used
                    || source.as_ref().map(Arc::as_ptr) != clone.source.as_ref().map(Arc::as_ptr))
            {
                clone.server.remove(&clone.name)?;
                (clone.is_made, clone.is_used) = (false, false);
            }
            clone.source = source;
        }
        *is_spoiled = false;
        Ok(())
    }

    /// Whether a run has written to a database that could not be put back, since a process that waits is connected to it.
    pub fn is_spoiled(&self) -> bool {
        lock(&self.state).is_spoiled
    }

    /// Ends their connections, forgets each checkpoint, and drops the clones.
    pub fn clear(&self) {
        let mut state = lock(&self.state);
        state
            .clients
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|client| drop(client.shutdown(Shutdown::Both)));
        state.checkpoints.clear();
        drop(state);
        let _ = self.restore("");
    }

    /// Lets go of their servers too. The last sandbox to do so has all that is left there dropped.
    pub fn close(&self) {
        self.clear();
        *lock(&self.state) = State::default();
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        self.1.iter().for_each(|name| drop(self.0.remove(name)));
    }
}
