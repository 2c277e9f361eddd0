//! Benchmarks on real projects. Each prints a Markdown table.

mod corpus;
mod javascript;
pub mod popular;
mod projects;
mod python;
mod repositories;
mod saves;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use sm_tests::Project;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    /// The first map of five modules, against one plain pytest run
    Modules,
    /// The first map of one module in each of ten projects, against their whole suites
    Corpus,
    /// The same maps under rubrics 2, 3 and 4
    Rubrics,
    /// The first map of all of marshmallow, where much runs at import
    Marshmallow,
    /// Mutants a second, against mutmut
    Mutmut,
    /// Verifying five proposals, against a first map
    Verify,
    /// All of boltons and of click: first, unchanged, and after an edit
    Repositories,
    /// Mapping after each of a day's edits, in marshmallow and in zod
    Saves,
    /// The processes and the memory of `sm watch`, after 5 saves and after 500
    Endurance,
    /// A generated project, and one ten times its size
    Scale,
    /// zod under vitest, against StrykerJS, which needs Node 22
    Vitest,
    /// The same under Jest
    Jest,
    /// express under Mocha, against StrykerJS
    Mocha,
}

static SM: LazyLock<PathBuf> = LazyLock::new(crate::release_binary);

pub fn run(part: Part) {
    LazyLock::force(&SM);
    match part {
        Part::Modules => python::modules(),
        Part::Corpus => corpus::run(),
        Part::Rubrics => corpus::rubrics(),
        Part::Marshmallow => corpus::all_of_marshmallow(),
        Part::Mutmut => python::against_mutmut(),
        Part::Verify => python::verify(),
        Part::Repositories => repositories::real(),
        Part::Saves => saves::edits(),
        Part::Endurance => saves::endurance(),
        Part::Scale => repositories::generated(),
        Part::Vitest => javascript::vitest(),
        Part::Jest => javascript::jest(),
        Part::Mocha => javascript::mocha(),
    }
    println!();
}

struct Timed {
    seconds: f64,
    /// The peak of the process itself, and of its largest descendant.
    megabytes: [u64; 2],
    stdout: String,
}

impl Timed {
    /// The numbers in a map's totals: cells proven, gaps, no-signal, mutants killed, and survivors.
    fn totals(&self) -> [f64; 5] {
        let totals = self.stdout.lines().rfind(|line| line.ends_with(" survived.")).unwrap();
        let numbers: Vec<f64> = totals.split(' ').filter_map(|word| word.parse().ok()).collect();
        numbers.try_into().unwrap()
    }

    fn mutants(&self) -> f64 {
        self.totals()[3..].iter().sum()
    }
}

fn peak_megabytes(process: &str) -> [u64; 2] {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own = status
        .split("VmHWM:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<u64>().ok())
        .unwrap_or(0);
    [own / 1024, children(process).iter().flat_map(|child| peak_megabytes(child)).max().unwrap_or(0)]
}

fn children(process: &str) -> Vec<String> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.map(|thread| std::fs::read_to_string(thread.path().join("children")).unwrap_or_default());
    Vec::from_iter(lists).join(" ").split_whitespace().map(String::from).collect()
}

/// Runs `command`, and then ends whatever it left in its process group.
fn time(command: &mut Command) -> Timed {
    use std::os::unix::process::CommandExt;
    let output = tempfile::NamedTempFile::new().unwrap();
    let started = Instant::now();
    let mut child =
        command.process_group(0).stdout(output.reopen().unwrap()).stderr(Stdio::inherit()).spawn().unwrap();
    let mut megabytes = [0, 0];
    for tick in 0.. {
        if let Some(status) = child.try_wait().unwrap() {
            assert!(
                status.success(),
                "{command:?} failed:\n{}",
                std::fs::read_to_string(output.path()).unwrap_or_default()
            );
            break;
        }
        if tick % 25 == 10 {
            let now = peak_megabytes(&child.id().to_string());
            megabytes = [0, 1].map(|index| megabytes[index].max(now[index]));
        }
        std::thread::sleep(Duration::from_millis(4));
    }
    let seconds = started.elapsed().as_secs_f64();
    let _ = Command::new("sh").args(["-c", &format!("kill -s KILL -- -{}", child.id())]).output();
    Timed {
        seconds,
        megabytes,
        stdout: String::from_utf8_lossy(&std::fs::read(output.path()).unwrap()).into_owned(),
    }
}

fn median(mut runs: Vec<Timed>) -> Timed {
    runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    runs.swap_remove(runs.len() / 2)
}

fn median_of_three(mut measure: impl FnMut() -> Timed) -> Timed {
    median(vec![measure(), measure(), measure()])
}

/// Another mutation tool, whose runaway mutants must not take the machine's memory.
fn limited(project: &Project, gigabytes: u64, program: PathBuf) -> Command {
    let mut command = project.command("sh");
    command.args(["-c", &format!("ulimit -v {} && exec \"$0\" \"$@\"", gigabytes << 20)]).arg(program);
    command
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64)
}

fn heading(titles: &str) {
    println!("| {titles} |\n|{}", "---|".repeat(titles.split('|').count()));
}
