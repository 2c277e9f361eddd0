//! Keeps the values of variables out of the names of tests, and out of what workers say. Those get stored and published.

use std::cmp::Reverse;

use sm_sdk::Project;
use sm_sdk::process::entries;

/// A variable with one of these in its name is hidden from this length on. Any other is from the second.
const TELLING: [&str; 8] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH", "PRIVATE", "DSN"];
const SHORTEST: [usize; 2] = [6, 16];
/// These hold the names of the project and of its branches, which tests may well be named after.
const PUBLIC: [&str; 5] = ["npm_", "GITHUB_", "CI_", "GIT_", "RUNNER_"];

/// Each value with what is shown in its place, the longest first.
#[derive(Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    /// Those of this process, of the settings, and of the `.env` files in the project's folder and above it.
    pub fn of(project: &Project, top: &std::path::Path) -> Self {
        let folders = project.checkout().ancestors().take_while(|folder| folder.starts_with(top));
        let files = folders
            .flat_map(entries)
            .filter(|file| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env")));
        let texts = Vec::from_iter(files.filter_map(|file| std::fs::read_to_string(file).ok()));
        let written = texts.iter().flat_map(|text| text.lines()).filter_map(|line| {
            let (name, value) = line.split_once('=')?;
            Some((
                name.split_whitespace().last()?.to_owned(),
                value.split(" #").next()?.trim().trim_matches(['"', '\'']).to_owned(),
            ))
        });
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::among(inherited.chain(project.env.clone()).chain(written))
    }

    fn among(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut found = Vec::new();
        for (name, value) in variables
            .filter(|(_, value)| !std::path::Path::new(value.split(':').next().unwrap_or_default()).exists())
        {
            let password = value
                .split_once("://")
                .and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'))
                .map(|(_, password)| password);
            found.extend(
                password
                    .filter(|password| password.len() >= SHORTEST[0])
                    .map(|password| (password.to_owned(), "***".to_owned())),
            );
            let is_telling = password.is_some()
                || TELLING.iter().any(|word| name.to_uppercase().contains(word) && !name.contains("AUTHOR"));
            if value.len() >= SHORTEST[usize::from(!is_telling)]
                && (is_telling || !PUBLIC.iter().any(|start| name.starts_with(start)))
            {
                found.push((value, format!("${name}")));
            }
        }
        found.sort_by_cached_key(|(value, name)| (Reverse(value.len()), name.clone()));
        Self(found)
    }

    pub fn hide_in(&self, text: &mut String) {
        for (value, name) in &self.0 {
            if text.contains(value) {
                *text = text.replace(value, name);
            }
        }
    }

    /// A test's file and its function are written in the source, so only what follows them can hold a value.
    pub fn hide_in_name(&self, name: &mut String) {
        let mut rest = name.split_off(name.find(['[', ' ']).unwrap_or(name.len()));
        self.hide_in(&mut rest);
        name.push_str(&rest);
    }
}

#[test]
fn a_value_is_hidden_in_a_parameter_and_so_is_the_password_in_it() {
    let variables =
        [("DB", "postgres://app:hunter22@db/app"), ("API_KEY", "test_login"), ("MODE", "testing")];
    let secrets = Secrets::among(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    let mut name =
        "test_a.py::test_login[postgres://app:hunter22@db/app-hunter22-test_login-testing]".to_owned();
    secrets.hide_in_name(&mut name);
    assert_eq!(name, "test_a.py::test_login[$DB-***-$API_KEY-testing]");
}
