//! The adapter for JavaScript, TypeScript and TSX: tree-sitter, the project's own vitest, and Istanbul.

mod candidate;
mod coordinator;
mod copy;
mod environment;
mod functions;
mod layout;
mod marker;
mod measurement;
mod nodes;
mod render;
mod session;
mod sites;
mod stub;
mod swaps;

use sm_sdk::{
    Adapter, Cancel, Candidate, CandidateRequest, Description, Diagnosis, Language, Layout, Module,
    ParseRequest, Project, RenderRequest, Rendered, Result, Session, StubRequest, Suite, operators, syntax,
};

/// The adapter.
pub struct Ecmascript;

sm_sdk::export_adapter!(ecmascript, Ecmascript);

/// The language that vitest takes a file of this name for.
fn language_of(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("ts" | "mts" | "cts") => "typescript",
        Some("tsx") => "tsx",
        _ => "javascript",
    }
}

fn parse_tree(path: &str, text: &str) -> Result<syntax::Tree> {
    let grammar = match language_of(path) {
        "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        _ => tree_sitter_javascript::LANGUAGE,
    };
    syntax::parse(&grammar.into(), path, text)
}

impl Adapter for Ecmascript {
    fn describe(&self) -> Description {
        Description {
            name: "ecmascript".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![
                Language::new("javascript", &["js", "jsx"], &["js", "mjs", "cjs", "jsx"]),
                Language::new("typescript", &["ts"], &["ts", "mts", "cts"]),
                Language::new("tsx", &[], &["tsx"]),
            ],
            operators: operators::VERSION_2.map(String::from).into(),
            root_markers: vec!["package.json".into()],
            detects_sharing: true,
            ..Default::default()
        }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = syntax::decode_utf8(&request.path, &syntax::read(request)?)?;
        let tree = parse_tree(&request.path, &text)?;
        Ok(nodes::read(tree.root_node(), &text, &request.operators))
    }

    fn discover(&self, _project: &Project, files: &[String]) -> Result<Layout> {
        Ok(layout::discover(files))
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::VitestSession::open(suite, cancel)?))
    }

    fn diagnose(&self, project: &Project, fix: bool) -> Result<Vec<Diagnosis>> {
        Ok(environment::diagnose(project, fix))
    }

    fn fingerprint(&self, project: &Project) -> Result<String> {
        environment::fingerprint(project)
    }

    fn stubs(&self, request: &StubRequest) -> Result<Vec<String>> {
        let tree = parse_tree(&request.path, &request.module.text)?;
        request.gaps.iter().map(|gap| stub::write(&tree, &request.module, gap)).collect()
    }

    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        render::project(request)
    }

    fn join(&self, request: &CandidateRequest) -> Result<Candidate> {
        candidate::join(request)
    }
}
