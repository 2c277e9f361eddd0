//! A map for people: the grid, and under it what to do about each gap.

use sm_rubric::{Fate, Rubric, Signal, Verdict};

use crate::output::text::{BOLD, DIM, GREEN, RED, columns, count, mark, percent, plain, some_of, styled};
use sm_model::{Cause, Cell, Change, Finding, Flaw, Module, Share, Survey};

const LINES_OF_A_CHANGE: usize = 6;
const WEAK_MARK: &str = "!";
const PLACES_NAMED: usize = 6;
const LETTERS_OF_A_LINE: usize = 200;
/// A project map with more findings than this lists the first ones alone.
const FINDINGS_OF_A_PROJECT: usize = 10;

/// `is_rubric_chosen` is false if the user has left the rubric to the default.
pub fn render(survey: &Survey, is_rubric_chosen: bool) -> String {
    let mut text = match &survey.modules[..] {
        [] if survey.left_out.is_empty() => return "No function has changed.\n".to_owned(),
        [] => return left_out(survey) + "\n",
        [only] => grid(survey, only),
        _ => summary(survey),
    };
    let mut cells: Vec<_> = survey.cells().collect();
    let most = if survey.modules.len() > 1 { FINDINGS_OF_A_PROJECT } else { usize::MAX };
    if survey.modules.len() > 1 {
        cells.sort_by_cached_key(|cell| (cell.verdict(), std::cmp::Reverse(cell.node.syntax.complexity)));
    }
    let all: Vec<_> = match survey.rubric.triage {
        Some(_) => survey
            .causes()
            .into_iter()
            .map(cause)
            .chain(cells.iter().flat_map(|cell| unreadable(*cell)))
            .collect(),
        None => cells.iter().flat_map(|cell| findings(*cell)).collect(),
    };
    text.extend(all.iter().take(most).map(|finding| format!("\n{finding}")));
    if all.len() > most {
        text += &format!(
            "\n… and {} more. `sm map FILE` shows those of one module, and `sm plan` ranks them all.\n",
            all.len() - most
        );
    }
    let ignored: String = cells.iter().flat_map(|cell| ignored(*cell)).collect();
    if !ignored.is_empty() {
        text += &format!("\n{ignored}");
    }
    text.push('\n');
    if !is_rubric_chosen {
        let (used, newest) = (survey.rubric.version, Rubric::NEWEST_VERSION);
        text += &format!(
            "This is rubric {used}. Version {newest} is stronger: pass `--rubric {newest}`, or set `rubric = {newest}` in sm.toml.\n"
        );
    }
    let untried = cells
        .iter()
        .filter(|cell| cell.verdict() == Verdict::NoSignal && cell.all_sites().any(|site| site.is_untried()));
    if let untried @ 1.. = untried.count() {
        text += &format!("Not tried yet: {}. The shares above can only rise.\n", count(untried, "cell"));
    }
    if let weak @ 1.. = survey.weak_cells().len() {
        text += &format!(
            "Proven only by crashes, and marked {WEAK_MARK} in a module's table: {}.\n",
            count(weak, "cell")
        );
    }
    text.extend(survey.unmeasured().map(|unmeasured| format!("{unmeasured}\n")));
    text += &totals(survey);
    if survey.left_out.is_empty() { text } else { text + &left_out(survey) + "\n" }
}

/// A sentence that counts the source files which are in no map. It is empty if there are none.
pub fn left_out(survey: &Survey) -> String {
    let by_cause = survey.left_out_by_cause();
    let causes: Vec<_> = by_cause.iter().map(|(cause, files)| format!("{} ({cause})", files.len())).collect();
    match survey.left_out.len() {
        0 => String::new(),
        all => format!("{} left out: {}.", count(all, "source file"), causes.join(", ")),
    }
}

fn heading(survey: &Survey, first: &[&str]) -> Vec<String> {
    let levels = survey.rubric.levels.iter().map(|level| &*level.name);
    first.iter().copied().chain(levels).map(|title| styled(BOLD, title)).collect()
}

fn grid(survey: &Survey, module: &Module) -> String {
    let mut rows = vec![heading(survey, &["node", "complexity"])];
    for node in module.selected() {
        let cells = survey.rubric.levels.iter().map(|level| {
            let cell = Cell { module, node, level };
            let star = if cell.all_sites().any(|site| site.ignored.is_some()) { "*" } else { "" };
            let share = cell.share().map(|share| styled(DIM, format!(" {share}")));
            mark(cell.verdict())
                + if cell.rests_on_crashes() { WEAK_MARK } else { "" }
                + star
                + &share.unwrap_or_default()
        });
        rows.push([plain(&node.name), node.syntax.complexity.to_string()].into_iter().chain(cells).collect());
    }
    let Share { proven, applicable } = Share::of(survey.cells_of(module));
    let legend = Verdict::ALL.map(|verdict| format!("{} {}", mark(verdict), styled(DIM, verdict))).join("  ");
    format!(
        "{}: {} of its lines run, {} of its cells are proven\n\n{}\n{legend}\n",
        styled(BOLD, plain(&module.path)),
        percent(module.covered_lines, module.num_statements),
        percent(proven, applicable),
        columns(&rows),
    )
}

