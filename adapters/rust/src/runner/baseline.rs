//! The one build, and its run on the real code. Each test has a process of its own, whose points say what it reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::entries;
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Coverage, Failure, Limits, Lines, Overlay, Reach, Result, Span,
    Status, Suite, Test,
};

use super::building::{build_woven, make_all_opaque};
use super::cargo::{Cargo, compiler};
use super::harness::Harness;
use super::programs::{Programs, read_notes};
use crate::proposals::test_sources;
use crate::weave::{Way, Weave};

/// The id of the one test that stands for all the doctests, whose own names hold their lines.
pub const DOCTESTS: &str = "doctests";

/// What the sessions of a pool share.
pub struct Build {
    pub cargo: Cargo,
    pub weaves: Vec<Weave>,
    pub programs: Programs,
    /// Whether each session needs a build of its own.
    pub is_bound: bool,
    /// Those that pass, but for the doctests.
    pub tests: Vec<Measured>,
    pub has_doctests: bool,
    /// Whether some test has failed.
    pub is_red: bool,
}

pub struct Measured {
    pub id: String,
    /// As in [`Program`](super::programs::Program).
    pub source: String,
    pub name: String,
    pub seconds: f64,
    pub reached: BTreeSet<usize>,
}

fn weaves(suite: &Suite) -> Result<Vec<Weave>> {
    let mut weaves = Vec::<Weave>::new();
    for module in &suite.modules {
        // A proposed test comes after all the functions of its file.
        let text = &suite.candidates.iter().find(|file| file.path == module.path).unwrap_or(module).text;
        let own = suite.mutants.iter().filter(|mutant| mutant.path == module.path);
        let first = weaves.last().map_or(0, |last| last.first + last.points.len());
        weaves.push(Weave::new(&module.path, text, first, own.map(|mutant| mutant.edits.clone()).collect())?);
    }
    Ok(weaves)
}

pub fn take(suite: &Suite, cancel: &Cancel, request: &BaselineRequest) -> Result<(Build, Baseline)> {
    let (cargo, mut weaves) = (Cargo::new(suite, cancel, None)?, weaves(suite)?);
    let [while_building, compiled] = ["while-building", "compiled"].map(|name| suite.scratch.join(name));
    fs::write(&while_building, "")?;
    let (artifacts, edited) = build_woven(&cargo, suite, &mut weaves, &while_building)?;
    let programs = Programs::capture(&cargo, suite, &artifacts, &while_building)?;
    drop(edited);
    let _candidates = super::building::Edited::write(suite, [])?;
    let (harness, mut files) = (Harness { suite, cancel, programs: &programs }, TestFiles::default());
    let (mut tests, mut measured, mut reached) = (Vec::new(), Vec::new(), Vec::new());
    for program in programs.all.iter().filter(|program| !program.source.is_empty()) {
        let (early, (names, count)) = (fs::read(&while_building)?, harness.list(program)?);
        // Code that runs while tests are listed may choose them, unless the program is run whole anyway.
        if names == [""] {
            fs::write(&while_building, early)?;
        }
        for name in names {
            let (id, (file, is_timed)) =
                (format!("{}::{name}", program.source), files.find(suite, &program.source, &name));
            if !is_chosen(suite, &id, &file) {
                continue;
            }
            let (mut command, started) = (harness.command(program, &[&name]), Instant::now());
            command
                .env("RUSTC_WORKSPACE_WRAPPER", cargo.scripts.join("compile.sh"))
                .env("SM_COMPILED", &compiled);
            let ran = harness.run(command, "", &Limits::wall(request.wall_seconds))?;
            let (seconds, points) =
                (started.elapsed().as_secs_f64(), BTreeSet::from_iter(ran.notes.keys().copied()));
            let (status, message) = match ran.has_passed() {
                true => (if ran.is_ignored() { Status::Skipped } else { Status::Passed }, String::new()),
                false => (Status::Failed, ran.message()),
            };
            tests.push(Test {
                id: id.clone(),
                name: if name.is_empty() { with_count(&file, count) } else { format!("{file}::{name}") },
                file,
                status,
                failure: Failure { message, ..Default::default() },
                seconds,
                detected: Vec::from_iter(is_timed.then(|| TIMING_TEST.to_owned())),
                group: Some(program.source.clone()),
                ..Default::default()
            });
            reached.push(points.clone());
            let source = program.source.clone();
            measured.extend((status == Status::Passed).then_some(Measured {
                id,
                source,
                name,
                seconds,
                reached: points,
            }));
        }
    }
    let doctests = doctests(suite, &programs, artifacts.iter().map(|artifact| &*artifact.source));
    let has_doctests = doctests.is_some();
    reached.push(
        programs
            .all
            .iter()
            .flat_map(|program| program.reached.keys().copied())
            .filter(|_| has_doctests)
            .collect(),
    );
    tests.extend(doctests);

    if compiled.exists() {
        suite.warn("a test compiles the project itself, so each mutant is built by itself, which is slow");
        make_all_opaque(&mut weaves);
    }
    let early = read_notes(&while_building);
    for weave in &mut weaves {
        let own = early.range(weave.first..weave.first + weave.points.len());
        let functions = BTreeSet::from_iter(own.map(|(point, _)| weave.points[point - weave.first].function));
        functions.into_iter().for_each(|function| weave.make_opaque(function));
    }
    let probes = |weave: &Weave| request.probes.get(&weave.path).map_or(&[][..], |probes| probes);
    let coverage =
        weaves.iter().map(|weave| (weave.path.clone(), coverage(weave, probes(weave), &reached))).collect();
    let version = compiler(&suite.project)?.split(' ').nth(1).map(|version| format!("rustc@{version}"));
    let baseline = Baseline {
        tests,
        coverage,
        tools: Vec::from_iter(version),
        memory_bytes: 1 << 30,
        not_built: weaves.iter().flat_map(not_built).collect(),
        ..Default::default()
    };
    let is_bound = programs.are_bound(&cargo);
    let is_red = baseline.tests.iter().any(|test| test.status == Status::Failed);
    Ok((Build { cargo, weaves, programs, is_bound, tests: measured, has_doctests, is_red }, baseline))
}

