use std::path::PathBuf;
use super::options::Running;
use super::{Globals, Status, print_json};
use crate::{engine, view, error::Result, map::Map, scope::Scope};
#[derive(clap::Args)]
pub struct Command {
    paths: Vec<PathBuf>,
    #[arg(long)]
    json: bool,
    #[arg(long)]
    fail_on_gap: bool,
    #[command(flatten)]
    running: Running,
}
impl Command {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let context = self.running.context(globals)?;
        let scope = Scope::resolve(&context, &self.running.selection(&self.paths))?;
        let survey = engine::survey(&context, &scope, &Default::default())?;
        if self.json { print_json(&Map::of(&survey).document)? } else { view::print(&view::table::render(&survey))? }
        Ok(Status::gate(self.fail_on_gap && survey.has_gap()))
    }
}
