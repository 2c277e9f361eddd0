//! What a package's script says of how a runner is started.

use std::collections::BTreeMap;
use std::path::Path;

use super::package::Runner;

/// A command with one of these starts the runner in other packages.
const LAUNCHERS: [&str; 7] =
    ["--recursive", "--filter", "--workspaces", "-ws", "workspaces", "lerna", "turbo"];

/// How a script starts a runner.
#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub env: BTreeMap<String, String>,
    pub node_options: Vec<String>,
    pub args: Vec<String>,
}

impl Invocation {
    pub fn find(script: &str, runner: Runner) -> Option<Self> {
        let expand = |word: &String| {
            // A variable that is not set is empty, unless it is given a default.
            let unset = |name: &str| (!word.contains(&format!("{name}:-"))).then(String::new);
            shellexpand::env_with_context_no_errors(word, |name| {
                std::env::var(name).ok().or_else(|| unset(name))
            })
            .into_owned()
        };
        let words =
            Vec::from_iter(shlex::split(&spaced(script))?.iter().map(expand).filter(|word| !word.is_empty()));
        let is_runner = |word: &String| {
            Path::new(word).file_stem().is_some_and(|name| runner.words().iter().any(|own| name == *own))
        };
        let mut env = BTreeMap::new();
        for command in words.split(|word| matches!(&**word, "&" | ";" | "|" | ">")) {
            let place = command.iter().position(is_runner);
            let (before, after) = command.split_at(place.unwrap_or(command.len()));
            let mut around_node = before.splitn(2, |word| word == "node" || word == "tsx");
            let launch = around_node.next().unwrap_or_default();
            if place.is_some() || launch.first().is_some_and(|word| word == "export") {
                let variables = launch
                    .iter()
                    .filter(|word| !word.starts_with('-'))
                    .filter_map(|word| word.split_once('='));
                env.extend(variables.map(|(name, value)| (name.to_owned(), value.trim().to_owned())));
            }
            let is_elsewhere =
                |word: &String| LAUNCHERS.contains(&&**word) || word == "-r" && launch[0].ends_with("npm");
            if place.is_some() && !launch.iter().any(is_elsewhere) {
                let mut node_options = env_files(launch);
                node_options
                    .extend(before.iter().any(|word| word == "tsx").then(|| "--import=tsx".to_owned()));
                node_options.extend_from_slice(around_node.next().unwrap_or_default());
                let compiler = (after[0] == "ts-mocha").then(|| "--require=ts-node/register".to_owned());
                return Some(Self {
                    env,
                    node_options,
                    args: compiler.into_iter().chain(after[1..].to_vec()).collect(),
                });
            }
        }
        None
    }
}

/// The options by which Node loads the files that `dotenv -e FILE --` would. There the first file wins, and here the last.
fn env_files(launch: &[String]) -> Vec<String> {
    let Some(start) = launch.iter().position(|word| matches!(&**word, "dotenv" | "dotenvx" | "env-cmd"))
    else {
        return Vec::new();
    };
    let named = launch[start..].windows(2).filter(|pair| matches!(&*pair[0], "-e" | "-f"));
    let files = Vec::from_iter(named.map(|pair| &*pair[1]).rev());
    (if files.is_empty() { vec![".env"] } else { files })
        .iter()
        .map(|file| format!("--env-file={file}"))
        .collect()
}

/// `script` with blanks around each unquoted sign that ends a command.
fn spaced(script: &str) -> String {
    let mut quote = None;
    let space = |letter: char| {
        quote = match (quote, letter) {
            (None, '"' | '\'') => Some(letter),
            (Some(open), _) if open == letter => None,
            _ => quote,
        };
        if quote.is_none() && "&;|>".contains(letter) { format!(" {letter} ") } else { letter.into() }
    };
    script.replace(" 2>", " >").chars().map(space).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_gives_jest_its_variables_and_its_flags() {
        let find = |script| Invocation::find(script, Runner::Jest);
        assert_eq!([find("eslint . && run-s test:jest"), find("pnpm -r exec jest")], [None, None]);
        assert_eq!(
            find(
                "export A=${SM_UNSET:-1}; tsc&&cross-env B=\"$SM_UNSET 2 3\" node -r ./env.js node_modules/jest/bin/jest.js -c unit.js $SM_UNSET && rm x"
            ),
            Some(Invocation {
                env: [("A".into(), "1".into()), ("B".into(), "2 3".into())].into(),
                node_options: vec!["-r".into(), "./env.js".into()],
                args: vec!["-c".into(), "unit.js".into()],
            })
        );
    }

    #[test]
    fn what_starts_a_runner_becomes_options_of_nodes() {
        let options = |script, runner| Invocation::find(script, runner).unwrap().node_options;
        assert_eq!(options("dotenv -e a -e b -- jest", Runner::Jest), ["--env-file=b", "--env-file=a"]);
        assert_eq!(options("c8 -r text tsx --test", Runner::NodeTest), ["--import=tsx"]);
    }
}
