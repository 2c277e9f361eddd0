//! For random suites, the engine's outcome equals that of running every test in order.
//!
//! A simulated test calls some functions, and reads and writes some state, of which the baseline shows nothing. A mutant
//! spoils the value of each test that calls its function, and so does spoiled state that the test reads. A test that checks
//! its value then fails, or hangs. One that does not passes the spoiled value on, through any number of tests.
//!
//! A test may need what earlier ones have written, or be mended by what one has left, unless that has met a mutant. The first function may also run at
//! load, and its mutant then spoils the first piece of state.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, Run, Start};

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
    is_exclusive: bool,
    mends: bool,
    /// Whether it passes, however spoiled, after a test that `mends`.
    is_mended: bool,
    held: Held,
    seconds: f64,
}

fn test() -> impl Strategy<Value = Simulated> {
    let some_of = |count: usize| subsequence(Vec::from_iter(0..count), 0..=2);
    let when_spoiled = prop_oneof![6 => Just(End::Passed), 2 => Just(End::Failed), 1 => Just(End::OutOfTime)];
    let (uses, flags) = (
        (some_of(FUNCTIONS), some_of(STATES), some_of(STATES)),
        [0.3, 0.2, 0.15, 0.4].map(prop::bool::weighted),
    );
    let held = prop_oneof![4 => Just(Held::Nothing), 1 => Just(Held::Private), 1 => Just(Held::Shared)];
    (uses, when_spoiled, flags, held, select(&[0.001, 0.01, 0.5][..])).prop_map(
        |(
            (calls, reads, writes),
            when_spoiled,
            [needs_its_state, is_exclusive, mends, is_mended],
            held,
            seconds,
        )| {
            Simulated {
                calls,
                reads,
                writes,
                when_spoiled,
                needs_its_state,
                is_exclusive,
                mends,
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
    is_mended: bool,
    is_loaded_spoiled: bool,
}

impl World {
    fn run(&mut self, suite: &[Simulated], index: usize, mutated: &[usize]) -> End {
        let test = &suite[index];
        let is_written_before =
            |piece: &usize| suite[..index].iter().any(|earlier| earlier.writes.contains(piece));
        let lacks_state =
            test.reads.iter().any(|piece| is_written_before(piece) && self.state[*piece].is_none());
        let is_spoiled = mutated.iter().any(|function| test.calls.contains(function))
            || self.is_loaded_spoiled && test.reads.contains(&0)
            || test.reads.iter().any(|&piece| self.state[piece] == Some(true));
        let end = match () {
            () if test.needs_its_state && lacks_state => End::Failed,
            () if is_spoiled && !(test.is_mended && self.is_mended) => test.when_spoiled,
            () => End::Passed,
        };
        test.writes.iter().for_each(|&piece| self.state[piece] = Some(is_spoiled));
        self.is_mended |= test.mends && !mutated.iter().any(|function| test.calls.contains(function));
        end
    }
}

fn scene_of(suite: &[Simulated], runs_at_load: bool) -> Scene {
    let mut scene = Scene::new(TEXT, &Vec::from_iter(suite.iter().map(|test| &test.calls[..])));
    for (test, simulated) in scene.baseline.tests.iter_mut().zip(suite) {
        (test.exclusive, test.held, test.seconds) =
            (simulated.is_exclusive, simulated.held, simulated.seconds);
        test.leaves_thread = simulated.held == Held::Private;
    }
    if runs_at_load { scene.at_load(0) } else { scene }
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_outcome_equals_that_of_running_everything(
        suite in vec(test(), 1..14), runners in 1..3usize, has_leader: bool, carries: bool, runs_at_load: bool, always_selects: bool,
        is_decorator: bool,
    ) {
        let mut scene = Scene { always_selects, ..scene_of(&suite, runs_at_load) };
        if runs_at_load && is_decorator {
            scene = scene.decorated(0);
        }
        (scene.baseline.offers_leader, scene.baseline.leader_carries) = (has_leader, has_leader && carries);
        let (suite, scene, mut leader) = (&suite, &scene, None::<(World, usize)>);
        let runner = move |run: &Run| {
            let (mutated, tests) = (scene.mutated(run), scene.tests_of(run));
            let new = World { is_loaded_spoiled: runs_at_load && mutated.contains(&0) && run.start != Start::Warm, ..World::default() };
            let (mut world, position) = match run.lead {
                Lead::None => (leader.is_none().then_some(new).expect("a leader is in the way"), 0),
                Lead::Advance => leader.unwrap_or((new, 0)),
                Lead::Dismiss => leader.take().unwrap_or_default(),
                _ => leader.expect("there is a leader to copy"),
            };
            assert!(run.lead != Lead::Fork || suite[position - 1].held == Held::Nothing);
            let report = scene.report(run, |test| world.run(suite, test, &mutated));
            if run.lead == Lead::Advance {
                assert!(tests.first().is_none_or(|&first| first == position));
                leader = Some((world, position + tests.len()));
            }
            if run.lead == Lead::Stay {
                leader = Some((world, position));
            }
            report
        };
        // The second command begins from the first one's killers, in another environment.
        let first = Memory::default().next("one", TEXT);
        let outcomes = scene.outcomes(&mut vec![runner; runners], &first);
        let again = scene.outcomes(&mut vec![runner; runners], &first.next("other", TEXT));
        for (function, outcome) in outcomes.iter().enumerate().chain(again.iter().enumerate()) {
            let is_at_load = runs_at_load && function == 0;
            let mut world = World { is_loaded_spoiled: is_at_load, ..World::default() };
            let is_killed = (0..suite.len()).any(|test| world.run(suite, test, &[function]) != End::Passed);
            match outcome {
                Some(Outcome::Killed { .. }) => prop_assert!(is_killed, "{function}"),
                Some(Outcome::Survived) => prop_assert!(!is_killed, "{function}"),
                _ => prop_assert!(outcome.is_none() && !is_at_load && suite.iter().all(|test| !test.calls.contains(&function))),
            }
        }
    }
}
