//! `sm init`, `sm doctor` and `sm rubric`.

use std::collections::BTreeSet;

use clap::Args;
use serde_json::json;
use sm_rubric::Rubric;
use sm_sandbox::Protection;
use sm_sdk::abi::Request;
use sm_sdk::{Diagnosis, Layout};

use super::options::Place;
use super::{Globals, Status};
use crate::error::{Error, Kind, Result};
use crate::output;
use crate::output::text::{BOLD, GREEN, RED, YELLOW, count, plain, plain_lines, styled};
use crate::project::context::Context;
use crate::project::frozen;
use crate::project::scope::{Job, Scope, Selection};
use crate::project::settings::{EXAMPLE, FILE_NAME};
use crate::project::tree;
use crate::system::files::Output;

#[derive(Args)]
pub struct Init {
    /// Print it, and write nothing
    #[arg(long)]
    print: bool,
    /// Replace an sm.toml that is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    place: Place,
}

impl Init {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let file = self.place.locate(FILE_NAME.as_ref());
        if file.exists() && !self.force && !self.print {
            return Err(Error::in_file(&file, "it exists already")
                .hint("pass --force to replace it, or --print to see a new one"));
        }
        let context = Context::without_settings(
            self.place.cwd.as_deref(),
            output::Console::new(globals.verbose),
            globals.interrupt.clone(),
        )?;
        let jobs = Scope::resolve_in(&context, &Selection::default(), &context.root)?.jobs;
        let jobs = jobs.into_iter().map(|job| in_own_folder(&context, job)).collect::<Result<Vec<_>>>()?;
        let mut text = EXAMPLE.to_owned();
        match &jobs[..] {
            [only] if only.prefix.is_empty() => {
                let (sources, tests) = places(&context, only)?;
                text = text.replacen("# sources = [\"src\"]", &format!("sources = {}", json!(sources)), 1);
                // The runner's own choice stays in force.
                text = text.replacen("# tests = [\"tests\"]", &format!("# tests = {}", json!(tests)), 1);
            }
            _ => {
                for job in &jobs {
                    let (root, (sources, tests)) = (tree::rebase(&job.prefix, ""), places(&context, job)?);
                    let (root, lang) = (json!(root), json!(job.adapter.name()));
                    text += &format!(
                        "\n[[projects]]\nroot = {root}\nlang = {lang}\nsources = {}\n# tests = {}\n",
                        json!(sources),
                        json!(tests)
                    );
                }
            }
        }
        if self.print {
            return output::print(&text).map(|()| Status::Done);
        }
        Output::check(&file)?.write(text)?;
        let modules = count(jobs.iter().map(|job| job.modules.len()).sum(), "module");
        let others = match jobs.iter().map(|job| scaffolding(&context, job)).sum::<Result<_>>()? {
            0 => String::new(),
            others => {
                format!(", without {} such as mocks, migrations and tools' settings", count(others, "file"))
            }
        };
        context.console.note(&format!(
            "wrote {} for {modules}{others}; run `sm doctor`, and then `sm map`",
            file.display()
        ));
        Ok(Status::Done)
    }
}

/// `job`, moved into the folder that holds all its tests, if that looks like a project of its own.
fn in_own_folder(context: &Context, mut job: Job) -> Result<Job> {
    let (description, (_, tests)) = (&job.adapter.description, places(context, &job)?);
    let is_marked = |folder: &&String| {
        let mut markers = description.root_markers.iter().chain(&description.root_hints);
        markers.any(|marker| job.project.root.join(folder).join(marker).is_file())
    };
    let has_sources =
        |folder: &&String| job.modules.iter().any(|target| tree::is_inside(&target.path, folder));
    if let Some(folder) = tests.first().filter(|_| tests.len() == 1).filter(is_marked).filter(has_sources) {
        job.modules.retain(|target| tree::is_inside(&target.path, folder));
        job.modules.iter_mut().for_each(|target| target.path = tree::rebase(&target.path, folder));
        (job.prefix, job.project.root) = (tree::join(&job.prefix, folder), job.project.root.join(folder));
    }
    Ok(job)
}

/// The roles of the files in a job's languages, and how many such files there are.
fn discover(context: &Context, job: &Job) -> Result<(Layout, usize)> {
    let mut files = context.walker.files(&job.project.root, &job.project.root);
    files.retain(|file| job.adapter.language_of(file).is_some());
    let count = files.len();
    Ok((job.adapter.ask(&Request::Discover { project: job.project.clone(), files })?, count))
}

