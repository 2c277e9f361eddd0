//! The adapter for JavaScript, TypeScript and TSX: tree-sitter, the project's own test runner, and Istanbul.

mod layout;
mod operators;
mod proposals;
mod render;
mod runner;
mod syntax;

use proposals::test_file::{Model, TestFile};
use proposals::{candidate, stub};
use runner::{NodeSession, environment};
use sm_sdk::operators::{NEW_IN_VERSION_4, VERSION_3};
use sm_sdk::{
    Adapter, Cancel, Candidate, CandidateRequest, Description, Diagnosis, Language, Layout, Module,
    ParseRequest, Project, RenderRequest, Rendered, Result, Session, SourceRequest, StubRequest, Suite,
};
use syntax::{nodes, parse_tree};

/// The adapter.
pub struct Ecmascript;

sm_sdk::export_adapter!(ecmascript, Ecmascript);

impl Adapter for Ecmascript {
    fn describe(&self) -> Description {
        Description {
            name: "ecmascript".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![
                Language::new("javascript", &["js", "jsx"], &["js", "mjs", "cjs", "jsx", "vue", "svelte"])
                    .commented_with("//"),
                Language::new("typescript", &["ts"], &["ts", "mts", "cts"]).commented_with("//"),
                Language::new("tsx", &[], &["tsx"]).commented_with("//"),
            ],
            operators: VERSION_3.into_iter().chain(NEW_IN_VERSION_4).map(String::from).collect(),
            root_markers: vec!["package.json".into()],
            foreign_folders: vec!["node_modules".into()],
            runner_files: RUNNER_FILES.map(|pair| pair.map(String::from)).into(),
            failing_tests: FAILING_TESTS.map(|pair| pair.map(String::from)).into(),
            detects_sharing: true,
            opens_early: true,
            ..Default::default()
        }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = sm_sdk::syntax::decode_utf8(&request.path, &sm_sdk::syntax::read(request)?)?;
        let tree = parse_tree(&request.path, &text)?;
        let mut module = nodes::read(tree.root_node(), &text, &request.operators, operators::sites);
        operators::add_declarations(&mut module, tree.root_node(), &text, &request.operators);
        Ok(module)
    }

    fn discover(&self, project: &Project, files: &[String]) -> Result<Layout> {
        Ok(layout::discover(&project.root, files))
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(NodeSession::open(suite, cancel)?))
    }

    fn diagnose(&self, project: &Project, fix: bool) -> Result<Vec<Diagnosis>> {
        Ok(environment::diagnose(project, fix))
    }

    fn fingerprint(&self, project: &Project) -> Result<String> {
        environment::fingerprint(project)
    }

    fn type_checker(&self, project: &Project, _files: &[String]) -> Result<Vec<String>> {
        Ok(environment::type_checker(project).unwrap_or_default())
    }

    fn stubs(&self, request: &StubRequest) -> Result<Vec<String>> {
        stub::write_all(request)
    }

    fn test_sources(&self, request: &SourceRequest) -> Result<Vec<String>> {
        let file = TestFile::read(&request.file)?;
        Ok(request.tests.iter().map(|test| file.find(test).map(Model::source).unwrap_or_default()).collect())
    }

    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        render::project(request)
    }

    fn join(&self, request: &CandidateRequest) -> Result<Candidate> {
        candidate::join(request)
    }
}

/// The settings of the runners and of their compilers, and what those load before any test.
const RUNNER_FILES: [[&str; 2]; 11] = [
    ["{vite,vitest,jest,babel}.{config,workspace,projects}.*", ""],
    ["{.babelrc,.babelrc.*,.swcrc}", ""],
    ["{vitest.setup,jest.setup,setupTests}.*", ""],
    ["__mocks__/**", ""],
    ["package.json", "\"jest\":{"],
    ["package.json", "jest--"],
    [".mocharc.*", ""],
    ["package.json", "\"mocha\":{"],
    ["package.json", "mocha--"],
    ["package.json", "node--"],
    [".npmrc", "node-options"],
];

/// The last takes its names from the globals. Under Mocha it fails for want of an `expect`.
const FAILING_TESTS: [[&str; 2]; 6] = [
    ["vitest", "import { expect, test } from \"vitest\";\ntest(\"it\", () => expect(1).toBe(2));\n"],
    [
        "@jest/globals",
        "import { expect, test } from \"@jest/globals\";\ntest(\"it\", () => expect(1).toBe(2));\n",
    ],
    ["node:test\")", REQUIRING_NODE_TEST],
    ["node:test')", REQUIRING_NODE_TEST],
    [
        "node:test",
        "import assert from \"node:assert\";\nimport { test } from \"node:test\";\ntest(\"it\", () => assert.equal(1, 2));\n",
    ],
    ["", "it(\"it\", () => expect(1).toBe(2));\n"],
];
const REQUIRING_NODE_TEST: &str =
    "require(\"node:test\")(\"it\", () => require(\"node:assert\").equal(1, 2));\n";
