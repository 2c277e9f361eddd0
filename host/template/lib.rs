//! A Shadow Mirror adapter. It builds and loads as it is; `sm conformance` says what is still to do.

use sm_sdk::{
    Adapter, Cancel, Description, Error, Language, Layout, Module, ParseRequest, Project, Result, Session,
    Suite, operators, syntax,
};

struct MyAdapter;

sm_sdk::export_adapter!(ADAPTER_NAME, MyAdapter);

impl Adapter for MyAdapter {
    fn describe(&self) -> Description {
        Description {
            name: "ADAPTER_NAME".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            languages: vec![Language::new("ADAPTER_NAME", &[], &["ADAPTER_NAME"])],
            operators: operators::VERSION_2.map(String::from).into(),
            ..Default::default()
        }
    }

    /// Add a tree-sitter grammar, parse with `syntax::parse`, and fill in `nodes` and `sites`.
    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        let text = syntax::decode_utf8(&request.path, &syntax::read(request)?)?;
        Ok(Module { text, ..Default::default() })
    }

    fn discover(&self, _project: &Project, files: &[String]) -> Result<Layout> {
        let (tests, sources) = files.iter().cloned().partition(|file| file.contains("test"));
        Ok(Layout { sources, tests, ..Default::default() })
    }

    /// Give a `Session` that starts the language's test runner through `sm_sdk::process`.
    fn open(&self, _suite: Suite, _cancel: Cancel) -> Result<Box<dyn Session>> {
        Err(Error::unsupported("run tests yet"))
    }
}
