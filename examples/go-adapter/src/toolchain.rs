//! The `go` command, and the test binaries that it builds.

use std::path::{Path, PathBuf};

use sm_sdk::process::{self, Finished};
use sm_sdk::{Cancel, End, Error, Limits, Project, Result, Status};

pub struct Package {
    pub import_path: String,
    pub folder: PathBuf,
    pub has_tests: bool,
}

pub fn run(project: &Project, arguments: &[&str], cancel: &Cancel) -> Result<Finished> {
    let named = project.interpreter.clone().filter(|named| named.ends_with("go"));
    let go = named
        .or_else(|| process::find_program("go"))
        .ok_or_else(|| Error::suite("go is not on PATH").hint("install Go 1.18 or later"))?;
    let mut command = project.command(go);
    // In the sandbox's home, each build would be undone before the next.
    command.args(arguments).env("GOCACHE", project.tools.join("go-build"));
    process::run(command, &Limits::wall(Some(900.0)), cancel)
}

/// What `go` prints, when it succeeds.
pub fn ask(project: &Project, arguments: &[&str], cancel: &Cancel) -> Result<String> {
    match run(project, arguments, cancel)? {
        Finished { end: End::Passed, output, .. } => Ok(output),
        failed => Err(Error::suite(format!("`go {}` failed:\n{}", arguments[0], failed.output))
            .hint("see that `go test ./...` passes by itself")),
    }
}

pub fn packages(project: &Project, cancel: &Cancel) -> Result<Vec<Package>> {
    let listing = ask(
        project,
        &["list", "-f", "{{.ImportPath}}\t{{.Dir}}\t{{len .TestGoFiles}}{{len .XTestGoFiles}}", "./..."],
        cancel,
    )?;
    let package = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [import_path, folder, tests] => {
            Some(Package { import_path: import_path.into(), folder: folder.into(), has_tests: tests != "00" })
        }
        _ => None,
    };
    Ok(listing.lines().filter_map(package).collect())
}

/// Builds a package's tests as `binary`. Nobody debugs it, and linking is much quicker without symbols.
pub fn build(
    project: &Project,
    package: &Package,
    binary: &Path,
    flags: &[&str],
    cancel: &Cancel,
) -> Result<Finished> {
    let binary = binary.to_string_lossy();
    let own = project.runner_args.iter().map(String::as_str);
    let arguments = ["test", "-c", "-vet=off", "-ldflags=-s -w", "-o", &binary]
        .into_iter()
        .chain(own)
        .chain(flags.iter().copied());
    run(project, &arguments.chain([&*package.import_path]).collect::<Vec<_>>(), cancel)
}

/// The results in what `-test.v` printed, in order. A test that started and did not end has failed.
pub fn results(output: &str) -> Vec<(&str, Status, f64)> {
    let mut results: Vec<(&str, Status, f64)> = Vec::new();
    for line in output.lines() {
        if let Some(name) = line.strip_prefix("=== RUN   ").filter(|name| !name.contains('/')) {
            results.push((name, Status::Failed, 0.0));
        } else if let Some((_, rest)) = line.rsplit_once("--- ")
            && let [verdict, name, time] = rest.split(' ').collect::<Vec<_>>()[..]
            && let Some(result) = results.iter_mut().find(|result| result.0 == name)
        {
            result.1 = match verdict {
                "PASS:" => Status::Passed,
                "SKIP:" => Status::Skipped,
                _ => Status::Failed,
            };
            result.2 = time.trim_matches(['(', ')', 's']).parse().unwrap_or(0.0);
        }
    }
    results
}
