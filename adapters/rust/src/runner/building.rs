//! Builds the tests from edited files, and reads what the compiler says.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sm_sdk::process::real_path;
use sm_sdk::{End, Error, Result, Suite};

use super::cargo::Cargo;
use super::programs::SWITCHES;
use crate::weave::{self, Complaint, Weave};

/// Files of the sandbox that hold other texts for as long as this lives. Cargo sees both changes, since each is new.
pub struct Edited(Vec<(PathBuf, Option<Vec<u8>>)>);

impl Edited {
    /// The suite's candidates, and then `texts`, each with its path.
    pub fn write<'a>(suite: &'a Suite, texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let candidates = suite.candidates.iter().map(|file| (&*file.path, &*file.text));
        let mut edited = Self(Vec::new());
        for (path, text) in BTreeMap::from_iter(candidates.chain(texts)) {
            let file = real_path(&suite.project.root, path);
            if !suite.sandbox.as_ref().is_some_and(|sandbox| file.starts_with(&sandbox.folder)) {
                return Err(Error::input(format!("{path} is a link to a file outside the repository"))
                    .hint("list it under `exclude` in sm.toml"));
            }
            edited.0.push((file.clone(), fs::read(&file).ok()));
            fs::create_dir_all(file.with_file_name(""))?;
            fs::write(file, text)?;
        }
        Ok(edited)
    }
}

impl Drop for Edited {
    fn drop(&mut self) {
        for (file, bytes) in &self.0 {
            let _ = bytes.as_ref().map_or_else(|| fs::remove_file(file), |bytes| fs::write(file, bytes));
        }
    }
}

/// A test program that cargo has built.
pub struct Artifact {
    pub program: PathBuf,
    /// The file that its crate starts from, from the project's root.
    pub source: String,
    pub has_own_harness: bool,
}

/// Whether the manifest says so of the test program that cargo's `message` is about.
fn has_own_harness(message: &Value) -> Option<bool> {
    let manifest: Value =
        toml::from_str(&fs::read_to_string(message["manifest_path"].as_str()?).ok()?).ok()?;
    let own = manifest["test"].as_array()?.iter().find(|test| test["name"] == message["target"]["name"])?;
    Some(own["harness"] == false)
}

/// Why there are none: the compiler's errors, and cargo's last words.
pub struct Refusal {
    errors: Vec<Value>,
    output: String,
}

impl Refusal {
    pub fn first_error(&self) -> Option<&str> {
        self.errors.first()?["message"].as_str()
    }

    pub fn explained(&self) -> Error {
        let shown = self.errors.first().and_then(|error| error["rendered"].as_str()).unwrap_or(&self.output);
        Error::suite(format!("the tests do not compile:\n{}", shown.trim_end()))
            .hint("see that `cargo test` passes by itself")
    }
}

/// Builds the files as they are. Points that run meanwhile, as a macro's do, leave their notes in `reached`.
pub fn build(
    cargo: &Cargo,
    root: &Path,
    reached: &Path,
) -> Result<std::result::Result<Vec<Artifact>, Refusal>> {
    let (finished, printed) =
        cargo.run(cargo.test(&["--no-run", "--message-format=json"]).env(SWITCHES, reached))?;
    let messages = printed.lines().flat_map(serde_json::from_str::<Value>);
    if finished.end != End::Passed {
        let errors =
            messages.map(|mut line| line["message"].take()).filter(|message| message["level"] == "error");
        return Ok(Err(Refusal { errors: errors.collect(), output: finished.output }));
    }
    let artifact = |line: Value| {
        let source = Path::new(line["target"]["src_path"].as_str()?);
        let program = line["executable"].as_str().filter(|_| line["profile"]["test"] == true)?.into();
        let source = source.strip_prefix(root).unwrap_or(source).display().to_string();
        Some(Artifact { program, source, has_own_harness: has_own_harness(&line).unwrap_or(false) })
    };
    Ok(Ok(messages.filter_map(artifact).collect()))
}

/// Builds `weaves`, less what the compiler blames. The files stay woven while the second value lives.
pub fn build_woven(
    cargo: &Cargo,
    suite: &Suite,
    weaves: &mut [Weave],
    reached: &Path,
) -> Result<(Vec<Artifact>, Edited)> {
    let root = &suite.project.root;
    let files = Vec::from_iter(weaves.iter().map(|weave| real_path(root, &weave.path)));
    loop {
        let wovens = Vec::from_iter(weaves.iter().map(Weave::woven));
        let paths = Vec::from_iter(weaves.iter().map(|weave| weave.path.clone()));
        let edited =
            Edited::write(suite, paths.iter().zip(&wovens).map(|(path, woven)| (&**path, &*woven.text)))?;
        let refusal = match build(cargo, root, reached)? {
            Ok(artifacts) => return Ok((artifacts, edited)),
            Err(refusal) => refusal,
        };
        drop(edited);
        let complaints =
            Vec::from_iter(refusal.errors.iter().map(|error| complaint(error, &cargo.workspace, &files)));
        if weave::withdraw(weaves, &wovens, &complaints) {
            continue;
        }
        let _real = Edited::write(suite, [])?;
        build(cargo, root, reached)?.map_err(|refusal| refusal.explained())?;
        if weaves.iter().flat_map(|weave| &weave.functions).all(|function| function.is_opaque) {
            return Err(refusal.explained());
        }
        let cause = refusal.first_error().unwrap_or("an error");
        suite.warn(&format!(
            "each mutant is built by itself, which is slow, since their switches do not compile: {cause}"
        ));
        make_all_opaque(weaves);
    }
}

pub fn make_all_opaque(weaves: &mut [Weave]) {
    for weave in weaves {
        (0..weave.functions.len()).for_each(|function| weave.make_opaque(function));
    }
}

fn complaint(error: &Value, workspace: &Path, files: &[PathBuf]) -> Complaint {
    let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
    let mut spans = list(&error["spans"]);
    spans.sort_by_key(|span| span["is_primary"] != true);
    spans.extend(list(&error["children"]).iter().flat_map(|note| list(&note["spans"])));
    let place = |span: &Value| {
        let file = real_path(workspace, span["file_name"].as_str()?);
        let [start, end] = ["byte_start", "byte_end"].map(|key| span[key].as_u64().unwrap_or(0) as usize);
        Some((files.iter().position(|own| *own == file)?, start..end))
    };
    // An error inside a macro is also at the place where that is used.
    let uses =
        spans.iter().flat_map(|span| std::iter::successors(Some(span), |span| span["expansion"].get("span")));
    let text = |key: &str| error[key].as_str().unwrap_or_default();
    Complaint {
        places: uses.filter_map(place).collect(),
        message: text("message").to_owned(),
        is_of_closures: ["no two closures", "no two async blocks"]
            .iter()
            .any(|words| text("rendered").contains(words)),
    }
}
