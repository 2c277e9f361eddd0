//! Answers what an adapter, or a hook in a worker, asks of its sandbox.
//!
//! A worker may be in the middle of a call that cannot wait for a socket, so all goes through one folder:
//!
//! 1. The asker writes a name of its own, a verb and an argument, each ended by a NUL, to the pipe `ask`.
//! 2. The answer is written to the file of that name, which may be a pipe. It is a line: `yes`, or else the reason.
//!
//! An adapter asks to `keep` and to `restore` the files, under a name. A hook asks only where the kernel cannot.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write as _};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::lock;
use crate::warden::{Act, Address, Needs, Warden, Write};

pub(crate) struct Requests {
    pipe: File,
    /// Whether the adapter has ever asked for the files to be put back.
    has_restored: Arc<AtomicBool>,
}

impl Requests {
    pub fn serve(folder: PathBuf, warden: Weak<Mutex<Warden>>) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let requests =
            Self { pipe: sm_sdk::process::open_pipe(&folder.join("ask"))?, has_restored: Arc::default() };
        let (mut fields, has_restored) =
            (BufReader::new(requests.pipe.try_clone()?).split(0), requests.has_restored.clone());
        std::thread::spawn(move || {
            let mut next = || fields.next()?.ok();
            while let Some(name) = next().filter(|name| !name.is_empty())
                && let (Some(verb), Some(argument), Some(warden)) = (next(), next(), warden.upgrade())
            {
                has_restored.fetch_or(verb == b"restore", Ordering::Relaxed);
                let done = answer(&mut lock(&warden), &verb, Path::new(OsStr::from_bytes(&argument)));
                drop(warden);
                let _ = fs::write(
                    folder.join(OsStr::from_bytes(&name)),
                    done.map_or_else(|why| format!("{why}\n"), |()| "yes\n".into()),
                );
            }
        });
        Ok(requests)
    }

    pub fn has_restored(&self) -> bool {
        self.has_restored.load(Ordering::Relaxed)
    }
}

impl Drop for Requests {
    /// An empty name ends the thread.
    fn drop(&mut self) {
        let _ = self.pipe.write_all(b"\0");
    }
}

fn answer(warden: &mut Warden, verb: &[u8], argument: &Path) -> io::Result<()> {
    let (write, text) = (
        |follows, needs| Act::Write(Write { path: argument.to_owned(), follows, needs }),
        argument.to_string_lossy(),
    );
    let address = || {
        if argument.is_absolute() {
            Address::File(argument.to_owned())
        } else {
            Address::Named(text.to_string())
        }
    };
    let act = match verb {
        b"keep" => return warden.keep(&text),
        b"restore" => return warden.restore(&text),
        b"write" => write(true, Needs::Either),
        b"create" => write(false, Needs::Nothing),
        b"replace" => write(false, Needs::Either),
        b"remove" => write(false, Needs::Something),
        b"link" => Act::LinkTo(argument.to_owned()),
        b"listen" => Act::Listen(None, Some(address())),
        b"connect" => Act::Connect(None, None, address()),
        b"start" => Act::Start,
        _ => Act::Unknown,
    };
    Ok(warden.rule(act, 0)?)
}
