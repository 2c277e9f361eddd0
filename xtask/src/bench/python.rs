//! Five modules from PyPI.

use std::path::Path;
use std::process::Command;

use serde_json::json;
use sm_tests::{Project, Ran, tools};

use super::{SM, Timed, geometric_mean, heading, limited, median, median_of_three, time};

/// A package, a module, and its tests.
const MODULES: [(&str, &str, &str); 5] = [
    ("schedule==1.2.2", "schedule/__init__.py", "test_schedule.py"),
    ("toolz==1.2.0", "toolz/itertoolz.py", "toolz/tests/test_itertoolz.py"),
    ("cachetools==8.0.5", "src/cachetools/__init__.py", "tests"),
    ("inflection==0.6.1", "inflection/__init__.py", "test_inflection.py"),
    ("tabulate==0.10.0", "tabulate/__init__.py", "test"),
];

/// A fresh copy of a package's source distribution.
pub fn download(package: &str) -> Project {
    let name = package.split("==").next().unwrap();
    let folder = tools::provide(package, package, |folder| {
        let arguments = ["download", "--quiet", "--no-deps", "--no-binary", name, package];
        Ran::of(Command::new(tools::pytest().join("bin/pip")).args(arguments).current_dir(folder)).exits(0);
    });
    let (project, archive) = (Project::new(&[]), folder.read_dir().unwrap().next().unwrap().unwrap().path());
    Ran::of(project.command("tar").arg("xzf").arg(archive).arg("--strip-components=1")).exits(0);
    project
}

pub fn in_project(project: &Project, program: &Path, arguments: &str) -> Command {
    let mut command = project.command(program);
    command
        .args(arguments.split_whitespace())
        .env("PYTHONPATH", format!("{0}/src:{0}", project.root.display()));
    command
}

pub fn plain_pytest(project: &Project, tests: &str) -> Timed {
    time(&mut in_project(project, &tools::pytest().join("bin/python"), &format!("-m pytest -q {tests}")))
}

/// With an empty cache, which it fills.
pub fn first_map(project: &Project, arguments: &str) -> Timed {
    let _ = std::fs::remove_dir_all(project.root.join(".sm"));
    time(&mut in_project(project, &SM, &format!("map {arguments}")))
}

pub fn modules() {
    heading(
        "Module | Plain pytest | First map | Multiple | With `--json` | Mutants a second | Host memory | Largest worker",
    );
    let multiples = MODULES.map(|(package, module, tests)| {
        let (project, arguments) = (download(package), format!("{module} --tests {tests}"));
        // Taking turns, they meet the same moods of the machine.
        let mut rounds = [const { Vec::new() }; 3];
        for _ in 0..3 {
            rounds[0].push(plain_pytest(&project, tests));
            rounds[1].push(first_map(&project, &arguments));
            rounds[0].push(plain_pytest(&project, tests));
            rounds[2].push(first_map(&project, &format!("{arguments} --json")));
        }
        rounds[0].push(plain_pytest(&project, tests));
        let [plain, map, json] = rounds.map(median);
        let (multiples, [host, worker]) =
            ([map.seconds, json.seconds].map(|one| one / plain.seconds), map.megabytes);
        println!(
            "| {package} | {:.2} s | {:.2} s | {:.1} | {:.1} | {:.0} | {host} MB | {worker} MB |",
            plain.seconds,
            map.seconds,
            multiples[0],
            multiples[1],
            map.mutants() / map.seconds
        );
        multiples
    });
    let [table, json] = [0, 1].map(|column| geometric_mean(&multiples.map(|row| row[column])));
    println!("| geometric mean | | | {table:.1} | {json:.1} | | | |");
}

pub fn against_mutmut() {
    let mutmut = tools::python("mutmut", "mutmut==3.10.* pytest==9.2.0 pytz").join("bin/mutmut");
    heading("Module | sm | mutmut | Ratio of mutants a second");
    let compare = |&(package, module, tests): &(&str, &str, &str)| {
        let project = download(package);
        let ours = median_of_three(|| first_map(&project, &format!("{module} --tests {tests}")));
        let _ = std::fs::remove_file(project.root.join("pyproject.toml"));
        let top = module.split('/').next().unwrap();
        project.write("setup.cfg", format!("[mutmut]\nsource_paths={top}\nonly_mutate={module}\nalso_copy={tests}\npytest_add_cli_args_test_selection={tests}\n"));
        let theirs = time(limited(&project, 4, mutmut.clone()).arg("run"));
        let results = Ran::of(project.command(&mutmut).args(["results", "--all", "true"])).exits(0).stdout;
        let judged = results
            .lines()
            .filter(|line| {
                line.contains("__mutmut_") && !line.contains("no tests") && !line.contains("not checked")
            })
            .count() as f64;
        let ratio = (ours.mutants() / ours.seconds) / (judged / theirs.seconds);
        println!(
            "| {package} | {} in {:.1} s | {judged} in {:.1} s | {ratio:.1} |",
            ours.mutants(),
            ours.seconds,
            theirs.seconds
        );
        ratio
    };
    println!(
        "| geometric mean | | | {:.1} |",
        geometric_mean(&Vec::from_iter(MODULES[..3].iter().map(compare)))
    );
}

pub fn verify() {
    let (package, module, tests) = MODULES[0];
    let (project, arguments) = (download(package), format!("{module} --tests {tests}"));
    let proposals: serde_json::Value = serde_json::from_str(include_str!("schedule-proposals.json")).unwrap();
    project.write("../proposals.json", json!(proposals).to_string());
    let first = median_of_three(|| first_map(&project, &arguments)).seconds;
    heading("Five accepted proposals on schedule | Time | In first maps");
    for (title, flags) in [("after a map", ""), ("with no cache", "--no-cache")] {
        let seconds = median_of_three(|| {
            time(&mut in_project(
                &project,
                &SM,
                &format!("verify {arguments} --proposals ../proposals.json {flags}"),
            ))
        })
        .seconds;
        println!("| {title} | {seconds:.1} s | {:.1} |", seconds / first);
    }
}
