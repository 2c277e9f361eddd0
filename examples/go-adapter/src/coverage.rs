//! Go's coverage profiles, and which tests read a clock.

use std::collections::BTreeMap;
use std::path::Path;

use sm_sdk::syntax::named_children;
use sm_sdk::{Coverage, Lines, Reach, Span};

/// For each file, by import path and name, each block with its statements and who ran it.
#[derive(Default)]
pub struct Blocks(BTreeMap<String, BTreeMap<[usize; 4], (u64, Reach)>>);

impl Blocks {
    /// Adds a profile, whose lines are `file:line.column,line.column statements count`.
    pub fn add(&mut self, profile: &Path, credit: impl Fn(&mut Reach)) {
        for line in std::fs::read_to_string(profile).unwrap_or_default().lines() {
            let Some((file, rest)) = line.rsplit_once(':') else { continue };
            let numbers: Vec<usize> =
                rest.split(['.', ',', ' ']).filter_map(|number| number.parse().ok()).collect();
            if let [line, column, end_line, end_column, statements, count] = numbers[..] {
                let blocks = self.0.entry(file.to_owned()).or_default();
                let (_, reach) = blocks
                    .entry([line, column, end_line, end_column])
                    .or_insert((statements as u64, Reach::default()));
                if count > 0 {
                    credit(reach);
                }
            }
        }
    }

    pub fn coverage(&self, file: &str, text: &str, probes: &[Span]) -> Coverage {
        let (lines, mut coverage, mut regions) = (Lines::new(text), Coverage::default(), Vec::new());
        let offset = |line, column: usize| lines.start(line).unwrap_or(text.len()) + column.saturating_sub(1);
        for (&[line, column, end_line, end_column], (statements, reach)) in
            self.0.get(file).into_iter().flatten()
        {
            coverage.num_statements += statements;
            coverage.covered_lines += if reach.ran { *statements } else { 0 };
            regions.push(((offset(line, column)..offset(end_line, end_column)).into(), reach.clone()));
        }
        Coverage { reach: probes.iter().map(|&probe| Reach::among(&regions, probe)).collect(), ..coverage }
    }
}

/// For each function in a package's test files, its file's name and whether it measures elapsed time.
pub fn test_functions(folder: &Path) -> BTreeMap<String, (String, bool)> {
    let mut found = BTreeMap::new();
    for file in sm_sdk::process::entries(folder).filter(|file| file.to_string_lossy().ends_with("_test.go")) {
        let (name, text) = (
            file.file_name().unwrap_or_default().to_string_lossy(),
            std::fs::read_to_string(&file).unwrap_or_default(),
        );
        let Ok(tree) = crate::parse_tree(&name, &text) else { continue };
        for function in
            named_children(tree.root_node()).into_iter().filter(|top| top.kind() == "function_declaration")
        {
            let is_timed = ["time.Since(", "testing.Benchmark("]
                .iter()
                .any(|probe| text[function.byte_range()].contains(probe));
            found.extend(
                function
                    .child_by_field_name("name")
                    .map(|own| (text[own.byte_range()].to_owned(), (name.to_string(), is_timed))),
            );
        }
    }
    found
}
