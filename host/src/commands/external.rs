//! Commands that `sm-*` programs on `PATH` add.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;

use sm_sdk::process::{entries, find_program};

use super::Status;
use crate::error::{Error, Result, nearest};
use crate::output;
use crate::output::text::{columns, plain};

/// Becomes the program, so that its signals and its exit code are its own.
pub fn run(built_in: &clap::Command, arguments: &[OsString]) -> Result<Status> {
    let name = arguments[0].to_string_lossy();
    let program = find_program(format!("sm-{name}")).filter(|_| !name.contains('/')).ok_or_else(|| {
        let near =
            nearest(&name, built_in.get_subcommands().map(clap::Command::get_name)).unwrap_or_default();
        Error::input(format!("there is no command `{name}`, and no `sm-{name}` on PATH"))
            .hint(format!("did you mean `sm {near}`? `sm --list` shows them all"))
    })?;
    let mut command = std::process::Command::new(&program);
    Err(Error::in_file(
        &program,
        command.args(&arguments[1..]).envs(crate::system::environment::binary().map(|sm| ("SM", sm))).exec(),
    ))
}

pub fn list(built_in: &clap::Command) -> Result<Status> {
    let mut commands = BTreeMap::new();
    for file in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .flat_map(|folder| entries(&folder))
    {
        let name = file.file_name().and_then(|name| name.to_str()).filter(|name| name.starts_with("sm-"));
        commands.extend(name.and_then(|name| {
            Some((name["sm-".len()..].to_owned(), find_program(name)?.display().to_string()))
        }));
    }
    let about = |command: &clap::Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    commands
        .extend(built_in.get_subcommands().map(|command| (command.get_name().to_owned(), about(command))));
    output::print(&columns(&Vec::from_iter(
        commands.iter().map(|(name, about)| vec![plain(name), plain(about)]),
    )))
    .map(|()| Status::Done)
}
