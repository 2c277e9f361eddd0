//! Signals `sm` at random moments while files are being saved, and checks that nothing is lost or left behind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::Project;

const MODULE: &str = "def price(n):\n    return n * 2 + 1 - 3 if n > 0 else n / 2\n";
/// It opens the file that the user saves, writes in the folder that the user saves into, and dirties `data.txt`.
const TESTS: &str = r#"
import os, subprocess, time
import pytest
from shop import price

@pytest.mark.parametrize("n", [1, 2])
def test_price(n):
    open(os.environ["OUTSIDE"] + "/started", "w").close()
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

/// The command lines of the processes that work in the project's folder, or in a copy of it.
pub fn processes_in(project: &Project) -> Vec<String> {
    let all = Path::new("/proc").read_dir().unwrap().flatten().map(|entry| entry.path());
    let is_in_project = |folder: PathBuf| folder.to_string_lossy().contains(&*project.root.to_string_lossy());
    let own = all.filter(|process| process.join("cwd").read_link().is_ok_and(is_in_project));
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
    let mut saves = 0;
    for run in 0..runs {
        let files = [
            ("shop.py", MODULE),
            ("test_shop.py", TESTS),
            ("settings.json", "old"),
            ("data.txt", "old"),
            ("out/note0.md", ""),
        ];
        let project = Project::new(&files);
        let signal = [Signal::INT, Signal::TERM, Signal::KILL][random.usize(..3)];
        let mut process =
            project.command(sm).arg("map").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Most signals should meet a test, however slowly the machine starts one.
        if random.usize(..8) > 0 {
            wait_until("no test ran", || project.outside.join("started").exists());
        }
        let mut saved = BTreeMap::new();
        let signalled = Instant::now() + Duration::from_millis(random.u64(..700));
        while Instant::now() < signalled {
            save(&project, &mut random, &mut saved);
            saves += 1;
        }
        send(&process, signal);
        save(&project, &mut random, &mut saved);
        saves += 1;
        process.wait().unwrap();
        wait_until("a process is left", || processes_in(&project).is_empty());

        let context = format!("in run {run} of seed {seed}, with {signal:?}");
        for (path, text) in saved {
            assert_eq!(project.read(&path), text, "{path} {context}");
        }
        assert_eq!(project.read("data.txt"), "old", "{context}");
        assert!(!project.root.join("out/result.txt").exists(), "{context}");
    }
    format!("{runs} runs and {saves} saves: none was lost, and no process was left.")
}

/// Pauses, and saves one file as an editor might. Notes it in `saved`.
fn save(project: &Project, random: &mut fastrand::Rng, saved: &mut BTreeMap<String, String>) {
    std::thread::sleep(Duration::from_millis(random.u64(..60)));
    let text = format!("save {}", random.u64(..));
    let path =
        if random.bool() { "settings.json".to_owned() } else { format!("out/note{}.md", random.u8(..3)) };
    let (file, draft) = (project.root.join(&path), project.outside.join("draft"));
    if random.bool() {
        std::fs::write(&file, &text).unwrap();
    } else {
        std::fs::write(&draft, &text).and_then(|()| std::fs::rename(&draft, &file)).unwrap();
    }
    saved.insert(path, text);
}
