//! Chooses tests for a mutant that runs only as its module loads, as a route's decorator does.
//!
//! Coverage names no test for it, and a run of the whole suite is dear. So it is loaded for the tests of the function
//! or the class that it belongs to.

use std::collections::BTreeSet;

use sm_model::Module;
use sm_sdk::Reach;

use crate::{Batch, Reaches, Schedule};

/// Neither the loading nor the tests that are chosen take more than this share of the suite.
const MOST_SHARE: f64 = 0.25;

/// The first tests that run some function within `node`. There are none if `site` has all of them, or the suite is short.
pub fn likely_killers(
    (module, node): (&Module, usize),
    site: &Reach,
    reaches: Reaches<'_>,
    (schedule, startup_seconds): (&Schedule<'_>, f64),
) -> Vec<usize> {
    let most = || MOST_SHARE * schedule.seconds(&Batch::ALL);
    let Some(most) = site.at_load.then(most).filter(|&most| startup_seconds <= most) else {
        return Vec::new();
    };
    let is_within = |other: &usize| module.nodes[node].syntax.span.contains(module.nodes[*other].syntax.span);
    let bodies = (0..module.nodes.len()).filter(is_within).map(|other| &reaches.bodies[other]);
    let tests = BTreeSet::from_iter(bodies.flat_map(|body| body.tests.iter().chain(&body.users).copied()));
    if tests.iter().all(|test| site.tests.contains(test) || site.users.contains(test)) {
        return Vec::new();
    }
    let mut spent = 0.0;
    let has_room = |&test: &usize| {
        let before = spent;
        spent += schedule.seconds_of(test..test + 1);
        before <= most
    };
    tests.into_iter().take_while(has_room).collect()
}
