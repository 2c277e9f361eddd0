//! For random suites, the engine's outcome equals that of running every test in order.
//!
//! A simulated test calls some functions, and reads and writes some shared state. A mutant spoils the value of each
//! test that calls its function, and so does spoiled state that the test reads. A test that checks its value then
//! fails, or hangs. One that does not check passes the spoiled value on to the state that it writes.
//!
//! A test may also leave something that the baseline does not show, such as a library's setting, and that mends a
//! later test's value. So only a run with all the tests before it can show that a test fails.
//!
//! The first function may also run at load. Its mutant then spoils the first piece of state, if it is there by then.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed};
use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, Run, RunReport, Start};

use super::{Memory, Scene};
use crate::schedule::FEW_READERS;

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
    leaves_unseen: bool,
    /// Whether it passes, however spoiled, once a test has left the unseen thing.
    is_mended: bool,
    held: Held,
    seconds: f64,
}

fn test() -> impl Strategy<Value = Simulated> {
    let some_of = |count: usize| subsequence(Vec::from_iter(0..count), 0..=2);
    let when_spoiled = prop_oneof![6 => Just(End::Passed), 2 => Just(End::Failed), 1 => Just(End::OutOfTime)];
    let first_time = prop_oneof![6 => Just(End::Passed), 1 => Just(End::Failed), 1 => Just(End::OutOfTime)];
    let uses = (some_of(FUNCTIONS), some_of(STATES), some_of(STATES));
    let flags = [0.3, 0.2, 0.15, 0.4].map(prop::bool::weighted);
    let held = prop_oneof![4 => Just(Held::Nothing), 1 => Just(Held::Private), 1 => Just(Held::Shared)];
    (uses, when_spoiled, first_time, flags, held, prop::sample::select(&[0.001, 0.01, 0.5][..])).prop_map(
        |((calls, reads, writes), when_spoiled, first_time, flags, held, seconds)| {
            let [needs_its_state, is_exclusive, leaves_unseen, is_mended] = flags;
            Simulated {
                calls,
                reads,
                writes,
                when_spoiled,
                needs_its_state,
                first_time,
                is_exclusive,
                leaves_unseen,
                is_mended,
                held,
                seconds,
            }
        },
    )
}

/// What a process holds.
#[derive(Clone, Copy, Default)]
struct World {
    /// For each piece of state, whether it is spoiled, once it has been written.
    state: [Option<bool>; STATES],
    has_unseen: bool,
    is_loaded_spoiled: bool,
}

/// Runs the test `index`, with a mutant of the function `mutated`. It ends as `by_chance`, unless that is a pass.
fn simulate(
    suite: &[Simulated],
    world: &mut World,
    index: usize,
    mutated: Option<usize>,
    by_chance: End,
) -> End {
    let (test, World { state, has_unseen, is_loaded_spoiled }) = (&suite[index], world);
    let is_written_before =
        |piece: &usize| suite[..index].iter().any(|earlier| earlier.writes.contains(piece));
    let lacks_state = test.reads.iter().any(|piece| is_written_before(piece) && state[*piece].is_none());
    let is_spoiled = mutated.is_some_and(|function| test.calls.contains(&function))
        || *is_loaded_spoiled && test.reads.contains(&0)
        || test.reads.iter().any(|&piece| state[piece] == Some(true));
    let end = match by_chance {
        End::Passed if test.needs_its_state && lacks_state => End::Failed,
        End::Passed if is_spoiled && !(test.is_mended && *has_unseen) => test.when_spoiled,
        end => end,
    };
    test.writes.iter().for_each(|&piece| state[piece] = Some(is_spoiled));
    *has_unseen |= test.leaves_unseen;
    end
}

