//! Asks the host to keep a sandbox's files, and to put them back. `host/sandbox/src/requests.rs` is the other side.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;

use crate::{Error, Result};

const ANSWERS: &str = "adapter";

pub(super) struct Checkpoints {
    questions: File,
    answers: File,
}

impl Checkpoints {
    pub fn open(requests: &Path) -> io::Result<Self> {
        Ok(Self {
            questions: open_pipe(&requests.join("ask"))?,
            answers: open_pipe(&requests.join(ANSWERS))?,
        })
    }

    /// `verb` is `keep` or `restore`.
    pub fn ask(&self, verb: &str, name: &str) -> Result<()> {
        let mut answer = String::new();
        (&self.questions).write_all(format!("{ANSWERS}\0{verb}\0{name}\0").as_bytes())?;
        BufReader::new(&self.answers).read_line(&mut answer)?;
        match answer.trim_end() {
            "yes" => Ok(()),
            cause => Err(Error::fault(format!("the sandbox's files could not be put back: {cause}"))),
        }
    }
}

/// Opens the named pipe at `path`, and makes it if need be. With both ends open, nothing waits for the other side.
pub fn open_pipe(path: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::mkfifoat(rustix::fs::CWD, path, rustix::fs::Mode::RWXU);
    if !path.exists() {
        Command::new("mkfifo").arg(path).status()?;
    }
    File::options().read(true).write(true).open(path)
}
