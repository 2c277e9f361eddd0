//! Builds each package's tests, with a mutant laid over one file, and runs them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::{self, Finished, real_path};
use sm_sdk::syntax::{Syntax, named_children};
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, Failure, Limits, Overlay, Result, Run, RunReport,
    Session, Status, Suite, Test,
};

use crate::coverage::{Blocks, test_functions};
use crate::toolchain::{self, Package};
use crate::{parse_tree, unused};

/// A binary that holds this text, which is in `mutant.go.txt`, was built from the mutant.
const MARKER: &str = "shadow mirror laid a mutant over this file";

pub struct GoSession {
    suite: Suite,
    cancel: Cancel,
    packages: Vec<Package>,
}

impl GoSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let mut packages = toolchain::packages(&suite.project, &cancel)?;
        let places: Vec<_> = suite.tests.iter().map(|test| real_path(&suite.project.root, test)).collect();
        for package in packages.iter_mut().filter(|_| !places.is_empty()) {
            package.has_tests &= places.iter().any(|place| {
                package.folder.starts_with(place)
                    || place.is_file() && place.parent() == Some(&package.folder)
            });
        }
        Ok(Self { suite, cancel, packages })
    }

    fn execute(&self, package: &Package, binary: &Path, flags: &[&str], limits: &Limits) -> Result<Finished> {
        let mut command = self.suite.project.command(binary);
        command.current_dir(&package.folder).env("TMPDIR", &self.suite.scratch).args(flags);
        process::run(command, limits, &self.cancel)
    }

    /// The flag that selects all of a binary's tests but those that are left out.
    fn selection(&self, package: &Package, binary: &Path) -> Result<String> {
        if self.suite.skip.is_empty() {
            return Ok("-test.run=.".into());
        }
        let listing = self.execute(package, binary, &["-test.list=."], &Limits::wall(Some(60.0)))?.output;
        let names = listing
            .lines()
            .filter(|name| !name.contains(' ') && !self.suite.skip.contains(&id(package, name)));
        Ok(only(names))
    }

    /// The name by which a profile knows a module.
    fn profile_name(&self, path: &str) -> Option<(&str, String)> {
        let file = real_path(&self.suite.project.root, path);
        let package = self.packages.iter().find(|package| file.parent() == Some(&package.folder))?;
        Some((
            &package.import_path,
            format!("{}/{}", package.import_path, file.file_name()?.to_string_lossy()),
        ))
    }

    fn measure(
        &self,
        package: &Package,
        measured: &str,
        limits: &Limits,
        blocks: &mut Blocks,
        tests: &mut Vec<Test>,
    ) -> Result<()> {
        let (binary, profile) = (self.suite.scratch.join("measured"), self.suite.scratch.join("profile"));
        let flags = if measured.is_empty() { Vec::new() } else { vec!["-cover", "-coverpkg", measured] };
        let built = toolchain::build(&self.suite.project, package, &binary, &flags, &self.cancel)?;
        if built.end != End::Passed {
            return Err(Error::suite(format!("the tests do not compile:\n{}", built.output))
                .hint("see that `go test ./...` passes by itself"));
        }
        let to_profile = format!("-test.coverprofile={}", profile.display());
        let execute = |selection: &str| {
            self.execute(
                package,
                &binary,
                &["-test.v", selection, &to_profile][..2 + usize::from(!measured.is_empty())],
                limits,
            )
        };
        let started = Instant::now();
        let whole = execute(&self.selection(package, &binary)?)?;
        let (results, seconds, first) =
            (toolchain::results(&whole.output), started.elapsed().as_secs_f64(), tests.len());
        if whole.end != End::Passed && results.iter().all(|result| result.1 != Status::Failed) {
            return Err(Error::stopped(&RunReport { end: whole.end, ..Default::default() }, &whole.output));
        }
        blocks.add(&profile, |reach| {
            reach.ran = true;
            reach.users.extend(results.first().map(|_| first));
        });
        // What runs before any test does is no test's own doing.
        execute("-test.run=^$")?;
        let before_tests = std::fs::read_to_string(&profile).unwrap_or_default();
        let functions = test_functions(&package.folder);
        for &(name, status, own_seconds) in &results {
            let (file, is_timed) = functions.get(name).cloned().unwrap_or_default();
            if !measured.is_empty() {
                execute(&format!("-test.run=^{name}$"))?;
                let own = std::fs::read_to_string(&profile).unwrap_or_default();
                let shared: BTreeSet<_> = before_tests.lines().collect();
                std::fs::write(
                    &profile,
                    own.lines().filter(|line| !shared.contains(line)).collect::<Vec<_>>().join("\n"),
                )?;
                blocks.add(&profile, |reach| reach.tests.push(tests.len()));
            }
            let file = package.folder.join(file);
            tests.push(Test {
                id: id(package, name),
                name: name.to_owned(),
                file: file.strip_prefix(&self.suite.project.root).unwrap_or(&file).display().to_string(),
                status,
                failure: Failure { message: message(&whole.output, name), ..Default::default() },
                seconds: own_seconds.max(seconds / results.len() as f64),
                detected: Vec::from_iter(is_timed.then(|| TIMING_TEST.to_owned())),
                group: Some(package.import_path.clone()),
                ..Default::default()
            });
        }
        Ok(())
    }

    /// Writes the mutant into the scratch folder, and gives the flag that lays it over its file.
    fn lay_over(&self, Overlay { path, edits, .. }: &Overlay) -> Result<String> {
        let text = self.suite.module(path)?;
        let tree = parse_tree(path, text)?;
        let edits = unused::keep_names_in_use(&tree, text, edits).unwrap_or_else(|| edits.clone());
        let mutated = Edit::apply(&edits, text)?;
        let top_level = named_children(tree.root_node());
        let clause = top_level.iter().find(|top| top.kind() == "package_clause").map_or(0, Syntax::end_byte);
        let (head, rest) = mutated.split_at(clause);
        let mutated =
            format!("{head}; import shadowMirrorTime \"time\"{rest}\n{}", include_str!("mutant.go.txt"));
        let (file, mutant) = (
            real_path(&self.suite.project.root, path),
            process::stash(&self.suite.scratch, "mutant.go", &mutated)?,
        );
        let overlay = serde_json::json!({ "Replace": { file.to_string_lossy(): mutant } });
        Ok(format!(
            "-overlay={}",
            process::stash(&self.suite.scratch, "overlay.json", &overlay.to_string())?.display()
        ))
    }
}

