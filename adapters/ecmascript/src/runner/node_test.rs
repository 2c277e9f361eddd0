//! Which files `node --test` would run, and with which options.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use sm_sdk::process::entries;

/// Node's options that take the next word for their value.
const WITH_A_VALUE: [&str; 8] =
    ["-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file", "-C", "--conditions"];
/// The runner's own options that change what a test file does. The others steer reports, or leave tests out.
const KEPT: [&str; 3] = ["--test-timeout", "--test-force-exit", "--test-only"];

/// Parts the `words` of a command in `home` into the options for each file's process, and the files. It also looks in
/// each `wanted` place that holds none of those.
pub fn resolve(home: &Path, words: &[String], wanted: &[PathBuf]) -> (Vec<String>, Vec<PathBuf>) {
    let (mut options, mut places, mut words) = (Vec::new(), Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let is_runners = word.starts_with("--test-");
        let is_flag = ["--test-force-exit", "--test-only", "--test-update-snapshots"].contains(&&**word);
        let value = (WITH_A_VALUE.contains(&&**word) || is_runners && !is_flag && !word.contains('='))
            .then(|| words.next());
        let is_idle =
            ["--watch", "--coverage", "--check-coverage", "--experimental-test-coverage"].contains(&&**word);
        match word.starts_with('-') {
            false => places.push(word.trim_start_matches("./").trim_end_matches('/')),
            true if is_idle || is_runners && !KEPT.iter().any(|kept| word.starts_with(kept)) => {}
            true => options.extend([word].into_iter().chain(value.flatten()).cloned()),
        }
    }
    // Without a compiler, only the newest Nodes would take TypeScript, and a project that counts on that has no other tests.
    let find = |places: &[&str]| ["{js,cjs,mjs}", "{ts,cts,mts}"].map(|ends| files(home, places, ends));
    let mut found = find(&places);
    for place in wanted {
        let is_missed = !found.iter().flatten().any(|file| file.starts_with(place));
        if let Some(place) = place.strip_prefix(home).ok().and_then(Path::to_str).filter(|_| is_missed) {
            found.iter_mut().zip(find(&[place])).for_each(|(all, more)| all.extend(more));
        }
    }
    let has_compiler = options.iter().any(|option| option.contains("ts") || option.contains("types"));
    let mut files = if has_compiler || found[0].is_empty() { found.concat() } else { found[0].clone() };
    files.sort();
    files.dedup();
    (options, files)
}

fn files(home: &Path, places: &[&str], ends: &str) -> Vec<PathBuf> {
    let usual = |folder: &str| format!("{folder}**/{{*[._-]test,test-*,test,test/**/*}}.{ends}");
    let pattern = |place: &&str| match *place {
        "." => usual(""),
        folder if folder.ends_with("test") && home.join(folder).is_dir() => format!("{folder}/**/*.{ends}"),
        folder if home.join(folder).is_dir() => usual(&format!("{folder}/")),
        glob => glob.to_owned(),
    };
    let patterns = (if places.is_empty() { &["."] } else { places }).iter().map(pattern);
    let globs = patterns.flat_map(|pattern| GlobBuilder::new(&pattern).literal_separator(true).build());
    let (wanted, mut found, mut pending) =
        (GlobSet::new(globs).unwrap_or_default(), Vec::new(), vec![home.to_owned()]);
    while let Some(folder) = pending.pop() {
        let is_own =
            |entry: &PathBuf| entry.file_name().is_some_and(|name| name != "node_modules" && name != ".git");
        let (folders, files): (Vec<_>, Vec<_>) =
            entries(&folder).filter(is_own).partition(|entry| entry.is_dir());
        pending.extend(folders.into_iter().filter(|inner| !inner.is_symlink()));
        found.extend(
            files.into_iter().filter(|file| file.strip_prefix(home).is_ok_and(|path| wanted.is_match(path))),
        );
    }
    found
}

#[test]
fn the_usual_names_are_tests_unless_the_command_names_others() {
    let home = tempfile::tempdir().unwrap();
    let all = ["a.test.js", "lib/a.js", "lib/b.spec.ts", "node_modules/c.test.js", "test/deep/d.mjs"];
    sm_sdk::process::unpack(home.path(), &all.map(|path| (path, ""))).unwrap();
    let resolve =
        |line: &str| resolve(home.path(), &Vec::from_iter(line.split_whitespace().map(String::from)), &[]);
    assert_eq!(
        resolve("--test-reporter spec"),
        (vec![], vec![home.path().join(all[0]), home.path().join(all[4])])
    );
    let wanted = ["a.test.js", "test"].map(|place| home.path().join(place));
    let found = self::resolve(home.path(), &["a.test.js".into()], &wanted).1;
    assert_eq!(found, [home.path().join(all[0]), home.path().join(all[4])]);
    assert_eq!(
        resolve("--import tsx lib/*.spec.ts"),
        (vec!["--import".into(), "tsx".into()], vec![home.path().join(all[2])])
    );
}
