//! Who ran each statement and each function that Istanbul has found.

use std::collections::BTreeSet;

use serde::Deserialize;
use sm_sdk::syntax::{named_children, span};
use sm_sdk::{Coverage, Error, Reach, Result, SourceFile, Span};

use super::marks::Fillers;
use crate::syntax::{is_test_block, misread, parse_tree};

/// Where they are in one module.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Map {
    statements: Vec<Option<(usize, usize)>>,
    functions: Vec<Function>,
    counted: BTreeSet<usize>,
    unreadable: Option<String>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    start: usize,
    body: (usize, usize),
}

struct Tally<'a> {
    map: &'a Map,
    statements: Vec<Reach>,
    functions: Vec<Reach>,
}

/// One for each module.
pub struct Tallies<'a>(Vec<Tally<'a>>);

impl<'a> Tallies<'a> {
    pub fn new(maps: &'a [Map]) -> Self {
        let empty = |length| vec![Reach::default(); length];
        let tally = |map: &'a Map| Tally {
            map,
            statements: empty(map.statements.len()),
            functions: empty(map.functions.len()),
        };
        Self(maps.iter().map(tally).collect())
    }

    fn reach_of(&mut self, mark: &str) -> Option<&mut Reach> {
        let (module, index) = mark.split_once(['s', 'f'])?;
        let tally = self.0.get_mut(module.parse::<usize>().ok()?)?;
        let reaches = if mark.contains('s') { &mut tally.statements } else { &mut tally.functions };
        reaches.get_mut(index.parse::<usize>().ok()?)
    }

    pub fn credit(&mut self, marks: &[String], credit: impl Fn(&mut Reach)) {
        for mark in marks {
            if let Some(reach) = self.reach_of(mark) {
                reach.ran = true;
                credit(reach);
            }
        }
    }

    /// That of the module with this `number`.
    pub fn coverage(
        &self,
        number: usize,
        module: &SourceFile,
        fillers: &Fillers,
        probes: &[Span],
    ) -> Result<Coverage> {
        let SourceFile { path, text, .. } = module;
        let tally = self.0.get(number).ok_or_else(|| Error::fault(format!("{path} was not measured")))?;
        let mut coverage = Coverage { unreadable: tally.map.unreadable.clone(), ..Default::default() };
        let (mut regions, mut functions) = (Vec::new(), Vec::new());
        for (&Function { ref name, start, body }, reach) in tally.map.functions.iter().zip(&tally.functions) {
            let (header, body) = (fillers.original(start, body.0), fillers.original(body.0, body.1));
            regions.extend([(header, reach.clone()), (body, reach.clone())]);
            functions.push(misread::Function { name: name.clone(), start: header.start, body });
        }
        let tree = parse_tree(path, text)?;
        let tests = named_children(tree.root_node()).into_iter().filter(|block| is_test_block(*block, text));
        let tests = Vec::from_iter(tests.map(span));
        for (place, reach) in tally.map.statements.iter().zip(&tally.statements) {
            let Some((start, end)) = *place else { continue };
            let span = fillers.original(start, end);
            let is_test = tests.iter().any(|block| block.contains(span));
            if tally.map.counted.contains(&start) && span.start < span.end && !is_test {
                coverage.num_statements += 1;
                coverage.covered_lines += u64::from(reach.ran);
                coverage.statements.push((span.start, Reach::union([reach])));
            }
            regions.push((
                if span.start == text.len() { (0..text.len() + 1).into() } else { span },
                reach.clone(),
            ));
        }
        Ok(Coverage {
            reach: probes.iter().map(|&probe| Reach::among(&regions, probe)).collect(),
            misread: misread::among(&functions, &tree, text),
            ..coverage
        })
    }
}
