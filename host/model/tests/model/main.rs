//! The model's rules, through its public items, on modules in the toy language of [`sample`].

mod documents;
mod inventory;
mod lines;
mod modules;
mod pairing;
mod reach;
mod setbacks;
mod sites;

use sm_model::{Cell, Module, Outcome, Survey, TestName, sample};
use sm_sdk::End;

fn killed(test: Option<&str>, end: End, detail: &str) -> Outcome {
    Outcome::Killed { test: test.map(String::from), end, detail: detail.into() }
}

/// The first word of a line's comment says what came of its mutants, and the others name the tests that ran it.
fn module(text: &str) -> Module {
    let mut module = sample::module(text);
    for index in 0..module.sites.len() {
        let line = module.excerpt(module.sites[index].span).to_owned();
        let mut words = line.split('#').nth(1).unwrap_or_default().split_whitespace();
        let Some(fate) = words.next() else { continue };
        let site = &mut module.sites[index];
        site.ran = true;
        site.mutants[0].outcome = match fate {
            "killed" => Some(killed(Some("t"), End::Failed, "AssertionError")),
            "crashed" => Some(killed(Some("t"), End::Failed, "TypeError")),
            "survived" => Some(Outcome::Survived),
            "unknown" => Some(Outcome::Unknown { reason: "it was not loaded".into() }),
            "untried" => None,
            other => panic!("{other} is no outcome"),
        };
        for name in words {
            site.tests.push(module.tests.len());
            module.nodes[site.node].tests.push(module.tests.len());
            module.tests.push(TestName { name: name.into(), file: "tests".into() });
        }
    }
    module
}

fn survey_of(modules: Vec<Module>) -> Survey {
    let (is_one_file, diff_base, instrumentation, suites, left_out) = Default::default();
    Survey { rubric: sample::rubric(), modules, is_one_file, diff_base, instrumentation, suites, left_out }
}

fn survey(text: &str) -> Survey {
    survey_of(vec![module(text)])
}

/// The same, with the views of rubric 4.
fn triaged(text: &str) -> Survey {
    let mut survey = survey(text);
    (survey.rubric.concise, survey.rubric.triage) = (true, Some(Default::default()));
    (survey.modules[0].is_concise, survey.modules[0].has_triage) = (true, true);
    survey
}

fn behavioral(survey: &Survey, node: usize) -> Cell<'_> {
    let module = &survey.modules[0];
    Cell { module, node: &module.nodes[node], level: &survey.rubric.levels[1] }
}
