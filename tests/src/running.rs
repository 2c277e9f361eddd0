//! A command that is still running, and what it says.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(900);

/// It is ended on drop.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let ((output, input), (sender, lines)) = (std::io::pipe().unwrap(), channel());
        let child = command.stdout(input.try_clone().unwrap()).stderr(input).spawn().unwrap();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it says on both streams, up to the end of the next line with `text`.
    #[track_caller]
    pub fn until(&self, text: &str) -> String {
        let mut said = String::new();
        while !said.contains(text) {
            said += &self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {text:?} in:\n{said}"));
            said.push('\n');
        }
        said
    }

    /// Sends SIGINT, and gives the exit code.
    pub fn interrupt(&mut self) -> Option<i32> {
        if self.child.try_wait().unwrap().is_none() {
            Command::new("sh").args(["-c", &format!("kill -s INT {}", self.id())]).status().unwrap();
        }
        self.wait()
    }

    pub fn wait(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.interrupt();
    }
}
