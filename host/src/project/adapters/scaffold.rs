//! The crate that `sm adapters new` writes.

use std::path::Path;

use toml::Table;

use crate::error::{Error, Result};
use crate::system::files;

const SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk_files.rs"));

pub fn write(folder: &Path, name: &str) -> Result<()> {
    if !name.starts_with(|c: char| c.is_ascii_lowercase())
        || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    {
        return Err(Error::input(format!("`{name}` cannot name an adapter"))
            .hint("use lower-case letters, digits and `_`, as in `ruby`"));
    }
    if folder.exists() {
        return Err(Error::in_file(folder, "it exists already").hint("pass --path with another folder"));
    }
    let manifest = format!(
        "[package]\nname = \"sm-adapter-{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[lib]\ncrate-type = [\"cdylib\"]\n\n\
         [dependencies]\nsm-sdk = {{ path = \"sm-sdk\" }}\n\n# What the copy of the SDK inherits.\n{}",
        inherited().ok_or_else(|| Error::input("this sm was built without its SDK's manifest"))?
    );
    files::write(&folder.join("Cargo.toml"), manifest)?;
    files::write(&folder.join(".gitignore"), "/target\n")?;
    files::write(
        &folder.join("src/lib.rs"),
        include_str!("../../../template/lib.rs").replace("ADAPTER_NAME", name),
    )?;
    SDK.iter().try_for_each(|(path, text)| files::write(&folder.join("sm-sdk").join(path), text))
}

/// The part of `sm`'s own `[workspace]` that the SDK's manifest refers to.
fn inherited() -> Option<String> {
    let (_, sdk) = SDK.iter().find(|(path, _)| *path == "Cargo.toml")?;
    let mut manifest: Table = include_str!("../../../../Cargo.toml").parse().ok()?;
    manifest.retain(|key, _| key == "workspace");
    let workspace = manifest.get_mut("workspace")?.as_table_mut()?;
    workspace.retain(|key, _| matches!(key, "package" | "dependencies" | "lints"));
    let is_used = |name: &str| sdk.lines().any(|line| line.starts_with(&format!("{name}.workspace")));
    workspace.get_mut("dependencies")?.as_table_mut()?.retain(|name, _| is_used(name));
    Some(manifest.to_string())
}
