//! Formatting, lints and types.

use std::process::Command;

use sm_tests::{repository, tools};

use crate::{cargo, run, target};

pub fn all() {
    run(&mut cargo("fmt --all --check"));
    run(Command::new("rustfmt")
        .args(["--check", "--edition=2024", "host/template/lib.rs"])
        .current_dir(repository()));
    run(&mut cargo("clippy --locked --workspace --all-targets --test system -- -D warnings"));
    let go_adapter = repository().join("examples/go-adapter");
    run(cargo("fmt --check").current_dir(&go_adapter));
    run(cargo("clippy --locked --all-targets -- -D warnings")
        .current_dir(&go_adapter)
        .env("CARGO_TARGET_DIR", target().join("out-of-tree")));

    check_for_macos();

    let python =
        tools::python("lint", "ruff==0.14.* mypy==1.18.* pytest==9.2.0 coverage==7.18.0").join("bin");
    let node =
        tools::node("lint-node", "oxlint@1.20 typescript@5.9 @types/node@20").join("node_modules/.bin");
    let checks = [
        (python.join("ruff"), "format --check"),
        (python.join("ruff"), "check"),
        (python.join("mypy"), "--config-file=pyproject.toml"),
        (node.join("oxlint"), "--deny-warnings adapters host tests xtask"),
        (node.join("tsc"), "--project adapters/ecmascript/worker"),
        (node.join("tsc"), "--project host/src/output/report"),
    ];
    for (program, arguments) in checks {
        run(Command::new(program).args(arguments.split(' ')).current_dir(repository()));
    }
}

/// No Mac is at hand, so this is all the checking that the code for it gets. C code is not compiled.
fn check_for_macos() {
    const PACKAGES: &str =
        "rust=1.96 rust-std-x86_64-unknown-linux-gnu=1.96 rust-std-aarch64-apple-darwin=1.96";
    let toolchain = tools::provide("macos", PACKAGES, |folder| {
        run(Command::new("micromamba")
            .args(["create", "--quiet", "--yes", "--no-deps", "--channel=conda-forge", "--prefix"])
            .arg(folder.join("rust"))
            .args(PACKAGES.split(' ')));
    });
    run(Command::new(toolchain.join("rust/bin/cargo"))
        .args(["check", "--locked", "--workspace", "--target=aarch64-apple-darwin"])
        .env("RUSTC", toolchain.join("rust/bin/rustc"))
        .env("CARGO_TARGET_DIR", target().join("macos"))
        .envs([("CC_aarch64_apple_darwin", "true"), ("AR_aarch64_apple_darwin", "true")])
        .current_dir(repository()));
}
