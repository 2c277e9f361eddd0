//! A supervised child process, and the channel to it.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::watch::TICK;
use super::{Finished, Group, Watch};
use crate::{Cancel, End, Error, Limits, Result};

const KEPT_OUTPUT_BYTES: u64 = 16 << 20;

/// A child in a process group of its own, which is killed on drop.
///
/// Its standard input is a socket that carries lines of JSON both ways. What it prints goes to a file, so
/// tests can neither disturb the channel nor block on a full pipe.
#[derive(Debug)]
pub struct Worker {
    child: Child,
    group: Group,
    channel: BufReader<UnixStream>,
    unfinished_line: Vec<u8>,
    last_read_timed_out: bool,
    output: File,
}

/// What a wait for a worker ended with.
#[derive(Debug)]
pub enum Event<T> {
    /// It sent this.
    Message(T),
    /// It passed this limit, and is still running.
    Exceeded(End),
    /// It has ended.
    Closed,
}

impl Worker {
    /// Starts `command`.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TICK))?;
        ours.set_write_timeout(Some(Duration::from_secs(60)))?;
        // A sandbox may be closed to the system's temporary folder.
        let own = command.get_envs().find_map(|(name, folder)| folder.filter(|_| name == "TMPDIR"));
        let output = own.map_or_else(tempfile::tempfile, tempfile::tempfile_in)?;
        command.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let child = command.process_group(0).spawn().map_err(|error| {
            Error::suite(format!("cannot start {}: {error}", command.get_program().to_string_lossy()))
        })?;
        let group = Group::adopt(child.id());
        Ok(Self {
            child,
            group,
            channel: BufReader::new(ours),
            unfinished_line: Vec::new(),
            last_read_timed_out: false,
            output,
        })
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends `message`. If the worker has ended, the next [`receive`](Self::receive) says so.
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        match self.channel.get_ref().write_all(&line) {
            Err(error) if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
                Ok(())
            }
            other => Ok(other?),
        }
    }

    /// Waits for its next message, for its end, or for `watch` to run out. A line that a killed process
    /// left unfinished is passed over.
    pub fn receive<T: DeserializeOwned>(&mut self, watch: &mut Watch, cancel: &Cancel) -> Result<Event<T>> {
        loop {
            cancel.check()?;
            if let Some(limit) = watch.exceeded() {
                return Ok(Event::Exceeded(limit));
            }
            if let Some(event) = self.poll()? {
                return Ok(event);
            }
        }
    }

    /// Waits for one tick at most for its next message, or for its end.
    pub(super) fn poll<T: DeserializeOwned>(&mut self) -> Result<Option<Event<T>>> {
        // A child of the worker may hold the socket open, so look at the worker too. That comes before
        // the read, which then cannot miss its last words.
        let has_ended = self.last_read_timed_out && self.child.try_wait()?.is_some();
        let read = self.channel.read_until(b'\n', &mut self.unfinished_line);
        self.last_read_timed_out = read.is_err();
        match read {
            Ok(_) if self.unfinished_line.ends_with(b"\n") => {
                match serde_json::from_slice(&std::mem::take(&mut self.unfinished_line)) {
                    // This is no JSON: a process was killed in the middle of the line.
                    Err(error) if !error.is_data() => Ok(None),
                    message => Ok(Some(Event::Message(message?))),
                }
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock && !has_ended => Ok(None),
            _ => Ok(Some(Event::Closed)),
        }
    }

    pub(super) fn group(&self) -> &Group {
        &self.group
    }

    /// Closes the channel, and waits for the worker to end for as long as `is_patient`.
    pub(super) fn wait_while(&mut self, is_patient: impl Fn() -> bool) {
        let _ = self.channel.get_ref().shutdown(Shutdown::Write);
        while is_patient() && matches!(self.child.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub(super) fn kill(&mut self) {
        self.group.kill();
        let _ = self.child.wait();
    }

    /// The last `bytes` bytes that it printed.
    pub fn output(&self, bytes: u64) -> String {
        let length = self.output.metadata().map_or(0, |meta| meta.len());
        let mut tail = vec![0; length.min(bytes) as usize];
        let _ = self.output.read_exact_at(&mut tail, length.saturating_sub(bytes));
        String::from_utf8_lossy(&tail).trim().to_owned()
    }

    /// Closes the channel, and waits for the worker to end by itself or to pass a limit.
    pub fn finish(mut self, limits: &Limits, cancel: &Cancel) -> Result<Finished> {
        let _ = self.channel.get_ref().shutdown(Shutdown::Write);
        let mut watch = Watch::new(self.id(), limits);
        let end = loop {
            cancel.check()?;
            match (self.child.try_wait()?.map(|status| status.code()), watch.exceeded()) {
                (Some(Some(0)), _) => break End::Passed,
                (Some(Some(_)), _) => break End::Failed,
                (Some(None), _) => break End::Crashed,
                (None, Some(limit)) => break limit,
                (None, None) => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        Ok(Finished { end, output: self.output(KEPT_OUTPUT_BYTES) })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}
