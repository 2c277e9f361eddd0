//! However `sm` ends, no worker outlives it and no file has changed.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sm_tests::{Project, Ran};

use crate::harness::Sm;

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The command lines of the processes that work in the project's folder.
fn workers(project: &Project) -> Vec<String> {
    let processes = sm_sdk::process::entries("/proc".as_ref())
        .filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd == project.root));
    processes.map(|process| std::fs::read_to_string(process.join("cmdline")).unwrap_or_default()).collect()
}

#[test]
fn a_signal_ends_every_worker_and_what_it_started() {
    let project = Project::new(&[
        (
            "calc.py",
            "import subprocess\n\ndef run(n):\n    subprocess.run(['sleep', '600' if n < 0 else '0'])\n",
        ),
        ("test_calc.py", "import calc\n\ndef test_run():\n    calc.run(1)\n"),
        ("sm.toml", "limits.seconds = 300"),
    ]);
    let before = project.snapshot();
    for (signal, code) in [("INT", Some(130)), ("TERM", Some(143)), ("KILL", None)] {
        let mut sm = project.sm_command("map calc.py").stderr(Stdio::null()).spawn().unwrap();
        wait_until("the mutant never ran", || {
            workers(&project).iter().any(|line| line.starts_with("sleep\x00600"))
        });
        Ran::of(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", sm.id())])).exits(0);
        assert_eq!(sm.wait().unwrap().code(), code);
        wait_until("a worker is left", || workers(&project).is_empty());
        assert!(project.snapshot() == before);
    }
}
