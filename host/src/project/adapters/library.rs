//! Loads an adapter's shared library, and checks it before calling anything in it.
#![allow(unsafe_code)]

use std::path::Path;

use abi_stable::library::{AbiHeaderRef, LibHeader, LibraryError};
use sm_sdk::abi::{Call, VtableRef};

use crate::error::{Error, Result};
use crate::system::files;

const SYMBOL_PREFIX: &str = "sm_adapter_";

/// The name of the adapter in a file called like `libsm_adapter_go.so`.
pub fn name_of(file: &Path) -> Option<&str> {
    let name = file.file_name()?.to_str()?.strip_prefix(std::env::consts::DLL_PREFIX)?;
    name.strip_prefix(SYMBOL_PREFIX)?.strip_suffix(std::env::consts::DLL_SUFFIX)
}

pub fn file_name(adapter: &str) -> String {
    format!("{}{SYMBOL_PREFIX}{adapter}{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX)
}

/// Opens `file`. Without a `name`, the symbol is the one that the file is named for, or else one among its strings.
pub fn open(file: &Path, name: Option<&str>, sha256: Option<&str>) -> Result<Call> {
    let real = file.canonicalize().map_err(|error| Error::in_file(file, error))?;
    if let Some(pinned) = sha256 {
        let found = sm_model::digest(files::read_bytes(file)?);
        if !found.eq_ignore_ascii_case(pinned.trim_start_matches("sha256:")) {
            let cause =
                format!("its SHA-256 is {found}, not the pinned one; if you trust it, pin that in sm.toml");
            return Err(Error::in_file(file, cause));
        }
    }
    // SAFETY: loading runs the library's initialisers. Installing or naming an adapter is trusting it to that extent.
    let library = unsafe { libloading::Library::new(&real) }.map_err(|error| Error {
        detail: Some(format!("{error:?}")),
        ..Error::in_file(
            file,
            "it is not a shared library for this machine; build the adapter as a cdylib, or remove it",
        )
    })?;
    // Never unloaded: its threads and its statics outlive any use of it.
    let library = Box::leak(Box::new(library));
    let symbols = match name {
        Some(name) => vec![format!("{SYMBOL_PREFIX}{name}")],
        None => name_of(file)
            .map(|name| format!("{SYMBOL_PREFIX}{name}"))
            .into_iter()
            .chain(symbols_in(&files::read_bytes(file)?))
            .collect(),
    };
    // SAFETY: such a symbol is the header that `export_adapter!` made. `upgrade` reads its magic string and
    // its version before it trusts the rest.
    let header =
        symbols.iter().find_map(|symbol| unsafe { library.get::<AbiHeaderRef>(symbol.as_bytes()) }.ok());
    let header = header.ok_or_else(|| {
        let symbol = format!("{SYMBOL_PREFIX}{}", name.unwrap_or("NAME"));
        Error::in_file(
            file,
            format!("it has no symbol `{symbol}`; an adapter calls `export_adapter!` with its name"),
        )
    })?;
    header.upgrade().and_then(vtable).map_err(|error| refusal(file, &error))
}

/// Checks the version and the layout of a header, whether it was loaded or linked in.
pub fn vtable(header: &'static LibHeader) -> std::result::Result<Call, LibraryError> {
    Ok(header.init_root_module::<VtableRef>()?.call())
}

fn refusal(file: &Path, error: &LibraryError) -> Error {
    let cause = match error {
        LibraryError::IncompatibleVersionNumber { expected_version, actual_version, .. } => {
            format!(
                "it was built for adapter ABI {}, and this sm has ABI {}",
                actual_version.major, expected_version.major
            )
        }
        LibraryError::AbiInstability(_) => "its interface has another layout than this sm's".to_owned(),
        _ => "its header is not one that this sm can read".to_owned(),
    };
    Error {
        detail: Some(error.to_string()),
        ..Error::in_file(file, format!("{cause}; rebuild it against this sm's SDK"))
    }
}

fn symbols_in(bytes: &[u8]) -> Vec<String> {
    let strings = bytes.split(|&byte| byte == 0).filter_map(|string| str::from_utf8(string).ok());
    strings.filter_map(|string| Some(string[string.rfind(SYMBOL_PREFIX)?..].to_owned())).collect()
}
