//! The Python adapter, with the fault that the variable `FAULT` names.

mod abi;

use sm_adapter_python::Python;
use sm_sdk::{
    Adapter, Baseline, BaselineRequest, Cancel, Description, End, Layout, Module, ParseRequest, Project,
    RenderRequest, Rendered, Result, Run, RunReport, Session, Span, Suite, operators,
};

struct Wrong;

sm_sdk::export_adapter!(wrong, Wrong);

fn has_fault(name: &str) -> bool {
    std::env::var("FAULT").is_ok_and(|fault| fault == name)
}

impl Adapter for Wrong {
    fn describe(&self) -> Description {
        let operators = operators::VERSION_2.map(String::from).into();
        Description { name: "wrong".into(), operators, ..Python.describe() }
    }

    fn parse(&self, request: &ParseRequest) -> Result<Module> {
        assert!(!has_fault("panics"), "on purpose");
        while has_fault("hangs") {
            std::thread::park();
        }
        if has_fault("writes-a-file") && !request.file.with_file_name("litter.txt").exists() {
            std::fs::write(request.file.with_file_name("litter.txt"), "")?;
        }
        let mut module = Python.parse(request)?;
        module
            .sites
            .retain(|site| !has_fault("drops-an-operator") || site.operator != operators::SWAP_OPERATOR);
        for site in module.sites.iter_mut().filter(|_| has_fault("is-off-by-one")) {
            let line_above = module.text[..site.probe.start].rfind('\n').unwrap_or(1) - 1;
            site.probe = Span { start: line_above, end: line_above + 1 };
        }
        Ok(module)
    }

    fn discover(&self, project: &Project, files: &[String]) -> Result<Layout> {
        Python.discover(project, files)
    }

    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>> {
        Ok(Box::new(WrongSession(Python.open(suite, cancel)?)))
    }

    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        Python.render(request)
    }
}

struct WrongSession(Box<dyn Session>);

impl Session for WrongSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        self.0.baseline(request)
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        if has_fault("always-kills") && run.overlay.is_some() {
            return Ok(RunReport {
                end: End::Failed,
                loaded: true,
                start: run.start,
                ran: 1,
                ..Default::default()
            });
        }
        self.0.run(run)
    }
}
