//! `sm-mcp` becomes `sm mcp`. It links nothing of `sm`, so that the packages hold only one large binary.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let own = std::env::current_exe().and_then(|own| own.canonicalize());
    let sm = own.map_or("sm".into(), |own| own.with_file_name("sm"));
    let error = Command::new(&sm).arg("mcp").args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run {}: {error}\nhint: keep sm-mcp in the same folder as sm", sm.display());
    ExitCode::from(2)
}
