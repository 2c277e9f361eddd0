//! `sm adapters`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::options::Place;
use super::{Globals, Status, print_json};
use crate::error::{Error, Kind, Result};
use crate::output::text::{BOLD, columns, plain, styled};
use crate::output::{self, Console};
use crate::project::adapters::{self, library, scaffold};
use crate::system::files;

/// Adapters are looked for in sm.toml, in SM_ADAPTER_PATH, in ../lib/sm beside the binary, and in your data folder.
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Adapters {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Write a crate for a new adapter
    New {
        /// The adapter's name, such as `ruby`
        name: String,
        /// Where to write it [default: sm-adapter-NAME]
        #[arg(long, value_name = "DIR")]
        path: Option<PathBuf>,
    },
    /// Check a shared library, and copy it into your data folder
    Install { library: PathBuf },
}

impl Adapters {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let console = Console::new(globals.verbose);
        match self.action {
            None => return self.list(globals),
            Some(Action::New { name, path }) => {
                let folder = path.unwrap_or_else(|| format!("sm-adapter-{name}").into());
                scaffold::write(&folder, &name)?;
                let built = format!("target/release/{}", library::file_name(&name));
                console.note(&format!(
                    "wrote {}; there, run `cargo build --release` and `sm conformance {built}`",
                    folder.display()
                ));
            }
            Some(Action::Install { library }) => {
                let name = adapters::load(&library, None, None)?.name().to_owned();
                library::open(&library, Some(&name), None).map_err(|error| Error {
                    hint: Some("describe it by the name that it is exported under".into()),
                    ..error
                })?;
                let (file, bytes) =
                    (adapters::user_folder().join(library::file_name(&name)), files::read_bytes(&library)?);
                files::write(&file, &bytes)?;
                console.note(&format!(
                    "installed {name} as {}; its SHA-256 is {}",
                    file.display(),
                    sm_model::digest(bytes)
                ));
            }
        }
        Ok(Status::Done)
    }

    fn list(&self, globals: &Globals) -> Result<Status> {
        let context = self.place.context(globals)?;
        let mut rows =
            vec![["adapter", "version", "languages", "loaded from"].map(|title| styled(BOLD, title)).into()];
        let mut entries = Vec::new();
        for adapter in context.adapters.working() {
            let languages: Vec<_> =
                adapter.description.languages.iter().map(|language| &*language.name).collect();
            let (name, version, origin) =
                (adapter.name(), &adapter.description.version, adapter.origin.to_string());
            rows.push([name, version, &languages.join(", "), &origin].map(plain).into());
            entries
                .push(json!({ "name": name, "version": version, "languages": languages, "origin": origin }));
        }
        if self.json {
            print_json(&entries)?
        } else {
            output::print(&columns(&rows))?
        }
        context.adapters.broken().for_each(|error| context.console.error(error));
        Ok(if context.adapters.broken().next().is_some() {
            Status::Reported(Kind::Input)
        } else {
            Status::Done
        })
    }
}
