//! For random suites, the engine's outcome equals that of running every test in order.
//!
//! A simulated test calls some functions, and reads and writes some shared state. A mutant spoils the value of each
//! test that calls its function, and so does spoiled state that the test reads. A test that checks its value then
//! fails, or hangs. One that does not check passes the spoiled value on to the state that it writes.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed};
use sm_model::Outcome;
use sm_sdk::{End, Run, RunReport};

use super::{Memory, Scene};

const TEXT: &str = "def f\n  a + b\ndef g\n  a + b\ndef h\n  a + b\ndef i\n  a + b\n";
const FUNCTIONS: usize = 4;
const STATES: usize = 3;

#[derive(Clone, Debug)]
struct Simulated {
    calls: Vec<usize>,
    reads: Vec<usize>,
    writes: Vec<usize>,
    /// How it ends when its value is spoiled. `Passed` is for a test that checks nothing.
    when_spoiled: End,
    /// It fails, mutant or none, if the state that it reads has not been written as the whole suite writes it.
    needs_its_state: bool,
    /// How it ends by chance, the first time that it runs. A test that fails so is one that reads a clock.
    first_time: End,
    is_exclusive: bool,
    seconds: f64,
}

fn test() -> impl Strategy<Value = Simulated> {
    let some_of = |count: usize| subsequence(Vec::from_iter(0..count), 0..=2);
    let when_spoiled = prop_oneof![6 => Just(End::Passed), 2 => Just(End::Failed), 1 => Just(End::OutOfTime)];
    let first_time = prop_oneof![6 => Just(End::Passed), 1 => Just(End::Failed), 1 => Just(End::OutOfTime)];
    let uses = (some_of(FUNCTIONS), some_of(STATES), some_of(STATES));
    let flags = (prop::bool::weighted(0.3), prop::bool::weighted(0.2));
    (uses, when_spoiled, first_time, flags, prop::sample::select(&[0.001, 0.01, 0.5][..])).prop_map(
        |((calls, reads, writes), when_spoiled, first_time, (needs_its_state, is_exclusive), seconds)| {
            Simulated {
                calls,
                reads,
                writes,
                when_spoiled,
                needs_its_state,
                first_time,
                is_exclusive,
                seconds,
            }
        },
    )
}

/// Runs `chosen` in order, with a mutant of the function `mutated`. Gives the first test that does not pass.
fn simulate(
    suite: &[Simulated],
    chosen: &[usize],
    mutated: Option<usize>,
    chance: impl Fn(usize) -> End,
) -> Option<(usize, End)> {
    // For each piece of state, whether it is spoiled, once it has been written.
    let mut state = [None; STATES];
    for &index in chosen {
        let test = &suite[index];
        let is_written_before =
            |piece: &usize| suite[..index].iter().any(|earlier| earlier.writes.contains(piece));
        let lacks_state = test.reads.iter().any(|piece| is_written_before(piece) && state[*piece].is_none());
        let is_spoiled = mutated.is_some_and(|function| test.calls.contains(&function))
            || test.reads.iter().any(|&piece| state[piece] == Some(true));
        let end = match chance(index) {
            End::Passed if test.needs_its_state && lacks_state => End::Failed,
            End::Passed if is_spoiled => test.when_spoiled,
            end => end,
        };
        if end != End::Passed {
            return Some((index, end));
        }
        test.writes.iter().for_each(|&piece| state[piece] = Some(is_spoiled));
    }
    None
}

fn scene_of(suite: &[Simulated]) -> Scene {
    let mut scene = Scene::new(TEXT, &Vec::from_iter(suite.iter().map(|test| &test.calls[..])));
    for (test, simulated) in scene.baseline.tests.iter_mut().zip(suite) {
        (test.reads, test.writes) = (simulated.reads.clone(), simulated.writes.clone());
        (test.exclusive, test.seconds) = (simulated.is_exclusive, simulated.seconds);
        test.detected = Vec::from_iter((simulated.first_time == End::Failed).then(|| "timing-test".into()));
    }
    scene
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_outcome_equals_that_of_running_everything(suite in vec(test(), 1..14), runners in 1..3usize) {
        let scene = scene_of(&suite);
        let times_run: Vec<_> = suite.iter().map(|_| AtomicUsize::new(0)).collect();
        let chance = |test: usize| match times_run[test].fetch_add(1, Ordering::Relaxed) {
            0 => suite[test].first_time,
            _ => End::Passed,
        };
        let runner = |run: &Run| {
            let chosen = scene.tests_of(run);
            let failure = simulate(&suite, &chosen, scene.mutated(run), chance);
            RunReport {
                end: failure.map_or(End::Passed, |(_, end)| end),
                test: failure.map(|(test, _)| format!("t{test}")),
                ran: chosen.len(),
                loaded: true,
                start: run.start,
                ..Default::default()
            }
        };
        let everything = Vec::from_iter(0..suite.len());
        for (function, outcome) in scene.outcomes(&mut vec![runner; runners], &Memory::default()).iter().enumerate() {
            let ran = suite.iter().any(|test| test.calls.contains(&function));
            let expected = ran.then(|| simulate(&suite, &everything, Some(function), |_| End::Passed).is_some());
            let is_killed = outcome.as_ref().map(|outcome| matches!(outcome, Outcome::Killed { .. }));
            prop_assert!(!matches!(outcome, Some(Outcome::Unknown { .. })), "{outcome:?}");
            prop_assert_eq!(is_killed, expected, "the mutant of function {}: {:?}", function, outcome);
        }
    }
}
