//! Code that `sm` could not read or measure is counted, and never left out in silence.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use sm_tests::{Project, tools};

use crate::harness::Sm;

fn project() -> Project {
    let test = "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n";
    Project::new(&[
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("test_calc.py", test),
        ("README.md", ""),
    ])
}

#[test]
fn the_summary_counts_the_files_that_were_left_out_and_a_gate_can_refuse_them() {
    let project = project();
    project.sm("map --fail-on-no-signal").exits(0);
    project.write("native/fast.c", "int one(void) { return 1; }\n");
    project.write("broken.py", "def f(:\n    pass\n");
    project.write("binary.py", b"def f():\n    return '\xff'\n");
    std::fs::write(project.root.join(OsStr::from_bytes(b"caf\xe9.py")), "def f():\n    return 1\n").unwrap();
    let summary = "4 source files left out: 2 (unreadable), 1 (a name that is not UTF-8), 1 (no adapter).";
    // The second run is answered from the cache.
    for _ in 0..2 {
        project
            .sm("map --fail-on-gap --html ../report.html")
            .exits(0)
            .prints(summary)
            .says("binary.py:2: this is not");
    }
    assert!(project.read("../report.html").contains(summary));
    project.sm("map --json --fail-on-no-signal").exits(1).says("(no adapter): native/fast.c");
    project.sm("plan --fail-on-no-signal").exits(1);
    project.write("sm.toml", "exclude = ['native', 'b*.py', 'caf?*.py']");
    project.sm("map --fail-on-no-signal").exits(0);
}

#[test]
fn a_suite_that_fails_only_while_it_is_measured_is_not_blamed() {
    let project = project();
    project.write(
        "test_traced.py",
        "import sys\n\ndef test_untraced():\n    assert 'coverage' not in sys.modules\n",
    );
    project.write("pytest.ini", "[pytest]\naddopts = -p no:cov\n");
    let ran = project
        .sm("map")
        .exits(3)
        .says("passes by itself, but not while sm measures it")
        .says("a fault of sm");
    assert!(!ran.stderr.contains("mend these"));

    let test = "import { expect, test } from 'vitest';\nimport { one } from './lib';\n\
        test('text', () => expect(String(one)).toBe('() => 1'));\n";
    let project = Project::new(&[
        ("lib.js", "export const one = () => 1;\n"),
        ("lib.test.js", test),
        ("package.json", "{}"),
    ]);
    project.use_packages(&tools::vitest(4));
    project.sm("map").exits(3).says("a fault of sm");
}
