//! Has a job's adapter read its modules.

use serde_json::json;
use sm_model::{Focus, IgnoreError, LeftOut, Module};
use sm_rubric::Rubric;
use sm_sdk::abi::Request;
use sm_sdk::operators::{DROP_EMIT, SKIP_NOISE};
use sm_sdk::{Operators, ParseRequest};

use crate::error::{Error, Kind, Result, nearest};
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::project::scope::{Job, Target};
use crate::project::settings::{FILE_NAME, IgnoreRule};

/// The modules of one job. Nothing of them has run yet.
#[derive(Default)]
pub struct Sources {
    pub modules: Vec<Module>,
    /// The files that could not be read. One that the user named is an error instead.
    pub left_out: Vec<LeftOut>,
}

pub fn read(context: &Context, job: &Job, focus: &Focus) -> Result<Sources> {
    let (operators, mut sources) = (operators(&context.rubric, &job.adapter)?, Sources::default());
    for target in &job.modules {
        context.interrupt.check()?;
        match read_module(context, job, target, &operators) {
            Ok(mut module) => {
                focus.select_nodes(&mut module);
                sources.modules.push(module);
            }
            Err(error) if error.kind == Kind::Unreadable && !target.is_named => {
                sources.left_out.push(LeftOut::unreadable(job.path_of(target), error.with_hint()));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(sources)
}

/// The rubric's operators with their tables, provided that the adapter knows them all.
pub fn operators(rubric: &Rubric, adapter: &Adapter) -> Result<Operators> {
    let (known, name) = (&adapter.description.operators, adapter.name());
    let with_table = |operator: &str| {
        if !known.iter().any(|own| own == operator) {
            let message =
                format!("the rubric asks for the operator `{operator}`, which the {name} adapter lacks");
            let serves =
                |rubric: &Rubric| rubric.operators().iter().all(|name| known.iter().any(|own| own == name));
            let other = Rubric::all_published().filter(serves).last();
            let other = other
                .map_or("choose another rubric".into(), |other| format!("pass `--rubric {}`", other.version));
            let hint = format!("it knows {}; {other}, or get a newer adapter", known.join(", "));
            return Err(Error::input(message).hint(hint));
        }
        let mut table = rubric.table(operator, name);
        if operator == SKIP_NOISE {
            table.extend(rubric.table(DROP_EMIT, name));
        }
        Ok((operator.to_owned(), json!(table)))
    };
    rubric.operators().into_iter().map(with_table).collect()
}

pub fn read_module(context: &Context, job: &Job, target: &Target, operators: &Operators) -> Result<Module> {
    let path = job.path_of(target);
    let request = ParseRequest {
        file: job.project.root.join(&target.path),
        path: path.clone(),
        language: target.language.clone(),
        operators: operators.clone(),
        ..Default::default()
    };
    let parsed: sm_sdk::Module =
        job.adapter.ask(&Request::Parse { request }).map_err(|error| match error.kind {
            Kind::Input => Error { kind: Kind::Unreadable, ..error },
            _ => error,
        })?;
    let syntax_error = parsed.syntax_error;
    let mut module = Module::from_parsed(path.clone(), target.language.clone(), parsed, &context.rubric)
        .ok_or_else(|| job.adapter.fault(format!("its spans do not fit {path}")))?;
    let rules: Vec<_> = context.config.ignore.iter().map(IgnoreRule::borrowed).collect();
    module.ignore(&context.rubric, &rules).map_err(|error| explain(error, &path))?;
    if let Some(error) = syntax_error {
        let line = module.line(error.start);
        let is_in_function = module.nodes.iter().any(|node| node.syntax.unreadable);
        let effect = if is_in_function { "; the function there is no-signal" } else { "" };
        context
            .console
            .warn(&format!("{path}:{line}: this is a syntax error, or syntax that is new to sm{effect}"));
    }
    Ok(module)
}

fn explain(error: IgnoreError, path: &str) -> Error {
    match error {
        IgnoreError::BadPattern(cause) => Error::input(format!("{FILE_NAME}: `ignore`: {cause}")),
        IgnoreError::UnknownLevel { level, known, line } => {
            let place = line.map_or(FILE_NAME.to_owned(), |line| format!("{path}:{line}"));
            let near = nearest(&level, known.iter().map(String::as_str)).unwrap_or_default();
            Error::input(format!("{place}: there is no level `{level}` to ignore"))
                .hint(format!("did you mean `{near}`?"))
        }
    }
}
