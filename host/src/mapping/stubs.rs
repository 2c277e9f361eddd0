//! Makes a plan. For each gap it chooses a test file and a test to follow, and has the adapter write a stub.

use std::collections::{BTreeMap, BTreeSet};

use sm_model::{Cell, Draft, Example, Flaw, Module, Plan, Remains, Survey, TestName};
use sm_sdk::abi::Request;
use sm_sdk::{Gap, Layout, Project, SourceRequest, StubRequest};

use crate::error::{Kind, Result};
use crate::project::adapters::Adapter;
use crate::project::context::Context;

pub fn plan(context: &Context, survey: &Survey) -> Result<Plan> {
    Plan::of(survey, |module, gaps| drafts(context, survey, module, gaps))
}

/// An adapter that cannot do something gives nothing.
fn ask(adapter: &Adapter, request: Request) -> Result<Vec<String>> {
    adapter
        .ask(&request)
        .or_else(|error| if error.kind == Kind::Unsupported { Ok(Vec::new()) } else { Err(error) })
}

pub fn drafts(context: &Context, survey: &Survey, module: &Module, cells: &[Cell<'_>]) -> Result<Vec<Draft>> {
    if cells.is_empty() {
        return Ok(Vec::new());
    }
    let (adapter, suite) = (context.adapters.by_name(&module.language)?.0, suite_of(context, survey, module));
    let (mut sources, mut drafts, mut gaps) = (BTreeMap::new(), Vec::new(), Vec::new());
    for &cell in cells {
        let file = test_file(context, cell, suite);
        if let Some(file) = file.as_ref().filter(|file| !sources.contains_key(*file)) {
            let tests =
                Vec::from_iter(suite.iter().filter(|test| test.file == *file).map(|test| test.name.clone()));
            let request =
                SourceRequest { file: context.root.join(file), tests: tests.clone(), ..Default::default() };
            let texts = ask(adapter, Request::TestSources { request }).unwrap_or_default();
            sources.insert(
                file.clone(),
                tests.into_iter().zip(texts).filter(|(_, text)| !text.is_empty()).collect(),
            );
        }
        let model = file.as_ref().and_then(|file| model(cell, &sources[file]));
        let example = model.filter(|(.., runs_it)| *runs_it).map(|(name, source, _)| Example {
            name: name.clone(),
            source: source.clone(),
            missed: missed(cell, name),
        });
        gaps.push(Gap {
            node: module.nodes.iter().position(|node| std::ptr::eq(node, cell.node)).unwrap_or(0),
            level: cell.level.name.clone(),
            sites: cell.gaps().map(|site| (site.kind.clone(), site.span)).collect(),
            advice: advice(cell),
            test_file: file.as_ref().map(|file| context.root.join(file)),
            model: model.map(|(name, ..)| name.clone()),
            is_run_by_model: example.is_some(),
            ..Default::default()
        });
        drafts.push(Draft { stub: String::new(), test_file: file, example });
    }
    let nodes = module.nodes.iter().map(|node| node.syntax.clone()).collect();
    let request = StubRequest {
        runner: context.config.runner.clone(),
        path: module.path.clone(),
        file: context.root.join(&module.path),
        module: sm_sdk::Module { text: module.text.clone(), nodes, ..Default::default() },
        gaps,
        calls_directly: module.has_triage,
        ..Default::default()
    };
    drafts
        .iter_mut()
        .zip(ask(adapter, Request::Stubs { request })?)
        .for_each(|(draft, stub)| draft.stub = stub);
    Ok(drafts)
}

/// The tests of the suite that has judged `module`.
fn suite_of<'a>(context: &Context, survey: &'a Survey, module: &Module) -> &'a [TestName] {
    let adapter_of =
        |path: &str| context.adapters.for_file(path).ok().map(|(adapter, _)| adapter.name().to_owned());
    let fit = |tests: &&[TestName]| {
        let own = tests.iter().filter(|test| adapter_of(&test.file) == adapter_of(&module.path)).take(1);
        let nearness = own
            .map(|test| test.file.split('/').zip(module.path.split('/')).take_while(|(a, b)| a == b).count());
        (module.tests.first().is_some_and(|test| tests.contains(test)), nearness.max())
    };
    survey.suites.iter().map(|suite| &suite.tests[..]).max_by_key(fit).unwrap_or_default()
}

