//! Plans, briefs, verifications and explanations, for people.

use serde_json::Value;
use sm_rubric::Verdict;

use super::table::{advice, diff};
use crate::output::text::{BOLD, DIM, GREEN, RED, count, mark, plain, plain_lines, some_of, styled};
use sm_model::Verification;
use sm_model::{Example, Plan, Remains};
use sm_model::{Outcome, Survey};

const TESTS_SHOWN: usize = 5;

fn indented(text: &str) -> String {
    plain_lines(text).lines().map(|line| format!("    {line}\n")).collect()
}

fn remains(remains: &Remains) -> String {
    let mut text: String = remains
        .survivors
        .iter()
        .map(|change| format!("  line {}: no test noticed\n{}{}", change.line, diff(change), advice(change)))
        .collect();
    text.extend(
        remains.unproven.iter().map(|site| {
            format!("  line {}: {}\n      {}\n", site.line, plain(&site.why), plain(&site.source))
        }),
    );
    if !remains.tests.is_empty() {
        text += &format!(
            "  ran it without noticing: {}\n",
            some_of(&Vec::from_iter(remains.tests.iter().map(String::as_str)), TESTS_SHOWN)
        );
    }
    text
}

/// Under a triage a plan holds every survivor, and only its brief shows them all.
fn one_a_line(remains: &Remains, plan: &Plan) -> Remains {
    let mut survivors = remains.survivors.clone();
    survivors.dedup_by(|later, first| {
        let is_hidden = plan.has_triage && later.line == first.line;
        first.others += usize::from(is_hidden);
        is_hidden
    });
    Remains { survivors, ..remains.clone() }
}

pub fn plan(plan: &Plan, is_brief: bool) -> String {
    let unmeasured = plan.unmeasured.map(|unmeasured| format!("{unmeasured}\n")).unwrap_or_default();
    if plan.items.is_empty() {
        return unmeasured + "There is no gap to close.\n";
    }
    let mut text = String::new();
    for (index, item) in plan.items.iter().enumerate() {
        let title = styled(BOLD, format!("{}. {} at {}", index + 1, plain(&item.node_id), item.level));
        let factors = format!(
            "complexity {}, gaps at {} of {}",
            item.complexity,
            item.deficit,
            count(item.applicable, "level")
        ) + &item.sites.map(|share| format!(", {share} sites proven")).unwrap_or_default();
        text += &format!("{title}  {} {}  {}\n", mark(item.verdict), item.verdict, styled(DIM, factors));
        if is_brief {
            text += &format!("  {}\n  {} {}\n", plain(&item.signature), item.why(), plain(&item.obligation));
        }
        text += &remains(&if is_brief { item.remains.clone() } else { one_a_line(&item.remains, plan) });
        if let Some(Example { name, source, missed }) = &item.draft.example {
            text += &format!(
                "\n  {} is the shortest test that runs it. {}\n{}",
                plain(name),
                plain(missed),
                indented(source)
            );
        }
        let place = item.draft.test_file.iter().map(|file| format!("  For {}:\n", plain(file)));
        text += &format!("\n{}{}\n", place.collect::<String>(), indented(&item.draft.stub));
    }
    text + &format!(
        "{unmeasured}{}. Complete a stub, and `sm verify` checks that it closes its gap.\n",
        count(plan.items.len(), "gap")
    )
}

/// What a brief adds to its plan: the contract, and the chain of references.
pub fn contract(brief: &Value) -> String {
    let field = |name: &str| brief[name].as_str().unwrap_or_default();
    format!(
        "\n{}\n\nmap    {}\nplan   {}\nbrief  {}\n",
        field("acceptance"),
        field("map_ref"),
        field("plan_ref"),
        sm_evidence::reference(brief)
    )
}

fn sign(is_good: bool) -> String {
    if is_good { styled(GREEN, '✓') } else { styled(RED, '✗') }
}

/// `is_applied` says whether the accepted tests have been added to their files.
pub fn verification(verification: &Verification, is_applied: bool) -> String {
    let mut text = String::new();
    for ruling in &verification.verdicts {
        let title = styled(BOLD, format!("{} at {}", plain(&ruling.node_id), plain(&ruling.level)));
        text += &format!(
            "{} {title} ({})\n  {}\n{}",
            sign(ruling.accepted),
            plain(&ruling.label),
            plain(&ruling.reason),
            remains(&ruling.remains)
        );
        text.extend(ruling.test_file.iter().filter(|_| ruling.accepted).map(|file| {
            format!("  {} to {}\n", if is_applied { "appended" } else { "append it" }, plain(file))
        }));
    }
    text.extend(verification.joint.iter().map(|joint| {
        format!(
            "{} {}\n  {}\n",
            sign(joint.safe),
            styled(BOLD, format!("all {} together", joint.n)),
            plain(&joint.reason)
        )
    }));
    let accepted = verification.verdicts.iter().filter(|ruling| ruling.accepted).count();
    text + &format!("\n{accepted} of {} accepted.\n", count(verification.verdicts.len(), "proposal"))
}

/// Each mutant of the selected nodes, and what became of it.
pub fn explanation(survey: &Survey) -> String {
    let mut text = String::new();
    for cell in survey
        .cells()
        .filter(|cell| cell.verdict() != Verdict::NotApplicable || cell.all_sites().next().is_some())
    {
        let (module, verdict) = (cell.module, cell.verdict());
        text += &format!(
            "{} {} {verdict}: {}\n",
            mark(verdict),
            styled(BOLD, format!("{} at {}", plain(&cell.id()), cell.level.name)),
            plain(&cell.level.question)
        );
        for site in cell.all_sites() {
            let place = format!("  {}:{} ({})", plain(&module.path), module.line(site.span.start), site.kind);
            if let Some(why) =
                site.ignored.as_ref().map(|reason| format!("ignored: {reason}")).or_else(|| site.shortfall())
            {
                text += &format!("{place} {}\n      {}\n", plain(&why), plain(module.excerpt(site.span)));
            }
            for (mutant, outcome) in
                site.mutants.iter().filter_map(|mutant| Some((mutant, mutant.outcome.as_ref()?)))
            {
                let said = match outcome {
                    Outcome::Survived if site.tests.is_empty() => styled(RED, "survived the whole suite"),
                    Outcome::Survived => styled(
                        RED,
                        format!("survived {}", some_of(&module.test_names(&site.tests), 2 * TESTS_SHOWN)),
                    ),
                    other => plain(&other.to_string()),
                };
                let change = module.change(mutant);
                text += &format!("{place} {said}\n{}", diff(&change));
                text.extend((*outcome == Outcome::Survived).then(|| advice(&change)));
            }
        }
        text.push('\n');
    }
    if text.is_empty() { "This node has no site at any level.\n".into() } else { text }
}
