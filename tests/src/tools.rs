//! Test runners and other tools, installed on first use into `target/tools`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Ran, repository};

pub fn folder() -> PathBuf {
    repository().join("target/tools")
}

/// The folder `name`, which `fill` fills once for each `recipe`.
pub fn provide(name: &str, recipe: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let (own, ready) = (folder().join(name), folder().join(format!("{name}.ready")));
    std::fs::create_dir_all(folder()).unwrap();
    let lock = File::create(folder().join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    if std::fs::read_to_string(&ready).ok().as_deref() != Some(recipe) {
        eprintln!("installing {recipe} into target/tools/{name}");
        let _ = std::fs::remove_dir_all(&own);
        std::fs::create_dir(&own).unwrap();
        fill(&own);
        std::fs::write(ready, recipe).unwrap();
    }
    own
}

/// A virtual environment with `packages`, which are separated by spaces.
pub fn python(name: &str, packages: &str) -> PathBuf {
    environment("python3", name, packages)
}

/// The same, of the Python of this `version`, such as "3.13", which must be on PATH.
pub fn python_of(version: &str, packages: &str) -> PathBuf {
    let interpreter = format!("python{version}");
    environment(&interpreter, &format!("{interpreter}-{}", packages.replace(' ', "-")), packages)
}

fn environment(interpreter: &str, name: &str, packages: &str) -> PathBuf {
    provide(name, packages, |folder| {
        Ran::of(Command::new(interpreter).args(["-m", "venv"]).arg(folder)).exits(0);
        Ran::of(Command::new(folder.join("bin/pip")).args(["install", "--quiet"]).args(packages.split(' ')))
            .exits(0);
        // pytest keeps its plugins' bytecode, which no sandbox could write.
        let mut warming = Command::new(folder.join("bin/python"));
        warming.args(["-m", "pytest", "--help"]).env_remove("PYTHONDONTWRITEBYTECODE").current_dir(folder);
        Ran::of(&mut warming);
    })
}

/// A folder whose `node_modules` has `packages`, which are separated by spaces.
pub fn node(name: &str, packages: &str) -> PathBuf {
    provide(name, packages, |folder| {
        std::fs::write(folder.join("package.json"), r#"{ "private": true, "type": "module" }"#).unwrap();
        Ran::of(
            Command::new("npm")
                .args(["install", "--no-audit", "--no-fund"])
                .args(packages.split(' '))
                .current_dir(folder),
        )
        .exits(0);
    })
}

pub fn pytest() -> PathBuf {
    python("pytest", "pytest==9.2.0 coverage==7.18.0 pytest-cov pytest-xdist pytz freezegun")
}

pub fn vitest(major: u32) -> PathBuf {
    node(
        &format!("vitest{major}"),
        &format!("vitest@{major} @vitest/coverage-istanbul@{major} preact@10 happy-dom@20"),
    )
}

/// The packages of the cases that need more than vitest, by a short name. Each set is installed once.
pub fn packages(name: &str) -> PathBuf {
    let jest = |major: &str| {
        format!(
            "jest@{major} jest-environment-jsdom@{major} ts-jest@29 typescript@5.9 @swc/core@1 @swc/jest@0.2"
        )
    };
    let packages = match name {
        "jest29" | "jest30" => jest(&name["jest".len()..]),
        "jest27" | "jest28" => name.replace("jest", "jest@"),
        "mocha" => "mocha@11".into(),
        "mocha5" | "mocha8" | "mocha12" => name.replace("mocha", "mocha@"),
        "vitest-2.0" => "vitest@2.0.5 @vitest/coverage-istanbul@2.0.5 preact@10 happy-dom@20".into(),
        "frameworks" => "vitest@4 @vitest/coverage-istanbul@4 vite@7 jsdom@26 react@19 react-dom@19 @testing-library/react@16 \
            @testing-library/dom@10 vue@3 @vitejs/plugin-vue@6 svelte@5 @sveltejs/vite-plugin-svelte@6 jest@30"
            .into(),
        _ => panic!("there is no set of packages called {name}"),
    };
    node(name, &packages)
}
