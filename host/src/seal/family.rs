//! Which family a model belongs to.

use std::collections::BTreeMap;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::project::settings::{Config, FILE_NAME};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub model: String,
    pub family: String,
}

impl Author {
    /// Reads `MODEL` or `MODEL=FAMILY`.
    pub fn parse(text: &str, config: &Config) -> Result<Self> {
        let (model, stated) =
            text.split_once('=').map_or((text.trim(), ""), |(model, family)| (model.trim(), family.trim()));
        // A stated family may be called by one of its models' names, as in `claude`.
        let stated = if stated.is_empty() {
            None
        } else {
            Some(look_up(stated, config)?.unwrap_or(stated.to_lowercase()))
        };
        let family = match (look_up(model, config)?, stated) {
            (Some(known), Some(stated)) if known != stated => {
                return Err(Error::input(format!("{model} is of the family {known}, and not of {stated}"))
                    .hint("leave the family out"));
            }
            (known, stated) => known.or(stated).filter(|_| !model.is_empty()).ok_or_else(|| {
                Error::input(format!("the family of the model `{model}` is not known"))
                    .hint(format!("write it as {model}=FAMILY, or add it to `[families]` in {FILE_NAME}"))
            })?,
        };
        Ok(Self { model: model.to_owned(), family })
    }
}

/// The built-in table comes first, so that a project cannot move a known model out of its family.
fn look_up(model: &str, config: &Config) -> Result<Option<String>> {
    let built_in: BTreeMap<String, Vec<String>> =
        toml::from_str(include_str!("families.toml")).map_err(|error| Error::input(error.to_string()))?;
    for (family, patterns) in built_in.iter().chain(&config.families) {
        for pattern in patterns {
            let glob = GlobBuilder::new(pattern)
                .case_insensitive(true)
                .build()
                .map_err(|error| Error::input(format!("{FILE_NAME}: `families`: {error}")))?;
            // A provider may put its own name first, as in `us.anthropic.claude…` or `openai/gpt…`.
            let mut endings = std::iter::once(model)
                .chain(model.match_indices(['/', '.', ':']).map(|(at, _)| &model[at + 1..]));
            if endings.any(|name| glob.compile_matcher().is_match(name)) {
                return Ok(Some(family.to_lowercase()));
            }
        }
    }
    Ok(None)
}
