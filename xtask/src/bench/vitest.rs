//! zod 3, under vitest.

use std::process::Command;

use serde_json::{Value, json};
use sm_tests::{Project, Ran, tools};

use super::{SM, heading, limited, time};

const CONFIG: &str = r#"export default {
  resolve: { alias: { "zod/v3": new URL("src/v3/index.ts", import.meta.url).pathname } },
  test: { include: ["src/v3/**/*.test.ts"] },
};"#;

/// All of StrykerJS's mutators but those for arithmetic, equality and logic.
const OTHER_MUTATORS: &str = "ArrayDeclaration ArrowFunction AssignmentOperator BlockStatement BooleanLiteral ConditionalExpression \
    MethodExpression ObjectLiteral OptionalChaining Regex StringLiteral UnaryOperator UpdateOperator";

/// A fresh copy of `src/v3`, with vitest and StrykerJS.
pub fn install_zod() -> Project {
    let packages = tools::node(
        "stryker",
        "vitest@4 @vitest/coverage-istanbul@4 @stryker-mutator/core@9.6 @stryker-mutator/vitest-runner@9.6",
    );
    let source = tools::provide("zod", "zod@4.1.12", |folder| {
        drop(Ran::of(Command::new("npm").args(["pack", "zod@4.1.12"]).current_dir(folder)).exits(0))
    });
    let project = Project::new(&[("package.json", r#"{ "type": "module" }"#), ("vitest.config.mjs", CONFIG)]);
    Ran::of(
        project
            .command("tar")
            .arg("xzf")
            .arg(source.join("zod-4.1.12.tgz"))
            .args(["--strip-components=1", "package/src/v3"]),
    )
    .exits(0);
    // StrykerJS does not follow a link here.
    Ran::of(project.command("cp").arg("-R").arg(packages.join("node_modules")).arg(".")).exits(0);
    project
}

pub fn zod() {
    let project = install_zod();
    let row = |tool: &str, mutants: f64, seconds: f64| {
        println!("| {tool} | {mutants} | {seconds:.0} s | {:.2} |", mutants / seconds)
    };
    let map = |title: &str, arguments: &str| {
        let map = time(project.command(&*SM).args(format!("map --no-cache {arguments}").split(' ')));
        row(title, map.mutants(), map.seconds);
        map.stdout
    };
    heading("zod's ZodError.ts and helpers/ | Mutants judged | Time | Mutants a second");
    let warm = map("sm", "src/v3/ZodError.ts src/v3/helpers");
    let settings = json!({
        "testRunner": "vitest",
        "concurrency": std::thread::available_parallelism().unwrap(),
        "reporters": ["json"],
        "mutate": ["src/v3/ZodError.ts", "src/v3/helpers/*.ts"],
        "mutator": { "excludedMutations": Vec::from_iter(OTHER_MUTATORS.split_whitespace()) },
    });
    project.write("stryker.conf.json", settings.to_string());
    // V8 reserves far more address space than it uses.
    let stryker = time(limited(&project, 64, project.root.join("node_modules/.bin/stryker")).arg("run"));
    let report: Value = serde_json::from_str(&project.read("reports/mutation/mutation.json")).unwrap();
    let mutants =
        report["files"].as_object().unwrap().values().flat_map(|file| file["mutants"].as_array().unwrap());
    row(
        "StrykerJS",
        mutants
            .filter(|mutant| {
                ["Killed", "Survived", "Timeout"].iter().any(|status| mutant["status"] == *status)
            })
            .count() as f64,
        stryker.seconds,
    );
    assert_eq!(map("sm --isolate", "src/v3/ZodError.ts src/v3/helpers --isolate"), warm);
    map("sm, all of src/v3", "src/v3");
}