fn summary(survey: &Survey) -> String {
    let row = |name: String, modules: &[&Module]| {
        let cells = || modules.iter().flat_map(|module| survey.cells_of(module));
        let (covered, all) = modules
            .iter()
            .fold((0, 0), |sum, module| (sum.0 + module.covered_lines, sum.1 + module.num_statements));
        let by_level = survey.rubric.levels.iter().map(|level| {
            match Share::of(cells().filter(|cell| cell.level.name == level.name)) {
                Share { applicable: 0, .. } => styled(DIM, "–"),
                Share { proven, applicable } if proven == applicable => {
                    styled(GREEN, format!("{proven}/{applicable}"))
                }
                Share { proven, applicable } => format!("{proven}/{applicable}"),
            }
        });
        let share = Share::of(cells());
        [name, percent(covered, all), percent(share.proven, share.applicable)]
            .into_iter()
            .chain(by_level)
            .collect()
    };
    let mut modules: Vec<_> = survey.modules.iter().collect();
    modules.sort_by_cached_key(|module| Share::of(survey.cells_of(module)).rank());
    let mut rows = vec![heading(survey, &["module", "lines", "proven"])];
    rows.extend(modules.iter().map(|module| row(plain(&module.path), &[module])));
    rows.push(row(styled(BOLD, "all"), &modules));
    columns(&rows)
}

/// What is wrong with each of the cell's own sites.
fn findings(cell: Cell<'_>) -> Vec<String> {
    let own = cell.findings(|site| cell.owns(site) && !site.is_untried());
    let mut findings = Vec::from_iter(own.into_iter().map(|finding| describe(cell, finding)));
    findings.dedup();
    unreadable(cell).map_or(findings, |finding| vec![finding])
}

fn unreadable(cell: Cell<'_>) -> Option<String> {
    let place = place(cell, cell.module.line(cell.node.syntax.header.start));
    (cell.node.syntax.unreadable && cell.level.signal == Signal::Mutation)
        .then(|| format!("{} {place}: sm cannot read this function\n", mark(Verdict::NoSignal)))
}

fn describe(cell: Cell<'_>, Finding { site, line, flaw, .. }: Finding<'_>) -> String {
    let what = match flaw {
        Flaw::Survivor(_, change) => format!("no test noticed\n{}{}", diff(&change), advice(&change)),
        Flaw::Shortfall(why) => format!("{}\n      {}\n", plain(&why), clip(cell.module.excerpt(site.span))),
    };
    format!("{} {}: {what}", mark(site.verdict()), place(cell, line))
}

fn cause(Cause { cell, finding, elsewhere }: Cause<'_>) -> String {
    describe(cell, finding)
        + &also_at(&Vec::from_iter(elsewhere.iter().map(|(path, line)| format!("{path}:{line}"))))
}

/// A line that names the other places of one finding, if there are any.
pub fn also_at(places: &[String]) -> String {
    if places.is_empty() { String::new() } else { format!("    Also at {}\n", some_of(places, PLACES_NAMED)) }
}

fn place(cell: Cell<'_>, line: usize) -> String {
    format!(
        "{} {}, {}",
        styled(BOLD, format!("{}:{line}", plain(&cell.module.path))),
        plain(&cell.node.name),
        cell.level.name
    )
}

fn ignored(cell: Cell<'_>) -> impl Iterator<Item = String> {
    cell.all_sites().filter(move |site| cell.owns(site)).filter_map(move |site| {
        let reason = plain(site.ignored.as_ref()?);
        Some(format!(
            "* {}: this {} is ignored: {reason}\n",
            place(cell, cell.module.line(site.span.start)),
            site.kind
        ))
    })
}

pub fn clip(line: &str) -> String {
    let mut letters = line.chars();
    plain(&letters.by_ref().take(LETTERS_OF_A_LINE).collect::<String>())
        + if letters.next().is_some() { "…" } else { "" }
}

/// A change as lines of `-` and `+`.
pub fn diff(change: &Change) -> String {
    let side = |text: &str, sign: char, style| {
        let mut lines: Vec<_> = text.lines().take(LINES_OF_A_CHANGE).map(clip).collect();
        lines.extend(text.lines().nth(LINES_OF_A_CHANGE).map(|_| "…".to_owned()));
        lines
            .iter()
            .map(|line| format!("    {}\n", styled(style, format!("{sign} {line}"))))
            .collect::<String>()
    };
    side(&change.before, '-', RED) + &side(&change.after, '+', GREEN)
}

/// What to do about a survivor, on a line of its own, if the rubric says.
pub fn advice(change: &Change) -> String {
    let others = match change.others {
        0 => String::new(),
        others => styled(DIM, format!(" ({others} more on this line)")),
    };
    if change.advice.is_empty() { String::new() } else { format!("    {}{others}\n", plain(&change.advice)) }
}

pub fn totals(survey: &Survey) -> String {
    let verdicts: Vec<_> = survey.cells().map(|cell| cell.verdict()).collect();
    let cells = |is_meant: fn(Verdict) -> bool| verdicts.iter().filter(|verdict| is_meant(**verdict)).count();
    let sites = || survey.modules.iter().flat_map(|module| &module.sites).filter(|site| !site.is_delay);
    let mutants =
        |fate| sites().flat_map(|site| &site.mutants).filter(|mutant| mutant.fate() == fate).count();
    let ignored = sites().filter(|site| site.ignored.is_some()).count();
    let rejected = match mutants(Fate::Rejected) {
        0 => String::new(),
        rejected => format!(", and the type checker rejects {rejected} more"),
    };
    format!(
        "{} proven, {}, {} no-signal{}. {} killed, {} survived{rejected}.\n",
        count(cells(|verdict| verdict == Verdict::Proven), "cell"),
        count(cells(Verdict::is_gap), "gap"),
        cells(|verdict| verdict == Verdict::NoSignal),
        if ignored > 0 { format!(", {} ignored", count(ignored, "site")) } else { String::new() },
        count(mutants(Fate::Killed), "mutant"),
        mutants(Fate::Survived),
    )
}