/// The file for a new test of `cell`, among those of the `suite`. One that runs its node comes first, then one whose
/// name is near its module's, and then the one with most tests of its node, of its module, or at all.
pub fn test_file(context: &Context, cell: Cell<'_>, suite: &[TestName]) -> Option<String> {
    let mut weights: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    let of_node = cell.node.tests.iter().map(|&test| (0, &cell.module.tests[test]));
    let tests = of_node
        .chain(cell.module.tests.iter().map(|test| (1, test)))
        .chain(suite.iter().map(|test| (2, test)));
    tests.for_each(|(rank, test)| weights.entry(&test.file).or_default()[rank] += 1);
    // A doctest's file is no place for a test, unless its language keeps tests beside the code.
    let holds_tests = |adapter: &Adapter| {
        let project = Project { root: context.root.clone(), ..Default::default() };
        let request = Request::Discover { project, files: vec![cell.module.path.clone()] };
        adapter.ask::<Layout>(&request).is_ok_and(|layout| !layout.tests.is_empty())
    };
    weights.retain(|file, _| {
        context
            .adapters
            .for_file(file)
            .is_ok_and(|(adapter, _)| *file != cell.module.path || holds_tests(adapter))
    });
    let fit =
        |&(file, weight): &(&str, [usize; 3])| (weight[0] > 0, nearness(file, &cell.module.path), weight);
    weights.into_iter().rev().max_by_key(fit).map(|(file, _)| file.to_owned())
}

/// How many words the names of two files share, and then how many their whole paths do.
fn nearness(one: &str, other: &str) -> [usize; 2] {
    let words = |text: &str| -> BTreeSet<String> {
        let without_extension = text.rsplit_once('.').map_or(text, |(stem, _)| stem).to_lowercase();
        let words =
            without_extension.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| word.trim_end_matches('s').to_owned()).collect()
    };
    let name = |path: &str| words(path.rsplit('/').next().unwrap_or(path));
    [(&name(one) & &name(other)).len(), (&words(one) & &words(other)).len()]
}

/// The test that a stub should follow, with its source, and whether it runs the node of `cell`. It is the shortest
/// that runs one of its gaps, or else its node, or else its module, or else the shortest of all.
fn model<'a>(
    cell: Cell<'_>,
    sources: &'a BTreeMap<String, String>,
) -> Option<(&'a String, &'a String, bool)> {
    let shortest = |names: Vec<&str>| {
        names.into_iter().filter_map(|name| sources.get_key_value(name)).min_by_key(|(_, text)| text.len())
    };
    let of_gaps = Vec::from_iter(cell.gaps().flat_map(|site| site.tests.iter().copied()));
    let own = shortest(cell.module.test_names(&of_gaps))
        .or_else(|| shortest(cell.module.test_names(&cell.node.tests)));
    let other = || {
        shortest(cell.module.tests.iter().map(|test| &*test.name).collect())
            .or_else(|| shortest(sources.keys().map(String::as_str).collect()))
    };
    own.or_else(other).map(|(name, source)| (name, source, own.is_some()))
}

/// What the test called `name` has failed to check.
fn missed(cell: Cell<'_>, name: &str) -> String {
    let findings = cell.findings(|site| site.verdict().is_gap());
    let own = findings.iter().find(|finding| cell.module.test_names(&finding.site.tests).contains(&name));
    match (own.map(|finding| (finding.line, &finding.flaw)), findings.first()) {
        (Some((line, Flaw::Survivor(_, change))), _) => {
            format!("It still passes when line {line} becomes `{}`.", sm_sdk::syntax::one_line(&change.after))
        }
        (Some((line, Flaw::Shortfall(why))), _) => format!("On line {line}, {why}."),
        (None, Some(first)) => {
            format!("It never reaches line {}, `{}`.", first.line, cell.module.excerpt(first.site.span))
        }
        (None, None) => String::new(),
    }
}

/// The advice for the survivors that views show, each sentence once.
fn advice(cell: Cell<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    for change in Remains::of(cell).survivors {
        if !change.advice.is_empty() && !sentences.contains(&change.advice) {
            sentences.push(change.advice);
        }
    }
    sentences
}

#[test]
fn a_file_that_is_named_for_a_module_is_nearer_than_one_that_is_beside_it() {
    let files = ["tests/test_user.py", "api/tests.py", "tests/test_posts.py"];
    assert!(files.map(|file| nearness(file, "api/users.py")).is_sorted_by(|one, next| one > next));
}
