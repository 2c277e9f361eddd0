//! What users stored with a release opens whole. `tests/released` holds the files that each release wrote.

use std::path::Path;

use serde_json::Value;
use sm_sdk::process::entries;
use sm_tests::{Case, Project, repository};

use crate::harness::Sm;

fn copy(project: &Project, from: &Path, to: &str) {
    for entry in entries(from) {
        let to = format!("{to}/{}", entry.file_name().unwrap().display());
        if entry.is_dir() {
            copy(project, &entry, &to)
        } else {
            project.write(&to, std::fs::read(entry).unwrap())
        }
    }
}

const RELEASES: [&str; 2] = ["585865d", "a0637d0"];

/// The project that the files were made from, with them in `../old`.
fn project(release: &str) -> Project {
    let project = Case::open("python/five-levels").project;
    copy(&project, &repository().join("tests/released").join(release), "../old");
    project
}

#[test]
fn each_map_opens_and_the_same_command_still_gives_its_bytes() {
    for project in RELEASES.map(project) {
        let maps = [
            ("map.json", "shop.py"),
            ("project.map.json", ""),
            ("own-rubric.map.json", "shop.py --rubric ../old/rubric.toml"),
        ];
        for (file, arguments) in maps {
            let stored = project.read(&format!("../old/{file}"));
            let version = &serde_json::from_str::<Value>(&stored).unwrap()["rubric_version"];
            let rubric =
                if arguments.contains("--rubric") { String::new() } else { format!("--rubric {version}") };
            assert_eq!(project.sm(&format!("map {arguments} {rubric} --json")).exits(0).stdout, stored);
            let delta = project.sm(&format!("delta ../old/{file} ../old/{file} --json")).exits(0).json();
            assert_eq!(delta["base_ref"], sm_evidence::reference_of_bytes(stored.trim_end().as_bytes()));
        }
    }
}

#[test]
fn the_receipt_and_the_bundle_are_sound() {
    for project in RELEASES.map(project) {
        project.sm("check ../old/bundle.json").exits(0).prints("its evidence matches its receipt");
        project
            .sm("check ../old/receipt.json --evidence ../old/map.json")
            .exits(0)
            .prints("its evidence matches it");
        project.sm("delta ../old/bundle.json ../old/map.json").exits(0).prints("No cell regressed");
    }
}

#[test]
fn the_vault_gives_its_report_and_goes_on() {
    for project in RELEASES.map(project) {
        // git keeps no access times, so the canary is set back to unread.
        let unread = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
        let canary =
            std::fs::File::options().write(true).open(project.outside.join("old/vault/sealed/CANARY.txt"));
        canary.unwrap().set_times(std::fs::FileTimes::new().set_accessed(unread)).unwrap();
        assert_eq!(
            project.sm("seal report ../old/vault").exits(0).stdout,
            project.read("../old/seal-report.json")
        );
        assert_eq!(
            project.sm("seal feedback ../old/vault").exits(0).json()["failures"].as_array().unwrap().len(),
            1
        );
        project.write("calc.py", "def add(a, b):\n    return a + b\n");
        project.commit();
        let report = project.sm("seal validate ../old/vault").exits(0).json();
        assert_eq!(
            (&report["hardening"]["cycles_completed"], &report["sealed_tests"]["total"]),
            (&1.into(), &2.into())
        );
    }
}

#[test]
fn no_released_file_is_without_a_test() {
    let source = include_str!("released.rs");
    let releases = Vec::from_iter(entries(&repository().join("tests/released")));
    for file in releases.iter().flat_map(|release| entries(release)).chain(releases.clone()) {
        assert!(source.contains(file.file_name().unwrap().to_str().unwrap()), "{}", file.display());
    }
}