fn scene_of(suite: &[Simulated]) -> Scene {
    let mut scene = Scene::new(TEXT, &Vec::from_iter(suite.iter().map(|test| &test.calls[..])));
    for (test, simulated) in scene.baseline.tests.iter_mut().zip(suite) {
        (test.reads, test.writes) = (simulated.reads.clone(), simulated.writes.clone());
        (test.exclusive, test.held, test.seconds) =
            (simulated.is_exclusive, simulated.held, simulated.seconds);
        test.detected = Vec::from_iter((simulated.first_time == End::Failed).then(|| "timing-test".into()));
    }
    scene
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_outcome_equals_that_of_running_everything(mut suite in vec(test(), 1..14), runners in 1..3usize, has_leader: bool, runs_at_load: bool, is_busy: bool) {
        let reader = Simulated { calls: vec![], writes: vec![], reads: vec![1], when_spoiled: End::Passed, first_time: End::Passed, seconds: 0.1, ..suite[0].clone() };
        suite.extend(vec![reader; if is_busy { FEW_READERS + 1 } else { 0 }]);
        for flaky in suite.iter_mut().filter(|test| test.first_time == End::Failed) {
            // Its own checks may come to count for nothing. With no leader, it may not even run.
            flaky.when_spoiled = End::Passed;
            flaky.writes.retain(|_| has_leader);
            flaky.leaves_unseen &= has_leader;
        }
        let mut scene = scene_of(&suite);
        scene.baseline.offers_leader = has_leader;
        let probes = crate::probes(&scene.module);
        for (reach, probe) in scene.baseline.coverage.get_mut("m").unwrap().reach.iter_mut().zip(probes) {
            reach.at_load = runs_at_load && scene.module.nodes[0].syntax.span.contains(probe);
            reach.ran |= reach.at_load;
        }
        let (suite, scene) = (&suite, &scene);
        let times_run: Vec<_> = suite.iter().map(|_| AtomicUsize::new(0)).collect();
        let chance = |test: usize| match times_run[test].fetch_add(1, Ordering::Relaxed) {
            0 => suite[test].first_time,
            _ => End::Passed,
        };
        let (mut leader, mut position) = (World::default(), 0);
        let runner = move |run: &Run| {
            let chosen = scene.tests_of(run);
            let is_loaded_spoiled = runs_at_load && scene.mutated(run) == Some(0) && run.start != Start::Warm;
            let mut world = World { is_loaded_spoiled, ..leader };
            match run.lead {
                Lead::None => assert_eq!(position, 0),
                Lead::Advance | Lead::Borrow => assert_eq!(chosen[0], position),
                Lead::Fork => assert!(chosen[0] >= position && suite[position - 1].held == Held::Nothing),
                _ => (leader, position) = (World::default(), 0),
            }
            let is_tolerated = |test: usize| has_leader && run.tolerate.contains(&format!("t{test}"));
            let mut digests = BTreeMap::<_, String>::new();
            let failure = chosen.iter().find_map(|&test| {
                let end = simulate(suite, &mut world, test, scene.mutated(run), chance(test));
                for &piece in suite[test].writes.iter().filter(|piece| run.state_to_digest.contains(piece)) {
                    *digests.entry(piece).or_default() += &format!("{:?}", world.state[piece]);
                }
                (end != End::Passed && !(end == End::Failed && is_tolerated(test))).then_some((test, end))
            });
            if run.lead == Lead::Advance {
                (leader, position) = (world, failure.map_or(position + chosen.len(), |(test, _)| test + 1));
            }
            RunReport {
                end: failure.map_or(End::Passed, |(_, end)| end),
                test: failure.map(|(test, _)| format!("t{test}")),
                ran: chosen.len(),
                loaded: true,
                start: run.start,
                state_digests: has_leader.then(|| digests.into_iter().collect()),
                ..Default::default()
            }
        };
        let outcomes = scene.outcomes(&mut vec![runner; runners], &Memory::default());
        for (function, outcome) in outcomes.iter().enumerate() {
            let is_loaded_spoiled = runs_at_load && function == 0;
            let mut world = World { is_loaded_spoiled, ..World::default() };
            let fails = |test| simulate(suite, &mut world, test, Some(function), End::Passed) != End::Passed;
            let ran = is_loaded_spoiled || suite.iter().any(|test| test.calls.contains(&function));
            let expected = ran.then(|| (0..suite.len()).any(fails));
            let is_killed = outcome.as_ref().map(|outcome| matches!(outcome, Outcome::Killed { .. }));
            prop_assert!(!matches!(outcome, Some(Outcome::Unknown { .. })), "{outcome:?}");
            prop_assert_eq!(is_killed, expected, "the mutant of function {}: {:?}", function, outcome);
        }
    }
}
