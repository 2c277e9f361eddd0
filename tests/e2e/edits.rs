//! After each of a series of random edits, the cached map equals a fresh one, and the cache has spared most of the work.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Language {
    Python,
    JavaScript,
}

/// It adds `amount` to its argument, or to what another function makes of that.
#[derive(Clone, Copy)]
struct Function {
    amount: usize,
    calls: Option<usize>,
}

#[derive(Clone, Copy)]
struct Test {
    name: usize,
    function: usize,
    asserts: bool,
}

/// Its suite is green, whatever it holds. Even functions are in the module `a`, and odd ones in `b`.
struct Model {
    language: Language,
    functions: Vec<Function>,
    tests: Vec<Test>,
    constant: usize,
    /// The first test asserts only while a file is there.
    has_flag: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Edit {
    Body,
    NewCall,
    NewFunction,
    NewTest,
    ToggleAssertion,
    RemoveTest,
    Readme,
    Constant,
    Flag,
}

const EDITS: [Edit; 9] = {
    use Edit::*;
    [Body, NewCall, NewFunction, NewTest, ToggleAssertion, RemoveTest, Readme, Constant, Flag]
};
const FUNCTIONS: usize = 8;

impl Model {
    fn value(&self, function: usize) -> usize {
        let Function { amount, calls } = self.functions[function];
        amount + calls.map_or(1, |other| self.value(other))
    }

    /// `pick` chooses among the functions or the tests.
    fn apply(&mut self, edit: Edit, pick: usize, project: &Project) {
        let (function, test) = (2 + pick % (self.functions.len() - 2), 1 + pick % (self.tests.len() - 1));
        match edit {
            Edit::Body => self.functions[function].amount += 1,
            Edit::NewCall => self.functions[function].calls = Some(function % 2),
            Edit::NewFunction => self.functions.push(Function { amount: 2, calls: None }),
            Edit::NewTest => self.tests.insert(test, Test { name: 100 + pick, function, asserts: true }),
            Edit::ToggleAssertion => self.tests[test].asserts ^= true,
            Edit::RemoveTest => drop(self.tests.remove(test)),
            Edit::Readme => project.write("README.md", pick.to_string()),
            Edit::Constant => self.constant += 1,
            Edit::Flag => self.has_flag ^= true,
        }
    }

    fn function(&self, index: usize) -> String {
        let Function { amount, calls } = self.functions[index];
        let sum = format!("{} + {amount}", calls.map_or("x".into(), |other| format!("f{other}(x)")));
        match self.language {
            Language::Python => format!("\ndef f{index}(x):\n    return {sum}\n"),
            Language::JavaScript => format!("\nexport const f{index} = (x) => {sum};\n"),
        }
    }

    fn test(&self, Test { name, function, asserts }: Test) -> String {
        let check = format!("m.f{function}(1) == {}", self.value(function));
        let (or, unflagged) = match self.language {
            Language::Python => ("or", "not os.path.exists('flag')"),
            Language::JavaScript => ("||", "!fs.existsSync('flag')"),
        };
        let check = if name == 0 { format!("{check} {or} {unflagged}") } else { check };
        let body = if asserts { format!("assert({check})") } else { format!("m.f{function}(1)") };
        match self.language {
            Language::Python => format!("\ndef test_{name}():\n    {body}\n"),
            Language::JavaScript => format!("\nit('{name}', () => {{ {body}; }});\n"),
        }
    }

    fn write(&self, project: &Project) {
        for (side, module) in ["a", "b"].into_iter().enumerate() {
            let functions: String =
                (side..self.functions.len()).step_by(2).map(|index| self.function(index)).collect();
            let tests: String = self
                .tests
                .iter()
                .filter(|test| test.function % 2 == side)
                .map(|&test| self.test(test))
                .collect();
            if self.language == Language::Python {
                let padding = "@pytest.mark.parametrize('n', range(12))\ndef test_other(n): pass\n";
                project.write(&format!("{module}.py"), format!("LIMIT = {}\n{functions}", self.constant));
                project.write(
                    &format!("test_{module}.py"),
                    format!("import os, pytest, {module} as m\n{tests}\n{padding}"),
                );
            } else {
                let imports = format!(
                    "import fs from 'node:fs';\nimport {{ assert, it }} from 'vitest';\nimport * as m from './{module}.js';\n"
                );
                project.write(
                    &format!("{module}.js"),
                    format!("export const LIMIT = {};\n{functions}", self.constant),
                );
                project.write(&format!("{module}.test.js"), imports + &tests);
            }
        }
        project.write("flag", "");
        if !self.has_flag {
            std::fs::remove_file(project.root.join("flag")).unwrap();
        }
    }
}

/// The numbers in "3 mutants to try, and 9 known from the cache". Both are 0 if a whole result stood.
fn counts(ran: &Ran) -> [usize; 2] {
    let line = ran.stderr.lines().find(|line| line.contains(" to try, ")).unwrap_or("0 0");
    Vec::from_iter(line.split(' ').filter_map(|word| word.parse().ok())).try_into().unwrap()
}

fn check(language: Language, edits: &[Edit], picks: &[usize]) {
    let project = Project::new(&[(".gitignore", "flag\nnode_modules\n")]);
    if language == Language::JavaScript {
        project.write("package.json", r#"{ "type": "module" }"#);
        project.use_packages(&tools::vitest(4));
    }
    let functions = (0..FUNCTIONS).map(|index| Function { amount: index + 1, calls: None }).collect();
    let tests = (0..FUNCTIONS).map(|name| Test { name, function: name, asserts: name % 5 != 4 }).collect();
    let mut model = Model { language, functions, tests, constant: 0, has_flag: true };
    model.write(&project);
    project.sm("map").exits(0);
    for (&edit, &pick) in edits.iter().zip(picks) {
        model.apply(edit, pick, &project);
        model.write(&project);
        let cached = project.sm("map -v").exits(0);
        assert_eq!(cached.stdout, project.sm("map --no-cache").stdout, "after {edit:?}");
        let [tried, known] = counts(&cached);
        match edit {
            Edit::Constant | Edit::Flag => {
                assert!(cached.stderr.contains("to confirm again"), "after {edit:?}")
            }
            Edit::Readme | Edit::NewFunction => assert_eq!(tried, 0, "after {edit:?}"),
            _ => assert!(tried < known, "after {edit:?}: {}", cached.stderr),
        }
        let is_local = matches!(edit, Edit::Body | Edit::NewTest | Edit::ToggleAssertion | Edit::Readme);
        assert!(
            !is_local
                || tried == 0
                || language == Language::Python
                || cached.stderr.contains("only the tests that a change can reach"),
            "after {edit:?}"
        );
    }
}

fn series() -> impl Strategy<Value = (Vec<Edit>, Vec<usize>)> {
    (Just(EDITS.to_vec()).prop_shuffle(), prop::collection::vec(0..1000usize, EDITS.len()))
}

proptest! {
    #![proptest_config(Config { cases: 1, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn in_python((edits, picks) in series()) {
        check(Language::Python, &edits, &picks);
    }

    #[test]
    fn in_javascript((edits, picks) in series()) {
        check(Language::JavaScript, &edits, &picks);
    }
}
