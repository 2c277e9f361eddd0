// A module of each woven file. It must build in every edition, and in a crate that has no `std` of its own.
// The weaver puts the constants `FIRST` and `COUNT` beside it: the numbers of that file's points.
extern crate std;

use self::std::fs::{self, File, OpenOptions};
use self::std::io::Write;
use self::std::prelude::v1::*;
use self::std::sync::OnceLock;
use self::std::sync::atomic::{AtomicUsize, Ordering};

const NAME: &str = "SM_SWITCHES=";
const ZERO: AtomicUsize = AtomicUsize::new(0);
static HITS: [AtomicUsize; COUNT] = [ZERO; COUNT];
/// One more than the arm of each point, once that is known.
static ARMS: [AtomicUsize; COUNT] = [ZERO; COUNT];
static ORDER: OnceLock<(String, Option<File>)> = OnceLock::new();

/// Notes that `point` has been reached, and gives the arm to take there. The real code's is 0. Tests are built without
/// optimisation, so each call here counts.
pub fn pick(point: usize) -> usize {
    match ARMS[point].load(Ordering::Relaxed) {
        0 => look_up(point),
        known => known - 1,
    }
}

/// Notes a mark that a loop comes to on each turn, and each doubling of those turns.
pub fn turn(point: usize) {
    let hits = HITS[point].fetch_add(1, Ordering::Relaxed) + 1;
    if hits == 1 || hits >= 1024 && hits & (hits - 1) == 0 {
        note(point, hits);
    }
}

fn note(point: usize, hits: usize) {
    if let Some(mut file) = ORDER.get_or_init(read_order).1.as_ref() {
        let _ = file.write_all(((FIRST + point).to_string() + ":" + &hits.to_string() + "\n").as_bytes());
    }
}

fn look_up(point: usize) -> usize {
    note(point, 1);
    let (lines, number) = (ORDER.get_or_init(read_order).0.lines(), (FIRST + point).to_string() + ":");
    let chosen = lines.filter_map(|line| line.strip_prefix(&number[..])).next();
    let arm = chosen.and_then(|arm| arm.parse().ok()).unwrap_or(0);
    ARMS[point].store(arm + 1, Ordering::Relaxed);
    arm
}

/// The first line of the variable is the file for notes. Each other is `point:arm`.
fn read_order() -> (String, Option<File>) {
    let text = std::env::var(&NAME[..NAME.len() - 1]).ok().or_else(of_group_leader).unwrap_or_default();
    let file = text.lines().next().and_then(|path| OpenOptions::new().append(true).open(path).ok());
    (text, file)
}

/// A test may start a program with no variables. The test's own process leads their group.
fn of_group_leader() -> Option<String> {
    let state = fs::read_to_string("/proc/self/stat").ok()?;
    let group = state.rsplit(") ").next()?.split(' ').nth(2)?;
    let variables = fs::read("/proc/".to_string() + group + "/environ").ok()?;
    let variables = String::from_utf8_lossy(&variables).into_owned();
    let found = variables.split('\0').filter_map(|pair| pair.strip_prefix(NAME)).next();
    found.map(String::from)
}
