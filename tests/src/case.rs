//! A `.case` file: a small project, one `sm` command, and what must come of it.
//!
//! Prose comes first, and perhaps `pip: PACKAGES` or `npm: PACKAGES`. Then a line `$ sm ...`, and its expectations:
//! `node/level = verdict` (or `absent`, or several with `|`), `exit N`, `stderr TEXT`, `quiet TEXT` (which must not be said), `covered_lines N` and
//! `sha256 HASH`. A line `edit FILE: OLD => NEW` changes a file, and the
//! expectations after it hold when the command is run again with the cache. Last come the project's files,
//! each after a line `-- path --`, or `-- path (bom crlf latin-1) --` with any of those. With `(link)`, the text
//! is the target of a symbolic link.

use crate::{Project, repository, tools};

pub struct Case {
    pub project: Project,
    /// The arguments of `sm`.
    pub command: String,
    /// There is at least one, and the first has no edit.
    pub steps: Vec<Step>,
}

#[derive(Default)]
pub struct Step {
    /// A file, the text to find in it, and what to put there.
    pub edit: Option<[String; 3]>,
    pub expectations: Vec<String>,
}

impl Case {
    /// `name` is like `python/five-levels`.
    pub fn open(name: &str) -> Self {
        let file = repository().join("tests/cases").join(name).with_extension("case");
        let text = std::fs::read_to_string(file).unwrap();
        let mut parts = vec![("", String::new())];
        for line in text.lines() {
            match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
                Some(title) => parts.push((title, String::new())),
                None => parts.last_mut().unwrap().1 += &format!("{line}\n"),
            }
        }
        let mut project = Project::new(&[]);
        if let Some(packages) = parts[0].1.lines().find_map(|line| line.strip_prefix("pip: ")) {
            project.python =
                Some(tools::python(&packages.replace(' ', "-"), &format!("pytest coverage {packages}")));
        }
        for (title, text) in &parts[1..] {
            let (path, flags) = title.split_once(" (").unwrap_or((title, ""));
            project.write(path, encode(text, flags));
            if flags.contains("link") {
                std::fs::remove_file(project.root.join(path)).unwrap();
                std::os::unix::fs::symlink(text.trim(), project.root.join(path)).unwrap();
            }
        }
        if project.root.join("package.json").exists() {
            let packages = parts[0].1.lines().find_map(|line| line.strip_prefix("npm: "));
            project.use_packages(&packages.map_or_else(|| tools::vitest(4), tools::packages));
        }
        let mut lines = parts[0].1.lines().skip_while(|line| !line.starts_with("$ sm "));
        let command = lines.next().expect("a case has a command")["$ sm ".len()..].to_owned();
        Self { project, command, steps: steps(lines) }
    }

    /// The names of the cases in one folder of `tests/cases`.
    pub fn all_in(folder: &str) -> Vec<String> {
        let files = repository().join("tests/cases").join(folder).read_dir().unwrap();
        let name =
            |file: std::fs::DirEntry| format!("{folder}/{}", file.path().file_stem().unwrap().display());
        let mut names: Vec<_> = files.flatten().map(name).collect();
        names.sort();
        names
    }
}

fn encode(text: &str, flags: &str) -> Vec<u8> {
    let text = if flags.contains("crlf") { text.replace('\n', "\r\n") } else { text.to_owned() };
    let text = if flags.contains("bom") { format!("\u{feff}{text}") } else { text };
    if flags.contains("latin-1") {
        text.chars().map(|letter| letter as u8).collect()
    } else {
        text.into_bytes()
    }
}

fn steps<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Step> {
    let mut steps = vec![Step::default()];
    for line in lines.filter(|line| !line.is_empty()) {
        match line.strip_prefix("edit ") {
            Some(edit) => {
                let (file, change) = edit.split_once(": ").expect("an edit names its file");
                let (old, new) = change.split_once(" => ").expect("an edit has an arrow");
                steps.push(Step { edit: Some([file, old, new].map(String::from)), ..Step::default() });
            }
            None => steps.last_mut().unwrap().expectations.push(line.to_owned()),
        }
    }
    steps
}
