//! Withdraws what the compiler's errors point at.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Way, Weave, Woven};

/// One error of the compiler's.
pub struct Complaint {
    /// The index of a module and bytes of its woven text, the most telling first.
    pub places: Vec<(usize, Range<usize>)>,
    pub message: String,
    /// Whether the arms of a switch differ only because each closure has a type of its own.
    pub is_of_closures: bool,
}

/// Says whether anything was withdrawn. A mutant that is blamed does not build. For any other error in a function, its
/// switches go, the nearest first, and at last its marks.
pub fn withdraw(weaves: &mut [Weave], wovens: &[Woven], complaints: &[Complaint]) -> bool {
    let around = |list: &[(Range<usize>, usize)], bytes: &Range<usize>| {
        list.iter().find(|(own, _)| own.start <= bytes.start && bytes.end <= own.end).map(|(_, index)| *index)
    };
    let (mut changed, mut strays) = (BTreeSet::new(), Vec::new());
    for Complaint { places, message, is_of_closures } in complaints {
        let function = places
            .iter()
            .find_map(|(module, bytes)| Some((*module, around(&wovens[*module].functions, bytes)?, bytes)));
        match places
            .iter()
            .find_map(|(module, bytes)| Some((*module, around(&wovens[*module].mutants, bytes)?)))
        {
            Some((module, mutant)) => {
                weaves[module].mutants[mutant].1 =
                    if *is_of_closures { Way::Alone } else { Way::NotBuilt(message.clone()) };
                changed.extend(function.map(|(module, function, _)| (module, function)));
            }
            None => strays.extend(function),
        }
    }
    // Those may follow from a mutant that has just gone.
    strays.retain(|(module, function, _)| !changed.contains(&(*module, *function)));
    for (module, function, bytes) in strays {
        let (weave, switches) = (&mut weaves[module], &wovens[module].switches);
        let inside = switches.iter().filter(|(own, _)| bytes.start <= own.start && own.end <= bytes.end);
        let nearest = around(switches, bytes).into_iter().chain(inside.map(|(_, point)| *point));
        let spans = Vec::from_iter(nearest.map(|point| weave.points[point].span));
        let is_first = !changed.contains(&(module, function));
        let has_sent = weave.send_alone(|point| spans.contains(&point.span))
            || is_first && weave.send_alone(|point| point.function == function);
        if has_sent || is_first && !weave.functions[function].is_opaque {
            weave.functions[function].is_opaque |= !has_sent;
            changed.insert((module, function));
        }
    }
    !changed.is_empty()
}
