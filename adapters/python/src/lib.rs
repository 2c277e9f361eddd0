//! The adapter for Python: tree-sitter-python, the project's own pytest, and coverage.py.

mod layout;
mod operators;
mod pytest;
mod render;
mod syntax;

use pytest::test_file::{Model, TestFile};
use pytest::{PytestSession, candidate, doctor, environment, stub};
use sm_sdk::operators::{NEW_IN_VERSION_4, VERSION_3};
use sm_sdk::{
    Adapter, Cancel, Candidate, CandidateRequest, Description, Diagnosis, Language, Layout, Module,
    ParseRequest, Project, RenderRequest, Rendered, Result, Session, SourceRequest, StubRequest, Suite,
};
use syntax::{encoding, nodes, parse_tree};

/// The adapter.
pub struct Python;

sm_sdk::export_adapter!(python, Python);

impl Adapter for Python {
    fn describe(&self) -> Description {
        Description {
            name: "python".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![Language::new("python", &["py"], &["py"]).commented_with("#")],
            operators: VERSION_3.into_iter().chain(NEW_IN_VERSION_4).map(String::from).collect(),
            root_markers: ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini"]
                .map(String::from)
                .into(),
            workspace_markers: vec![
                ["pyproject.toml", "[tool.uv.workspace]", "[tool.pytest"].map(String::from),
            ],
            root_hints: ["manage.py", "requirements.txt", "Pipfile"].map(String::from).into(),
            foreign_folders: layout::FOREIGN_FOLDERS.map(String::from).into(),
            foreign_markers: vec!["pyvenv.cfg".into()],
            runner_files: layout::RUNNER_FILES.map(|pair| pair.map(String::from)).into(),
            failing_tests: vec![["", include_str!("../worker/planted.py")].map(String::from)],
            detects_sharing: true,
            opens_early: true,
            ..Default::default()
        }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = encoding::decode(&request.path, &sm_sdk::syntax::read(request)?)?;
        let tree = parse_tree(&request.path, &text)?;
        let mut module = nodes::read(tree.root_node(), &text, &request.operators, operators::sites);
        operators::add_declarations(&mut module, tree.root_node(), &text, &request.operators);
        Ok(module)
    }

    fn discover(&self, project: &Project, files: &[String]) -> Result<Layout> {
        Ok(layout::discover(&project.root, files))
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(PytestSession::open(suite, cancel)?))
    }

    fn diagnose(&self, project: &Project, fix: bool) -> Result<Vec<Diagnosis>> {
        Ok(doctor::diagnose(project, fix))
    }

    fn fingerprint(&self, project: &Project) -> Result<String> {
        environment::fingerprint(project)
    }

    fn type_checker(&self, project: &Project, files: &[String]) -> Result<Vec<String>> {
        environment::type_checker(project, files)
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
