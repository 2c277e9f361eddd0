//! Lists the SDK's sources, which `sm adapters new` copies into a new adapter, since no registry has them.

use std::path::{Path, PathBuf};

fn files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    found.sort();
    Ok(found)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sdk = Path::new("../sdk").canonicalize()?;
    println!("cargo::rerun-if-changed=../sdk/src");
    let mut list = String::new();
    for file in files(&sdk.join("src"))?.into_iter().chain([sdk.join("Cargo.toml")]) {
        list += &format!("({:?}, include_str!({file:?})),", file.strip_prefix(&sdk)?);
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("sdk_files.rs"), format!("&[{list}]"))?)
}
