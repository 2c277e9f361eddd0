//! Maps the sources of large real projects, and holds the nodes against each language's reference parser.
//!
//! The one test in each project calls nothing, so no mutant is tried.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use sm_tests::{Project, Ran, repository, tools};

/// Each ships its TypeScript or TSX sources.
const PACKAGES: [&str; 13] = [
    "@blueprintjs/core@5.19.0",
    "@reduxjs/toolkit@2.8.2",
    "@tanstack/query-core@5.80.0",
    "@tldraw/editor@3.13.1",
    "@trpc/server@11.4.0",
    "effect@3.16.0",
    "mobx@6.13.7",
    "ra-ui-materialui@5.8.0",
    "react-native-reanimated@3.17.5",
    "rxjs@7.8.2",
    "tldraw@3.13.1",
    "viem@2.31.0",
    "zod@4.1.12",
];
const MOST_UNREADABLE: f64 = 0.001;

#[derive(Clone, Copy, Default)]
struct Tally {
    files: usize,
    functions: usize,
    missing: usize,
    /// Functions that are `no-signal` at every level, or whose whole file was left out.
    unreadable: usize,
}

pub fn check(sm: &Path) {
    println!("| Sources | Files | Functions | Missing | Unreadable |\n|---|---|---|---|---|");
    let mut typescript = Tally::default();
    for package in PACKAGES {
        let tally = of_package(sm, package).shown(package);
        typescript.files += tally.files;
        typescript.functions += tally.functions;
        typescript.missing += tally.missing;
        typescript.unreadable += tally.unreadable;
    }
    let tallies = [typescript.shown("all the packages"), of_standard_library(sm).shown("CPython 3.13")];
    for Tally { functions, missing, unreadable, .. } in tallies {
        assert!(missing == 0 && (unreadable as f64) < MOST_UNREADABLE * functions as f64);
    }
}

fn of_package(sm: &Path, package: &str) -> Tally {
    let unpacked = tools::provide(&package.replace('/', "-"), package, |folder| {
        let archive =
            Ran::of(Command::new("npm").args(["pack", "--silent", package]).current_dir(folder)).exits(0);
        Ran::of(Command::new("tar").args(["xzf", archive.stdout.trim()]).current_dir(folder)).exits(0);
    });
    let test = "import { test } from 'vitest';\ntest('nothing', () => {});\n";
    let project = Project::new(&[("package.json", "{}"), ("nothing.test.js", test)]);
    project.use_packages(&tools::vitest(4));
    let origins = copy_sources(&project, &unpacked, &["ts", "tsx"]);
    let mut reference = project.command("node");
    reference
        .arg(repository().join("xtask/src/syntax/functions.mjs"))
        .arg(tools::node("typescript", "typescript@5.9"));
    compare(project.command(sm), reference, &origins)
}

fn of_standard_library(sm: &Path) -> Tally {
    let environment = tools::python_of("3.13", "pytest coverage");
    let python = environment.join("bin/python");
    let library =
        Ran::of(Command::new(&python).args(["-c", "import os; print(os.path.dirname(os.__file__))"]));
    let project = Project::new(&[("test_nothing.py", "def test_nothing():\n    pass\n")]);
    let origins = copy_sources(&project, Path::new(library.exits(0).stdout.trim()), &["py"]);
    let (mut map, mut reference) = (project.command(sm), project.command(python));
    map.env("VIRTUAL_ENV", environment);
    reference.arg(repository().join("xtask/src/syntax/functions.py"));
    compare(map, reference, &origins)
}

/// Copies the sources under `from` into `src/`, under names that no rule takes for a test's. Gives their origins.
fn copy_sources(project: &Project, from: &Path, extensions: &[&str]) -> BTreeMap<String, PathBuf> {
    let (mut origins, mut pending) = (BTreeMap::new(), vec![from.to_owned()]);
    while let Some(path) = pending.pop() {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        if path.is_dir() && !path.ends_with("site-packages") {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if extensions.contains(&&*extension) && !path.to_string_lossy().ends_with(".d.ts") {
            let name = format!("m{}.{extension}", origins.len());
            project.write(&format!("src/{name}"), std::fs::read(&path).unwrap());
            origins.insert(name, path.strip_prefix(from).unwrap().to_owned());
        }
    }
    origins
}

fn compare(mut sm: Command, mut reference: Command, origins: &BTreeMap<String, PathBuf>) -> Tally {
    let expected: BTreeMap<String, Vec<String>> =
        serde_json::from_str(&Ran::of(reference.arg("src")).exits(0).stdout).unwrap();
    let map = Ran::of(sm.args(["map", "src", "--json", "--no-cache"])).exits(0).json();
    let modules = map["modules"].as_array().unwrap().iter();
    let modules: BTreeMap<_, _> =
        modules.map(|module| (module["module"].as_str().unwrap(), module)).collect();
    let mut tally = Tally { files: expected.len(), ..Tally::default() };
    for (file, names) in &expected {
        let origin = origins[file].display();
        tally.functions += names.len();
        let Some(module) = modules.get(&*format!("src/{file}")) else {
            eprintln!("left out: {origin}");
            tally.unreadable += names.len();
            continue;
        };
        let mut nodes: Vec<&Value> = module["nodes"].as_array().unwrap().iter().collect();
        for node in nodes.iter().filter(|node| node["levels"]["observable"] == "no-signal") {
            eprintln!("unreadable: {} in {origin}", node["node_id"]);
            tally.unreadable += 1;
        }
        for name in names {
            match nodes.iter().position(|node| own_name(node) == name) {
                Some(index) => drop(nodes.swap_remove(index)),
                None => {
                    eprintln!("missing: {name} in {origin}");
                    tally.missing += 1;
                }
            }
        }
    }
    tally
}

/// A node's name, without what encloses it and without its number.
fn own_name(node: &Value) -> &str {
    let last = node["node_id"].as_str().unwrap().rsplit(['.', ':']).next().unwrap();
    last.split('~').next().unwrap()
}

impl Tally {
    fn shown(self, title: &str) -> Self {
        println!(
            "| {title} | {} | {} | {} | {} |",
            self.files, self.functions, self.missing, self.unreadable
        );
        self
    }
}
