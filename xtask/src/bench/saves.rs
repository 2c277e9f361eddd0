//! The time from a save to its verdict, under rubric 3.

use std::process::Command;
use std::time::Instant;

use sm_tests::{Project, Running};

use super::{SM, corpus, heading, javascript, median_of_three, time};

const WAITING: &str = "Waiting for a save";

struct Sample {
    name: &'static str,
    install: fn() -> Project,
    plain: fn(&Project) -> Command,
    sources: &'static str,
    /// Two tests that each close a gap, with their files. The first is for `sm map`, and the second for `sm watch`.
    tests: [(&'static str, &'static str); 2],
    /// A file, a text in a leaf function, and another that does the same.
    edit: [&'static str; 3],
}

const SAMPLES: [Sample; 2] = [
    Sample {
        name: "marshmallow",
        install: || corpus::install_marshmallow().project,
        plain: |project| {
            let mut pytest = project.command(project.python.as_ref().unwrap().join("bin/pytest"));
            pytest.arg("-q");
            pytest
        },
        sources: "src",
        tests: [
            (
                "tests/test_utils.py",
                "\n\ndef test_a_negative_timestamp():\n    with pytest.raises(ValueError):\n        utils.from_timestamp(-0.5)\n    assert utils.from_timestamp(0).year == 1970\n",
            ),
            (
                "tests/test_utils.py",
                "\n\ndef test_a_deep_key():\n    found = {}\n    utils.set_value(found, 'a.b.c', 1)\n    assert found == {'a': {'b': {'c': 1}}}\n",
            ),
        ],
        edit: [
            "src/marshmallow/validate.py",
            "if value != self.comparable:",
            "if (value != self.comparable):",
        ],
    },
    Sample {
        name: "zod",
        install: javascript::install_zod,
        plain: |project| {
            let mut vitest = project.command(project.root.join("node_modules/.bin/vitest"));
            vitest.arg("run");
            vitest
        },
        sources: "src/v3",
        tests: [
            (
                "src/v3/tests/map.test.ts",
                "\ntest('the values of a map', () => {\n  expect(z.map(z.string(), z.number()).valueSchema).toBeInstanceOf(z.ZodNumber);\n});\n",
            ),
            (
                "src/v3/tests/map.test.ts",
                "\ntest('the keys of a map', () => {\n  expect(z.map(z.string(), z.number()).keySchema).toBeInstanceOf(z.ZodString);\n});\n",
            ),
        ],
        edit: ["src/v3/types.ts", "const valDecCount = (", "const valDecCount = 0 + ("],
    },
];

fn sm(project: &Project, command: &str, path: &str) -> Command {
    let mut sm = project.command(&*SM);
    sm.args([command, path, "--rubric", "3"]);
    sm
}

pub fn edits() {
    heading("Project | After | `sm map` | `sm watch`, first answer | `sm watch`, all done");
    for Sample { name, install, plain, sources, tests, edit: [file, old, new] } in SAMPLES {
        let project = install();
        project.write("README.md", "");
        let plain = median_of_three(|| time(&mut plain(&project))).seconds;
        let map = |path| time(&mut sm(&project, "map", path));
        let add = |(file, test): (&str, &str)| project.write(file, project.read(file) + test);
        let first = map(sources);
        let named = map(file).seconds;
        project.write("README.md", "More.\n");
        let readme = map(sources).seconds;
        add(tests[0]);
        let tested = map(sources);
        assert!(tested.totals()[3] > first.totals()[3], "the new test killed nothing");
        project.edit(file, old, new);
        let edited = map(sources).seconds;

        let watch = Running::start(sm(&project, "watch", sources));
        watch.until(WAITING);
        let after = |save: &dyn Fn()| {
            let saved = Instant::now();
            save();
            let (mut news, answered) = (watch.until("That took"), saved.elapsed().as_secs_f64());
            if !news.contains(WAITING) {
                news += &watch.until(WAITING);
            }
            (news, [answered, saved.elapsed().as_secs_f64()])
        };
        let (news, tested_watching) = after(&|| add(tests[1]));
        assert!(news.contains("closed "), "the new test closed nothing:\n{news}");
        let (_, edited_watching) = after(&|| project.edit(file, new, old));

        let row = |after: &str, times: &[f64]| {
            let cells =
                times.iter().map(|seconds| format!(" {seconds:.2} s, {:.2} plain runs |", seconds / plain));
            println!("| {name} | {after} |{}", cells.collect::<String>())
        };
        row("nothing: a plain run", &[plain]);
        row(&format!("nothing: a first map, of {} mutants", first.mutants()), &[first.seconds]);
        row("adding a test that closes a gap", &[tested.seconds, tested_watching[0], tested_watching[1]]);
        row("editing a leaf function", &[edited, edited_watching[0], edited_watching[1]]);
        row("naming one file", &[named]);
        row("editing a README", &[readme]);
    }
}

pub fn endurance() {
    let project = Project::new(&[("test_app.py", "import app\n\ndef test_f():\n    assert app.f(1) > 1\n")]);
    let save = |number: usize| project.write("app.py", format!("def f(a):\n    return a + {}\n", number + 1));
    save(0);
    let watch = Running::start(sm(&project, "watch", "."));
    watch.until(WAITING);
    heading("Saves | Processes | Threads | Memory");
    for number in 1..=500 {
        save(number);
        watch.until(WAITING);
        if [5, 500].contains(&number) {
            let (processes, threads, kilobytes) = usage(&watch.id().to_string());
            println!("| {number} | {processes} | {threads} | {:.1} MB |", kilobytes as f64 / 1024.0);
        }
    }
}

/// The processes, the threads and the resident kilobytes of `process` with all its descendants.
fn usage(process: &str) -> (usize, usize, usize) {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let number = |name| {
        status.split(name).nth(1).and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0)
    };
    let children = super::children(process).into_iter().map(|child| usage(&child));
    children.fold((1, number("Threads:"), number("VmRSS:")), |all, one| {
        (all.0 + one.0, all.1 + one.1, all.2 + one.2)
    })
}
