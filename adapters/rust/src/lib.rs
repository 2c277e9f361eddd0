//! The adapter for Rust and `cargo test`.
//!
//! `nodes` and `operators` read a file. `weave` puts all its mutants behind switches, and `runner` builds that once.

mod layout;
mod nodes;
mod operators;
mod proposals;
mod render;
mod runner;
mod weave;

use sm_sdk::operators::{NEW_IN_VERSION_4, VERSION_3};
use sm_sdk::{
    Adapter, Cancel, Candidate, CandidateRequest, Description, Diagnosis, Language, Layout, Module,
    ParseRequest, Project, RenderRequest, Rendered, Result, Session, SourceRequest, StubRequest, Suite,
    neutral, syntax,
};

pub struct Rust;

sm_sdk::export_adapter!(rust, Rust);

fn parse_tree(path: &str, text: &str) -> Result<syntax::Tree> {
    syntax::parse(&tree_sitter_rust::LANGUAGE.into(), path, text)
}

impl Adapter for Rust {
    fn describe(&self) -> Description {
        Description {
            name: "rust".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![Language::new("rust", &["rs"], &["rs"]).commented_with("//")],
            operators: VERSION_3.into_iter().chain(NEW_IN_VERSION_4).map(String::from).collect(),
            root_markers: vec!["Cargo.toml".into()],
            foreign_markers: vec![".rustc_info.json".into()],
            lacks: [neutral::RECOVER, neutral::RETHROW, neutral::MATCH, neutral::REFUSE]
                .map(String::from)
                .into(),
            builds_once: true,
            ..Default::default()
        }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = syntax::decode_utf8(&request.path, &syntax::read(request)?)?;
        Ok(nodes::read(parse_tree(&request.path, &text)?.root_node(), &text, &request.operators))
    }

    fn discover(&self, project: &Project, files: &[String]) -> Result<Layout> {
        Ok(layout::discover(&project.root, files))
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(runner::CargoSession::open(suite, cancel)))
    }

    fn diagnose(&self, project: &Project, _fix: bool) -> Result<Vec<Diagnosis>> {
        let first_line = |text: String| text.lines().next().unwrap_or_default().to_owned();
        Ok(vec![Diagnosis::of("rustc", runner::compiler(project).map(first_line))])
    }

    /// Packages are pinned by `Cargo.lock`, which the host watches with the rest of the project.
    fn fingerprint(&self, project: &Project) -> Result<String> {
        runner::compiler(project)
    }

    fn stubs(&self, request: &StubRequest) -> Result<Vec<String>> {
        proposals::stubs(request)
    }

    fn test_sources(&self, request: &SourceRequest) -> Result<Vec<String>> {
        proposals::test_sources(&std::fs::read_to_string(&request.file)?, &request.tests)
    }

    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        render::project(request)
    }

    fn join(&self, request: &CandidateRequest) -> Result<Candidate> {
        proposals::join(request)
    }
}
