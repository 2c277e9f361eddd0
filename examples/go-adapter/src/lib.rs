//! An adapter for Go: tree-sitter-go, `go test -coverprofile` for coverage, and `-overlay` for mutants.
//!
//! It offers only fresh runs, and a package's tests always run together. That is a whole adapter.

mod coverage;
mod effects;
mod errors;
mod logic;
mod nodes;
mod render;
mod session;
mod sites;
mod toolchain;
mod unused;

use sm_sdk::{
    Adapter, Cancel, Description, Diagnosis, Language, Layout, Module, ParseRequest, Project, RenderRequest,
    Rendered, Result, Session, Suite, neutral, operators, syntax,
};

struct Go;

sm_sdk::export_adapter!(go, Go);

fn parse_tree(path: &str, text: &str) -> Result<syntax::Tree> {
    syntax::parse(&tree_sitter_go::LANGUAGE.into(), path, text)
}

impl Adapter for Go {
    fn describe(&self) -> Description {
        Description {
            name: "go".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![Language::new("go", &["golang"], &["go"]).commented_with("//")],
            operators: operators::VERSION_3.map(String::from).into(),
            root_markers: vec!["go.mod".into()],
            // Passing an error on is a return like any other, and has a mutant.
            lacks: vec![neutral::RETHROW.into()],
            ..Default::default()
        }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = syntax::decode_utf8(&request.path, &syntax::read(request)?)?;
        Ok(nodes::read(parse_tree(&request.path, &text)?.root_node(), &text, &request.operators))
    }

    fn discover(&self, _project: &Project, files: &[String]) -> Result<Layout> {
        let is_own = |file: &&String| {
            !file.split('/').any(|part| matches!(part, "vendor" | "testdata") || part.starts_with('_'))
        };
        let (tests, sources) =
            files.iter().filter(is_own).cloned().partition(|file| file.ends_with("_test.go"));
        Ok(Layout { sources, tests, ..Default::default() })
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(session::GoSession::open(suite, cancel)?))
    }

    fn diagnose(&self, project: &Project, _fix: bool) -> Result<Vec<Diagnosis>> {
        Ok(vec![Diagnosis::of("go", toolchain::ask(project, &["env", "GOVERSION"], &Cancel::default()))])
    }

    /// Packages are pinned by `go.sum`, which the host watches with the rest of the project.
    fn fingerprint(&self, project: &Project) -> Result<String> {
        toolchain::ask(project, &["env", "GOVERSION", "GOFLAGS", "GOARCH", "CGO_ENABLED"], &Cancel::default())
    }

    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        render::project(request)
    }
}
