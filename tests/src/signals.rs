//! Signals `sm` at random moments while files are being saved, and checks that nothing is lost or left behind.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Project, Ran};

const MODULE: &str = "def price(n):\n    return n * 2 + 1 - 3 if n > 0 else n / 2\n";
/// It opens the file that the user saves, writes in the folder that the user saves into, and dirties `data.txt`.
const TESTS: &str = r#"
import os, subprocess, time
import pytest
from shop import price

@pytest.mark.parametrize("n", [1, 2])
def test_price(n):
    os.makedirs("out", exist_ok=True)
    with open("settings.json", "r+") as file:
        file.read()
        time.sleep(0.02)
    with open("out/result.txt", "w") as file:
        file.write("from a test")
    with open("data.txt", "a") as file:
        file.write("from a test")
    subprocess.run(["sleep", "0.02"])
    assert price(n) == 2 * n - 2
"#;

/// The command lines of the processes that work in the project's folder.
pub fn processes_in(project: &Project) -> Vec<String> {
    let all = Path::new("/proc").read_dir().unwrap().flatten().map(|entry| entry.path());
    let own = all.filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd == project.root));
    own.map(|process| std::fs::read_to_string(process.join("cmdline")).unwrap_or_default()).collect()
}

#[track_caller]
pub fn wait_until(otherwise: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "{otherwise}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn send(process: &std::process::Child, signal: Signal) {
    kill_process(Pid::from_child(process), signal).unwrap();
}

/// Makes `runs` runs of the binary `sm`, and gives a sentence about them. Panics at the first fault.
pub fn storm(sm: &Path, runs: u32, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut saves, mut doubts) = (0, 0);
    for run in 0..runs {
        let files =
            [("shop.py", MODULE), ("test_shop.py", TESTS), ("settings.json", "old"), ("data.txt", "old")];
        let project = Project::new(&files);
        let signal = [Signal::INT, Signal::TERM, Signal::KILL][random.usize(..3)];
        let mut process =
            project.command(sm).arg("map").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Most signals should meet a test, however slowly the machine starts one.
        if random.usize(..8) > 0 {
            wait_until("no test ran", || project.root.join(".sm/undo").exists());
        }
        let mut saved = BTreeMap::new();
        let signalled = Instant::now() + Duration::from_millis(random.u64(..700));
        while Instant::now() < signalled {
            saves += save(&project, &mut random, &mut saved);
        }
        send(&process, signal);
        saves += save(&project, &mut random, &mut saved);
        process.wait().unwrap();
        wait_until("a process is left", || processes_in(&project).is_empty());
        // This finishes the undoing of a killed run, and then stops for want of tests.
        Ran::of(project.command(sm).args(["map", "--tests", "shop.py"])).exits(3);

        let context = format!("in run {run} of seed {seed}, with {signal:?}");
        for (path, text) in saved {
            assert_eq!(
                std::fs::read_to_string(project.root.join(&path)).ok(),
                Some(text),
                "{path} {context}; {} versions of it were kept",
                project.root.join(".sm/kept").join(&path).read_dir().into_iter().flatten().count()
            );
        }
        if project.read("data.txt") != "old" {
            let mut kept = project.root.join(".sm/kept/data.txt").read_dir().into_iter().flatten().flatten();
            let has_original = kept.any(|file| std::fs::read(file.path()).unwrap() == b"old");
            assert!(signal == Signal::KILL && has_original, "data.txt was not put back {context}");
            doubts += 1;
        }
    }
    format!(
        "{runs} runs and {saves} saves: none was lost, and no process was left. \
         After {doubts} SIGKILLs, a test's write was left in doubt, with the original kept."
    )
}

/// Pauses, and saves one file as an editor might. Notes it in `saved`, and gives the number of files saved.
fn save(project: &Project, random: &mut fastrand::Rng, saved: &mut BTreeMap<String, String>) -> usize {
    std::thread::sleep(Duration::from_millis(random.u64(..60)));
    let text = format!("save {}", random.u64(..));
    let path =
        if random.bool() { "settings.json".to_owned() } else { format!("out/note{}.md", random.u8(..3)) };
    let (file, draft) = (project.root.join(&path), project.outside.join("draft"));
    let written = if random.bool() {
        std::fs::write(&file, &text)
    } else {
        std::fs::write(&draft, &text).and_then(|()| std::fs::rename(&draft, &file))
    };
    // The folder `out` is there only while a test has made it, or once a save keeps it there.
    saved.extend(written.is_ok().then_some((path, text)));
    usize::from(written.is_ok())
}