fn only<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("-test.run=^({})$", names.collect::<Vec<_>>().join("|"))
}

fn id(package: &Package, test: &str) -> String {
    format!("{} {test}", package.import_path)
}

/// The first thing that a test printed.
fn message(output: &str, test: &str) -> String {
    let after = output.split_once(&format!("=== RUN   {test}\n")).map_or("", |(_, after)| after);
    after
        .lines()
        .map(str::trim)
        .find(|line| !line.starts_with("===") && !line.starts_with("---"))
        .unwrap_or_default()
        .to_owned()
}

impl Session for GoSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let measured: BTreeSet<_> =
            request.probes.keys().filter_map(|path| Some(self.profile_name(path)?.0)).collect();
        let (mut blocks, mut baseline) = (Blocks::default(), Baseline::default());
        for package in self.packages.iter().filter(|package| package.has_tests) {
            // Naming a package links it in, so only those that the tests import anyway are named.
            let imports = toolchain::ask(
                &self.suite.project,
                &["list", "-deps", "-test", &package.import_path],
                &self.cancel,
            )?;
            let used: Vec<_> = imports
                .lines()
                .filter_map(|line| line.split(' ').next())
                .filter(|name| measured.contains(name))
                .collect();
            self.measure(
                package,
                &used.join(","),
                &Limits::wall(request.wall_seconds),
                &mut blocks,
                &mut baseline.tests,
            )?;
        }
        for (path, probes) in &request.probes {
            let name = self.profile_name(path).map(|(_, name)| name).unwrap_or_default();
            baseline.coverage.insert(path.clone(), blocks.coverage(&name, self.suite.module(path)?, probes));
        }
        baseline.tools.push(
            toolchain::ask(&self.suite.project, &["env", "GOVERSION"], &self.cancel)?
                .replacen("go", "go@", 1),
        );
        Ok(Baseline { memory_bytes: 512 << 20, ..baseline })
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let overlay = run.overlay.as_ref().map(|overlay| self.lay_over(overlay)).transpose()?;
        let is_wanted = |package: &Package| {
            run.tests.as_ref().is_none_or(|tests| tests.iter().any(|test| test.starts_with(&id(package, ""))))
        };
        let mut report = RunReport { end: End::Passed, ..Default::default() };
        for (index, package) in
            self.packages.iter().enumerate().filter(|(_, package)| package.has_tests && is_wanted(package))
        {
            let binary: PathBuf = self.suite.scratch.join(if overlay.is_some() {
                "mutated".into()
            } else {
                format!("control{index}")
            });
            if overlay.is_some() || !binary.exists() {
                let built = toolchain::build(
                    &self.suite.project,
                    package,
                    &binary,
                    &Vec::from_iter(overlay.as_deref()),
                    &self.cancel,
                )?;
                if built.end != End::Passed {
                    let error = built.output.lines().find(|line| line.contains(".go:"));
                    let end = if error.is_some() && overlay.is_some() { End::NotBuilt } else { End::Fault };
                    return Ok(RunReport {
                        end,
                        detail: error
                            .map_or(&*built.output, |line| {
                                line.split_once(' ').map_or(line, |(_, rest)| rest)
                            })
                            .to_owned(),
                        ..report
                    });
                }
                report.loaded |= String::from_utf8_lossy(&std::fs::read(&binary)?).contains(MARKER);
            }
            let selection = match run.tests.as_ref().filter(|_| run.splits_groups) {
                Some(tests) => only(tests.iter().filter_map(|test| test.strip_prefix(&id(package, "")))),
                None => self.selection(package, &binary)?,
            };
            let finished =
                self.execute(package, &binary, &["-test.v", "-test.failfast", &selection], &run.limits)?;
            let results = toolchain::results(&finished.output);
            report.ran += results.len();
            if finished.end != End::Passed {
                let failed = results.iter().find(|result| result.1 == Status::Failed).map(|result| result.0);
                let detail = failed.map_or_else(
                    || finished.output.lines().next().unwrap_or_default().to_owned(),
                    |name| message(&finished.output, name),
                );
                return Ok(RunReport {
                    end: finished.end,
                    test: failed.map(|name| id(package, name)),
                    detail,
                    ..report
                });
            }
        }
        Ok(report)
    }
}
