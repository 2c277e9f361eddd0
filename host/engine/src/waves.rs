//! The order of the work when time may run out: changed code first, and then complex code.
//!
//! Within one wave, mutants are tried in the suite's order, which is quickest. Each wave costs the leaders another
//! pass through the suite, so the waves grow.

use std::cmp::Reverse;

use sm_model::{Focus, Module};

use crate::mutation::Mutation;

const FIRST_WAVE: usize = 24;
const GROWTH: usize = 2;

/// Cuts `indexes`, which are of `mutations`, into waves. `changed` selects the nodes that have changed.
pub fn cut(
    mut indexes: Vec<usize>,
    modules: &[Module],
    mutations: &[Mutation<'_>],
    changed: &Focus,
) -> Vec<Vec<usize>> {
    let touched = Vec::from_iter(modules.iter().map(|module| changed.touched_nodes(module)));
    let is_changed = |index: usize| touched[mutations[index].module][mutations[index].node];
    indexes.sort_by_key(|&index| {
        let Mutation { module, node, .. } = mutations[index];
        (!is_changed(index), Reverse(modules[module].nodes[node].syntax.complexity), module, node)
    });
    let (mut waves, mut rest, mut size) = (Vec::new(), &indexes[..], FIRST_WAVE);
    while let Some(&first) = rest.first() {
        let length =
            rest.iter().take(size).take_while(|&&index| is_changed(index) == is_changed(first)).count();
        waves.push(rest[..length].to_vec());
        (rest, size) = (&rest[length..], if length == size { size * GROWTH } else { size });
    }
    waves
}
