//! A workspace of pnpm, npm or yarn, and which of its packages run tests of their own.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use sm_sdk::process::entries;
use sm_sdk::{Error, Result};
use yaml_rust2::YamlLoader;

use super::package::{Package, Runner};
use crate::layout::OTHER_TOP_FOLDERS;

const PNPM: &str = "pnpm-workspace.yaml";
/// How deep the packages of a workspace may lie.
const MAX_DEPTH: usize = 4;

/// The folders in `folder` that may be packages or hold some.
fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_plain = |entry: &PathBuf| !entry.ends_with("node_modules") && !entry.ends_with(".git");
    entries(folder).filter(|entry| entry.is_dir() && !entry.is_symlink()).filter(is_plain)
}

fn patterns(top: &Package) -> Result<Vec<String>> {
    let file = top.folder.join(PNPM);
    let Ok(text) = std::fs::read_to_string(&file) else {
        let field = &top.manifest["workspaces"];
        let list = field.as_array().or(field["packages"].as_array()).into_iter().flatten();
        return Ok(list.filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect());
    };
    let documents = YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::input(format!("{}: {error}", file.display())).hint("mend its YAML"))?;
    let list = documents.iter().filter_map(|document| document["packages"].as_vec()).flatten();
    Ok(list.filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect())
}

fn members(top: &Package) -> Result<Vec<Package>> {
    let patterns = patterns(top)?;
    let set = |is_negated: bool| {
        let own = patterns.iter().filter(|pattern| pattern.starts_with('!') == is_negated);
        let plain =
            own.map(|pattern| pattern.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/'));
        let globs = plain.map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        globs.collect::<std::result::Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(|error| {
            Error::input(format!("the workspace in {}: {error}", top.folder.display()))
                .hint("mend that pattern")
        })
    };
    let (wanted, unwanted) = (set(false)?, set(true)?);
    let depth = if wanted.is_empty() { 0 } else { MAX_DEPTH };
    let (mut level, mut found) = (vec![top.folder.clone()], Vec::new());
    for _ in 0..depth {
        level = level.iter().flat_map(|folder| folders_in(folder)).collect();
        found.extend(level.iter().filter(|folder| folder.join("package.json").is_file()).cloned());
    }
    let is_member = |path: &Path| wanted.is_match(path) && !unwanted.is_match(path);
    found.retain(|folder| folder.strip_prefix(&top.folder).is_ok_and(is_member));
    found.sort();
    Ok(found.iter().map(|folder| Package::at(folder)).collect())
}

/// Whether the usual way to test the workspace is one run at its top.
fn runs_all(top: &Package, members: &[Package]) -> bool {
    let is_started_by =
        |package: &Package| Runner::ALL.into_iter().any(|runner| package.has_script_for(runner));
    let lists_projects = |file: PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().contains(".workspace."))
            || std::fs::read_to_string(file)
                .is_ok_and(|text| text.contains("projects") || text.contains("workspace:"))
    };
    let mut files = Runner::ALL.into_iter().flat_map(|runner| top.configuration(runner));
    Runner::ALL.into_iter().any(|runner| top.invocation(runner).is_some())
        || !members.iter().any(is_started_by)
            && (is_started_by(top)
                || files.any(lists_projects)
                || members.iter().all(|member| member.runner().is_none()))
}

/// The packages at `root` that each start a runner, and whether the tests of each can reach `modules`.
/// Outside a workspace that is the project alone.
pub fn testers(root: &Path, modules: &[PathBuf]) -> Result<Vec<(Package, bool)>> {
    let top = Package::at(root);
    let members = members(&top)?;
    if runs_all(&top, &members) {
        return Ok(vec![(top, true)]);
    }
    let holds = |member: &Package| modules.iter().any(|module| module.starts_with(&member.folder));
    // Any package may import what lies in none.
    let is_loose = |module: &PathBuf| !members.iter().any(|member| module.starts_with(&member.folder));
    let reaches_all = modules.is_empty() || modules.iter().any(is_loose);
    let mut reaches = Vec::from_iter(members.iter().map(holds));
    let is_example =
        |member: &Package| OTHER_TOP_FOLDERS.iter().any(|name| member.folder.starts_with(root.join(name)));
    while let Some(next) = (0..members.len()).find(|&index| {
        let mut reached = members.iter().zip(&reaches).filter(|(_, reaches)| **reaches);
        let is_needed = |(other, _): (&Package, _)| {
            other.manifest["name"].as_str().is_some_and(|name| members[index].depends_on(name))
        };
        !reaches[index] && !is_example(&members[index]) && (reaches_all || reached.any(is_needed))
    }) {
        reaches[next] = true;
    }
    let has_tests_too = Runner::ALL.into_iter().any(|runner| !top.configuration(runner).is_empty());
    let testers = members.into_iter().zip(reaches).filter(|(member, _)| member.runner().is_some());
    Ok(has_tests_too.then_some((top, true)).into_iter().chain(testers).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn testers_of(top: &str, module: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let tested = |name: &str, needs: &str| {
            format!(
                r#"{{ "name": "{name}", "scripts": {{ "test": "jest" }}, "dependencies": {{ "{needs}": "*" }} }}"#
            )
        };
        let files = [
            ("package.json", top),
            ("packages/core/package.json", r#"{ "name": "core" }"#),
            ("packages/middle/package.json", &tested("middle", "core")),
            ("packages/app/package.json", &tested("app", "middle")),
            ("packages/apart/package.json", &tested("apart", "other")),
            ("packages/old/package.json", &tested("old", "core")),
            ("examples/one/package.json", &tested("one", "core")),
        ];
        sm_sdk::process::unpack(folder.path(), &files).unwrap();
        let found = testers(folder.path(), &[folder.path().join(module)]).unwrap().into_iter();
        let path = |package: Package| package.folder.strip_prefix(&folder).unwrap().display().to_string();
        found.filter(|(_, reaches)| *reaches).map(|(package, _)| path(package)).collect()
    }

    #[test]
    fn a_module_is_tested_by_the_packages_that_depend_on_its_own() {
        let top = r#"{ "workspaces": ["packages/*", "examples/*", "!packages/old"] }"#;
        assert_eq!(testers_of(top, "packages/core/a.js"), ["packages/app", "packages/middle"]);
        assert_eq!(testers_of(top, "packages/apart/a.js"), ["packages/apart"]);
    }

    #[test]
    fn a_top_that_runs_the_tests_itself_is_the_only_tester() {
        let top = r#"{ "workspaces": ["packages/*"], "scripts": { "test": "vitest run" } }"#;
        assert_eq!(testers_of(top, "packages/core/a.js"), [""]);
    }
}
