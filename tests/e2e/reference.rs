//! `docs/commands.md` is made from the binary's own help. `UPDATE_DOCS=1` rewrites it.

use sm_tests::{Project, Ran, repository};

use crate::harness::Sm;

/// The headings in the help under which several commands have the same flags.
const SHARED_GROUPS: [&str; 2] = ["Running", "Reports"];
/// The page's introduction tells of these.
const COMMON_FLAGS: [&str; 4] = ["-v, --verbose", "-h, --help", "-V, --version", "--cwd <DIR>"];
const PATHS: &str = "[PATH]...  Source files or folders [default: the whole project]";

/// Whether `row` names an argument and says nothing of it.
fn is_bare(row: &str) -> bool {
    row.starts_with("  <") && row.ends_with('>')
}

/// The paragraphs of a command's help.
fn help(project: &Project, command: &str) -> Vec<String> {
    let text = Ran::of(project.sm_command(&format!("{command} -h")).env("COLUMNS", "110")).exits(0).stdout;
    let is_own = |line: &&str| !COMMON_FLAGS.iter().any(|flag| line.trim_start().starts_with(flag));
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(is_own).collect();
    lines.join("\n").split("\n\n").filter(|paragraph| *paragraph != "Options:").map(String::from).collect()
}

/// The commands under `command`, each followed by those under it.
fn commands(project: &Project, command: &str) -> Vec<String> {
    let list = help(project, command).into_iter().find(|paragraph| paragraph.starts_with("Commands:"));
    let rows = list.iter().flat_map(|list| list.lines().skip(1)).filter(|row| !row.starts_with("   "));
    let names = rows.filter_map(|row| row.split_whitespace().next()).filter(|name| *name != "help");
    let full_names = names.map(|name| format!("{command} {name}").trim().to_owned());
    full_names.flat_map(|name| [vec![name.clone()], commands(project, &name)].concat()).collect()
}

#[test]
fn the_command_reference_is_current() {
    let (project, file) = (Project::new(&[]), repository().join("docs/commands.md"));
    let mut page = std::fs::read_to_string(&file).unwrap().split("\n## ").next().unwrap().to_owned();
    let mut groups = Vec::new();
    for name in SHARED_GROUPS {
        let group = help(&project, "map").into_iter().find(|paragraph| paragraph.starts_with(name)).unwrap();
        page += &format!("\n## {name}\n\n```text\n{}\n```\n", group.split_once('\n').unwrap().1);
        groups.push((group, format!("[{name}](#{})", name.to_lowercase())));
    }
    for command in commands(&project, "") {
        let mut paragraphs = help(&project, &command);
        let shared: Vec<_> = groups.iter().filter(|(group, _)| paragraphs.contains(group)).collect();
        let links: Vec<_> = shared.iter().map(|(_, link)| link.as_str()).collect();
        let also =
            if links.is_empty() { String::new() } else { format!(" Also takes {}.", links.join(" and ")) };
        paragraphs.retain(|paragraph| {
            !paragraph.starts_with("Commands:") && shared.iter().all(|(group, _)| group != paragraph)
        });
        let usage = paragraphs[1].lines().next().unwrap().replace("Usage: ", "").replace(" [OPTIONS]", "");
        page += &format!("\n## sm {command}\n\n{}.{also}\n", paragraphs[0]);
        let is_told = |row: &&str| !["Arguments:", "Options:", PATHS].contains(&row.trim()) && !is_bare(row);
        let rows = paragraphs[2..].iter().flat_map(|paragraph| paragraph.lines());
        let block = Vec::from_iter([usage.as_str()].into_iter().chain(rows.filter(is_told))).join("\n");
        if block != format!("sm {command}") {
            page += &format!("\n```text\n{block}\n```\n");
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(file).unwrap() == page;
    assert!(is_current, "docs/commands.md is stale; run this test with UPDATE_DOCS=1");
}
