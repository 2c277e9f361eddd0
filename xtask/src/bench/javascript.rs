//! zod 3 under vitest and under Jest, and express under Mocha. StrykerJS 10 needs Node 22 on PATH.

use std::process::Command;

use serde_json::{Value, json};
use sm_tests::{Project, Ran, tools};

use super::projects::PROJECTS;
use super::{SM, heading, limited, time};

const MAP: [&str; 3] = ["map", "src/v3/ZodError.ts", "src/v3/helpers"];

const VITEST_CONFIG: &str = r#"export default {
  resolve: { alias: { "zod/v3": new URL("src/v3/index.ts", import.meta.url).pathname } },
  test: { include: ["src/v3/**/*.test.ts"] },
};"#;

/// The tests take nothing from vitest that Jest does not have.
const JEST_CONFIG: &str = r#"module.exports = {
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2020" } }] },
  moduleNameMapper: { "^vitest$": "<rootDir>/globals.cjs", "^zod/v3$": "<rootDir>/src/v3", "^(\\..*)\\.js$": "$1" },
};"#;

/// All of StrykerJS's mutators but those for arithmetic, equality and logic.
const OTHER_MUTATORS: &str = "ArrayDeclaration ArrowFunction AssignmentOperator BlockStatement BooleanLiteral ConditionalExpression \
    MethodExpression ObjectLiteral OptionalChaining Regex StringLiteral UnaryOperator UpdateOperator";

/// A fresh copy of `src/v3`, with `files`, both runners and StrykerJS.
fn install(files: &[(&str, &str)]) -> Project {
    let packages = tools::node(
        "stryker",
        "vitest@4 @vitest/coverage-istanbul@4 jest@30 @swc/core@1 @swc/jest@0.2 @stryker-mutator/core@10 \
         @stryker-mutator/vitest-runner@10 @stryker-mutator/jest-runner@10",
    );
    let source = tools::provide("zod", "zod@4.1.12", |folder| {
        drop(Ran::of(Command::new("npm").args(["pack", "zod@4.1.12"]).current_dir(folder)).exits(0))
    });
    let project = Project::new(files);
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

pub fn install_zod() -> Project {
    install(&[("package.json", r#"{ "type": "module" }"#), ("vitest.config.mjs", VITEST_CONFIG)])
}

pub fn vitest() {
    let project = install_zod();
    let warm = compare_on_zod(&project, "vitest");
    let isolated = time(project.command(&*SM).args(MAP).args(["--isolate", "--no-cache"]));
    row("sm --isolate", isolated.mutants(), isolated.seconds);
    assert_eq!(isolated.stdout, warm);
}

pub fn jest() {
    let globals = "module.exports = { describe, expect, it, test };";
    compare_on_zod(
        &install(&[("package.json", "{}"), ("jest.config.cjs", JEST_CONFIG), ("globals.cjs", globals)]),
        "jest",
    );
}

pub fn mocha() {
    let express = PROJECTS.npm.iter().find(|one| one.repository == "expressjs/express").unwrap().install();
    let stryker = ["@stryker-mutator/core@10", "@stryker-mutator/mocha-runner@10"];
    Ran::of(express.command("npm").args(["install", "--no-save", "--force"]).args(stryker)).exits(0);
    let options = json!({ "require": ["test/support/env"], "spec": ["test/*.js", "test/acceptance/*.js"] });
    let settings = json!({
        "testRunner": "mocha",
        "mutate": ["lib/view.js"],
        "mochaOptions": options,
        // express serves no file from a hidden folder, and its tests compare the files that it serves.
        "tempDirName": "stryker-tmp",
        "disableTypeChecks": false,
    });
    compare(
        &express.project,
        "express's view.js, under Mocha",
        &["map", "lib/view.js", "--rubric=3"],
        settings,
    );
}

fn row(tool: &str, mutants: f64, seconds: f64) {
    println!("| {tool} | {mutants} | {seconds:.0} s | {:.2} |", mutants / seconds);
}

fn compare_on_zod(project: &Project, runner: &str) -> String {
    let settings = json!({
        "testRunner": runner,
        "mutate": ["src/v3/ZodError.ts", "src/v3/helpers/*.ts"],
        "mutator": { "excludedMutations": Vec::from_iter(OTHER_MUTATORS.split_whitespace()) },
    });
    compare(project, &format!("zod's ZodError.ts and helpers/, under {runner}"), &MAP, settings)
}

/// Runs `sm` with `arguments`, and StrykerJS with `settings`. Gives the map.
fn compare(project: &Project, title: &str, arguments: &[&str], mut settings: Value) -> String {
    heading(&format!("{title} | Mutants judged | Time | Mutants a second"));
    let map = time(project.command(&*SM).args(arguments));
    row("sm", map.mutants(), map.seconds);
    settings["concurrency"] = json!(std::thread::available_parallelism().unwrap());
    settings["reporters"] = json!(["json"]);
    settings["ignorePatterns"] = json!([".sm"]);
    project.write("stryker.conf.json", settings.to_string());
    // V8 reserves far more address space than it uses.
    let stryker = time(limited(project, 64, project.root.join("node_modules/.bin/stryker")).arg("run"));
    let report: Value = serde_json::from_str(&project.read("reports/mutation/mutation.json")).unwrap();
    let mutants =
        report["files"].as_object().unwrap().values().flat_map(|file| file["mutants"].as_array().unwrap());
    let is_judged =
        |mutant: &&Value| ["Killed", "Survived", "Timeout"].iter().any(|status| mutant["status"] == *status);
    row("StrykerJS", mutants.filter(is_judged).count() as f64, stryker.seconds);
    map.stdout
}
