//! Whole repositories, with no `sm.toml`.

use sm_tests::{Project, Ran, tools};

use super::python::{download, first_map, in_project, plain_pytest};
use super::{SM, heading, median_of_three, time};

/// A package, and an edit to one function: a file, a text in it, and another.
const REPOSITORIES: [(&str, [&str; 3]); 2] = [
    (
        "boltons==25.0.0",
        ["boltons/strutils.py", "    return ''.join(w.capitalize()", "    return str().join(w.capitalize()"],
    ),
    (
        "click==8.3.0",
        [
            "src/click/utils.py",
            "    return \"-\".join(name.split()).lower()",
            "    return \"-\".join(name.lower().split())",
        ],
    ),
];

pub fn real() {
    heading(
        "Project | Plain pytest | First map | Mutants | No-signal | Unchanged | After an edit | Host memory",
    );
    for (package, [file, from, to]) in REPOSITORIES {
        let project = download(package);
        // Neither suite runs under pytest 9.
        let python = tools::python("pytest8-full", "pytest==8.4.2 coverage").join("bin/python");
        // Its tests may ask for the package's version.
        let (name, version) = package.split_once("==").unwrap();
        project.write(
            &format!("{name}-{version}.dist-info/METADATA"),
            format!("Name: {name}\nVersion: {version}\n"),
        );
        std::os::unix::fs::symlink(python.ancestors().nth(2).unwrap(), project.root.join(".venv")).unwrap();
        let failing = Ran::of(&mut in_project(&project, &python, "-m pytest -q")).stdout;
        assert!(!failing.contains("error during collection"), "{failing}");
        let left_out: String = failing
            .lines()
            .filter_map(|line| {
                Some(format!(" --deselect {}", line.strip_prefix("FAILED ")?.split([' ', '[']).next()?))
            })
            .collect();
        let (plain, flags) = (
            plain_pytest(&project, &python, &left_out).seconds,
            if left_out.is_empty() { "" } else { "--skip-failing" },
        );
        let (first, map) =
            (first_map(&project, flags), || time(&mut in_project(&project, &SM, &format!("map {flags}"))));
        let unchanged = median_of_three(map).seconds;
        project.edit(file, from, to);
        let (edited, [proven, gaps, silent, ..]) = (map().seconds, first.totals());
        println!(
            "| {package} {flags} | {plain:.1} s | {:.0} s | {} | {:.1}% | {unchanged:.2} s | {edited:.1} s | {} MB |",
            first.seconds,
            first.mutants(),
            100.0 * silent / (proven + gaps + silent),
            first.megabytes[0]
        );
    }
}

pub fn generated() {
    heading("Modules of ten functions | First map | Mutants | Host memory | Largest worker");
    for modules in [8, 80] {
        let project = Project::new(&[("app/__init__.py", "")]);
        for module in 0..modules {
            let function =
                |n| format!("def f{n}(a, b):\n    if a > b:\n        return a - {n}\n    return a + b\n\n");
            let test =
                |n| format!("def test_f{n}():\n    assert m.f{n}(5, 2) == {}\n    m.f{n}(1, 2)\n\n", 5 - n);
            project.write(&format!("app/m{module}.py"), (1..=10).map(function).collect::<String>());
            project.write(
                &format!("tests/test_m{module}.py"),
                format!("from app import m{module} as m\n\n{}", (1..=10).map(test).collect::<String>()),
            );
        }
        let map = first_map(&project, "");
        println!(
            "| {modules} | {:.1} s | {} | {} MB | {} MB |",
            map.seconds,
            map.mutants(),
            map.megabytes[0],
            map.megabytes[1]
        );
    }
}