/// The name of a test that stands for `count` others. It changes when one is added, so that `sm verify` sees a new test.
fn with_count(name: &str, count: usize) -> String {
    if count == 0 { name.to_owned() } else { format!("{name} ({count})") }
}

fn is_chosen(suite: &Suite, id: &str, file: &str) -> bool {
    let holds = |place: &String| Path::new(file).starts_with(place) || place == ".";
    !suite.skip.iter().any(|skipped| skipped == id)
        && (suite.tests.is_empty() || suite.tests.iter().any(holds))
}

fn doctests<'a>(suite: &Suite, programs: &Programs, sources: impl Iterator<Item = &'a str>) -> Option<Test> {
    let count = programs.all.iter().filter(|program| program.source.is_empty()).count();
    let file = sources.min_by_key(|source| (!source.ends_with("lib.rs"), *source)).unwrap_or("src/lib.rs");
    let message = programs.doctest_failure.clone();
    ((count > 0 || message.is_some()) && is_chosen(suite, DOCTESTS, file)).then(|| Test {
        id: DOCTESTS.into(),
        name: with_count(DOCTESTS, count),
        file: file.into(),
        status: if message.is_some() { Status::Failed } else { Status::Passed },
        failure: Failure { message: message.unwrap_or_default(), ..Default::default() },
        seconds: programs.doctest_seconds / count.max(1) as f64,
        group: Some(DOCTESTS.into()),
        ..Default::default()
    })
}

fn not_built(weave: &Weave) -> impl Iterator<Item = (Overlay, String)> {
    weave.mutants.iter().filter_map(|(edits, way)| {
        let Way::NotBuilt(error) = way else { return None };
        Some((
            Overlay { path: weave.path.clone(), edits: edits.clone(), ..Default::default() },
            error.clone(),
        ))
    })
}

/// `reached` has the points of each test.
fn coverage(weave: &Weave, probes: &[Span], reached: &[BTreeSet<usize>]) -> Coverage {
    let reach = |span: Span| match weave.point_for(span) {
        Some(point) => {
            let tests = Vec::from_iter(
                (0..reached.len()).filter(|&test| reached[test].contains(&(weave.first + point))),
            );
            Reach { ran: !tests.is_empty(), tests, ..Default::default() }
        }
        None => Reach { ran: true, at_load: true, ..Default::default() },
    };
    let (lines, mut ran) = (Lines::new(&weave.text), BTreeMap::new());
    for point in
        weave.points.iter().filter(|point| point.is_statement() && !weave.functions[point.function].is_opaque)
    {
        *ran.entry(lines.number(point.span.start)).or_insert(false) |= reach(point.span).ran;
    }
    Coverage {
        covered_lines: ran.values().filter(|ran| **ran).count() as u64,
        num_statements: ran.len() as u64,
        reach: probes.iter().copied().map(reach).collect(),
        ..Default::default()
    }
}

/// libtest names no files, so a test is looked for by its name, near the top of its crate.
#[derive(Default)]
struct TestFiles(BTreeMap<PathBuf, Vec<(PathBuf, String)>>);

impl TestFiles {
    /// The file of the test called `name` in the crate that starts at `source`, and whether that test reads a clock.
    fn find(&mut self, suite: &Suite, source: &str, name: &str) -> (String, bool) {
        let (root, modules) = (&suite.project.root, Vec::from_iter(name.split("::")));
        let top = root.join(source);
        let files = self.0.entry(top.with_file_name("")).or_insert_with_key(|folder| sources_under(folder));
        let start = format!("fn {}(", modules[modules.len() - 1]);
        let nearness = |(file, _): &&(PathBuf, String)| {
            let stem = file.with_extension("");
            (modules.iter().filter(|module| stem.iter().any(|part| part == **module)).count(), *file == top)
        };
        let Some((file, text)) = files.iter().filter(|(_, text)| text.contains(&start)).max_by_key(nearness)
        else {
            return (source.to_owned(), false);
        };
        let reads_clock = |text: &String| text.contains(".elapsed()") || text.contains("Instant::now");
        let is_timed = reads_clock(text)
            && test_sources(text, &[name.to_owned()]).is_ok_and(|own| own.iter().any(reads_clock));
        (file.strip_prefix(root).unwrap_or(file).display().to_string(), is_timed)
    }
}

fn sources_under(folder: &Path) -> Vec<(PathBuf, String)> {
    let of_entry = |entry: PathBuf| match entry.extension() {
        _ if entry.is_dir() && !entry.is_symlink() => sources_under(&entry),
        Some(extension) if extension == "rs" => {
            Vec::from_iter(fs::read_to_string(&entry).map(|text| (entry, text)))
        }
        _ => Vec::new(),
    };
    let mut found = Vec::from_iter(entries(folder).flat_map(of_entry));
    found.sort();
    found
}
