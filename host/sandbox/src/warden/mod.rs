//! Decides what the processes of one sandbox may do.
//!
//! Inside the sandbox they may do anything. Outside it, the real code may write only to the temporary folder and to
//! what the user has allowed, and may connect anywhere. A mutant may do outside only what the real code has done.

mod network;
mod permits;
mod writes;

use std::collections::{BTreeSet, HashSet};
use std::net::SocketAddr;
use std::path::PathBuf;

pub use permits::Permits;
use rustix::io::Errno;
pub(crate) use writes::{Needs, Write};

use crate::Sharing;
use crate::copy::{Files, remove};
use crate::databases::Databases;

/// Whose code is running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    Real,
    /// One of the user's commands for a worker's services. It may connect anywhere, and that is not the suite's doing.
    Command,
    /// A mutant. Unless it `has_turn`, another run may be using what the tests share.
    Mutant {
        has_turn: bool,
    },
}

impl Code {
    fn is_mutant(self) -> bool {
        matches!(self, Self::Mutant { .. })
    }
}

/// What a process is about to do.
#[derive(Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux's kernel tells of some of these")
)]
pub(crate) enum Act {
    Write(Write),
    /// Make a hard link to this file.
    LinkTo(PathBuf),
    /// Use the socket with this inode, and perhaps give it an address.
    Listen(Option<u64>, Option<Address>),
    /// Connect the socket with this inode, which has this descriptor. Or else send from it.
    Connect(Option<u64>, Option<i32>, Address),
    Signal(i32),
    /// Start a program. This is asked only where the kernel would not confine that program.
    Start,
    /// Something that cannot be read from the process.
    Unknown,
}

#[derive(Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux's kernel tells of some of these")
)]
pub(crate) enum Address {
    Internet(SocketAddr),
    /// A host and a port as the code spells them. Only a worker's hook sees those.
    Named(String),
    File(PathBuf),
    Abstract(String),
}

/// The error is what the process gets.
pub(crate) type Ruling = Result<(), Errno>;

/// The ruling on a `connect` that the warden has made itself. The process is told that it has succeeded.
pub(crate) const CONNECTED: Errno = Errno::ISCONN;

pub(crate) struct Warden {
    pub files: Files,
    pub databases: Databases,
    pub sharing: Sharing,
    pub folder: PathBuf,
    /// The folders that are `sm`'s own, in which a process may do as it likes.
    pub private: Vec<PathBuf>,
    /// Each folder with whether the real code may write there. The innermost decides.
    pub shared: Vec<(PathBuf, bool)>,
    pub permits: Permits,
    pub has_landlock: bool,
    pub code: Code,
    /// Why the run that is going on was first refused.
    pub refusal: Option<String>,
    /// Likewise for an error that the real code meets too, and that neither would meet by hand.
    pub doubt: Option<String>,
    /// Where the workers wait. A folder made anew would not be the one that they are in.
    pub working: PathBuf,
    pub own: Own,
}

/// What the sandbox's processes have made outside it.
#[derive(Default)]
pub(crate) struct Own {
    files: BTreeSet<PathBuf>,
    /// Those of them that the mutant which is running has made.
    files_of_mutant: Vec<PathBuf>,
    sockets: HashSet<u64>,
    abstract_names: HashSet<String>,
    has_asked_for_a_port: bool,
}

impl Warden {
    pub fn rule(&mut self, act: Act, process: u32) -> Ruling {
        match act {
            Act::Write(write) => self.rule_on_write(&write, process),
            Act::LinkTo(file) => self.rule_on_link(&file, process),
            Act::Listen(socket, address) => {
                self.own.sockets.extend(socket);
                address.map_or(Ok(()), |address| self.rule_on_listening(address, process))
            }
            Act::Connect(socket, descriptor, address) => {
                self.own.sockets.extend(socket);
                self.rule_on_connecting(address, process, descriptor)
            }
            Act::Signal(target)
                if self.code.is_mutant() && !crate::kernel::is_own_process(target, &self.folder) =>
            {
                self.refuse("send a signal to another program".into())
            }
            Act::Signal(_) => Ok(()),
            Act::Start if self.has_landlock => Ok(()),
            Act::Start if !self.code.is_mutant() => {
                self.permits.note_program();
                Ok(())
            }
            Act::Start if self.permits.has_programs() => Ok(()),
            Act::Start => self.refuse("start a program, which could change any file".into()),
            Act::Unknown => {
                self.files.hears_all = false;
                if self.has_landlock || !self.code.is_mutant() {
                    return Ok(());
                }
                self.refuse("change a file whose path sm cannot find out".into())
            }
        }
    }

    /// Keeps the files and the databases as they are now, under `name`.
    pub fn keep(&mut self, name: &str) -> std::io::Result<()> {
        self.files.keep(name).and_then(|()| self.databases.keep(name))
    }

    /// Puts them back as they were kept under `name`, or else as the user has them.
    pub fn restore(&mut self, name: &str) -> std::io::Result<()> {
        self.files.restore(name).and_then(|()| self.databases.restore(name))
    }

    /// `deed` ends the sentence "it would".
    fn refuse(&mut self, deed: String) -> Ruling {
        self.refusal.get_or_insert(format!("it would {deed}"));
        Err(Errno::ACCESS)
    }

    /// Likewise, where the real code may well have met the same error, and coped.
    fn hinder(&mut self, deed: String, error: Errno) -> Ruling {
        self.doubt.get_or_insert(format!("it would {deed}"));
        Err(error)
    }

    /// Removes the new files that a mutant has left in a shared folder, where they would fail the next run.
    pub fn remove_files_of_mutant(&mut self) {
        for file in self.own.files_of_mutant.drain(..).rev() {
            let _ = remove(&file);
            self.own.files.remove(&file);
        }
    }
}
