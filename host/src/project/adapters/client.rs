//! The host's side of the adapter interface.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sm_sdk::abi::{Call, Request};
use sm_sdk::{Description, Language};

use crate::error::{Error, Result};

pub struct Adapter {
    call: Call,
    pub description: Description,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Library(PathBuf),
    Linked,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(file) => file.display().fmt(f),
            Self::Linked => f.write_str("linked in"),
        }
    }
}

impl Adapter {
    pub fn new(call: Call, origin: Origin) -> Result<Arc<Self>> {
        let description = Description { name: origin.to_string(), ..Default::default() };
        let nameless = Self { call, description, origin };
        Ok(Arc::new(Self { description: nameless.ask(&Request::Describe)?, ..nameless }))
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// The language that a file of this name is in, if it is one of this adapter's.
    pub fn language_of(&self, path: &str) -> Option<&Language> {
        let (_, extension) = path.rsplit_once('.')?;
        self.description
            .languages
            .iter()
            .find(|language| language.extensions.iter().any(|known| known == extension))
    }

    /// The error for an answer of the adapter's that makes no sense.
    pub fn fault(&self, what: impl Into<String>) -> Error {
        Error::from_adapter(self.name(), sm_sdk::Error::fault(what))
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let exchange = || -> sm_sdk::Result<T> {
            serde_json::from_slice(&(self.call)(serde_json::to_vec(request)?.as_slice().into()))?
        };
        exchange().map_err(|error| Error::from_adapter(self.name(), error))
    }
}