/// How many of those are neither sources nor tests.
fn scaffolding(context: &Context, job: &Job) -> Result<usize> {
    discover(context, job).map(|(layout, all)| all.saturating_sub(layout.sources.len() + layout.tests.len()))
}

/// The top-level files and folders that hold a job's sources, and its tests.
fn places(context: &Context, job: &Job) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
    let (layout, _) = discover(context, job)?;
    let top = |path: &String| path.split('/').next().unwrap_or(path).to_owned();
    Ok((job.modules.iter().map(|target| top(&target.path)).collect(), layout.tests.iter().map(top).collect()))
}

#[derive(Args)]
pub struct Doctor {
    /// Install a missing coverage tool into sm's own cache folder. The project is left as it is
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    place: Place,
}

impl Doctor {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let context = self.place.context(globals)?;
        let line = |tool: &Diagnosis| match &tool.remedy {
            None => format!("  {} {}: {}\n", styled(GREEN, '✓'), plain(&tool.tool), plain(&tool.found)),
            Some(remedy) => format!(
                "  {} {}: {}\n    to mend it: {}\n",
                styled(RED, '✗'),
                plain(&tool.tool),
                plain_lines(&tool.found),
                plain(remedy)
            ),
        };
        let mut status = Status::Done;
        output::print(&format!("{}\n", styled(BOLD, "adapters")))?;
        for adapter in context.adapters.working() {
            output::print(&line(&Diagnosis::sound(
                adapter.name(),
                format!("{} ({})", adapter.description.version, adapter.origin),
            )))?;
        }
        for error in context.adapters.broken() {
            output::print(&line(&Diagnosis::broken(
                "library",
                sm_sdk::Error::input(&error.message).hint("rebuild it, or remove it"),
            )))?;
            status = Status::Reported(Kind::Input);
        }
        output::print(&format!("{}\n{}", styled(BOLD, "sandbox"), confinement(&context)?))?;
        for job in Scope::resolve(&context, &Selection::default())?.jobs {
            let title = format!(
                "{} in {}: {}",
                job.adapter.name(),
                tree::rebase(&job.prefix, ""),
                count(job.modules.len(), "module")
            );
            output::print(&format!("{}\n", styled(BOLD, plain(&title))))?;
            let mut tools: Vec<Diagnosis> =
                job.adapter.ask(&Request::Diagnose { project: job.project.clone(), fix: self.fix })?;
            if !job.has_tests {
                context.console.warn(&format!(
                    "no test files were found; if there are some, set `tests` in {FILE_NAME}"
                ));
            }
            if tools.iter().any(|tool| tool.remedy.is_some()) {
                status = Status::Reported(Kind::Suite);
            }
            output::print(&tools.drain(..).map(|tool| line(&tool)).collect::<String>())?;
        }
        Ok(status)
    }
}

/// What keeps broken code from the user's files here. A kernel that offers less is no fault of the project's.
fn confinement(context: &Context) -> Result<String> {
    let Protection { landlock, asks } = Protection::here();
    let store = frozen::store(context, &frozen::layout(context, &context.root).top)?;
    let copies = format!("in {}, {} MB of all projects", store.folder().display(), store.bytes() / 1_000_000);
    let writes = match (landlock, asks) {
        (Some(version), true) => Some(format!("confined by Landlock {version} and seccomp")),
        (Some(version), false) => Some(format!("confined by Landlock {version}")),
        (None, _) => asks.then(|| "confined by seccomp".to_owned()),
    };
    let line = |(what, how): (&str, Option<String>)| match how {
        Some(how) => format!("  {} {what}: {}\n", styled(GREEN, '✓'), plain(&how)),
        None => format!("  {} {what}: not confined in C code or in other programs\n", styled(YELLOW, '!')),
    };
    let rest = asks.then(|| "confined by seccomp".to_owned());
    Ok([("copies", Some(copies)), ("writes", writes), ("network, modes and signals", rest)]
        .map(line)
        .concat())
}

#[derive(Args)]
pub struct PrintRubric {
    /// Its version
    #[arg(default_value_t = Rubric::DEFAULT_VERSION)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=Rubric::NEWEST_VERSION as i64))]
    number: u32,
}

impl PrintRubric {
    pub fn run(self) -> Result<Status> {
        output::print(Rubric::published_text(self.number).unwrap_or_default()).map(|()| Status::Done)
    }
}
