//! The packages, and the proof that each of them works outside the checkout.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use sm_tests::{Project, Ran, repository, tools};

use crate::{cargo, run, target};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    std::fs::copy(from, to).unwrap_or_else(|error| panic!("{}: {error}", from.display()));
}

/// Builds all the packages, and gives their folder.
pub fn build() -> PathBuf {
    let (dist, name) = (repository().join("dist"), format!("sm-{VERSION}-{ARCH}-{OS}"));
    let (stage, built) = (dist.join(&name), target().join("release"));
    let _ = std::fs::remove_dir_all(&dist);

    // This host has no adapter linked in, and loads those in lib/sm.
    run(&mut cargo("build --release --locked --no-default-features"));
    for library in ["python", "ecmascript", "rust"]
        .map(|adapter| format!("{DLL_PREFIX}sm_adapter_{adapter}{DLL_SUFFIX}"))
    {
        copy(&built.join(&library), &stage.join("lib/sm").join(library));
    }
    ["sm", "sm-mcp"].iter().for_each(|binary| copy(&built.join(binary), &stage.join("bin").join(binary)));
    ["LICENSE", "README.md"].iter().for_each(|file| copy(&repository().join(file), &stage.join(file)));
    let generated = [
        ("man", "man/man1/sm.1"),
        ("completions bash", "bash-completion/completions/sm"),
        ("completions zsh", "zsh/site-functions/_sm"),
        ("completions fish", "fish/vendor_completions.d/sm.fish"),
    ];
    for (arguments, path) in generated {
        let file = stage.join("share").join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(
            file,
            Ran::of(Command::new(built.join("sm")).args(arguments.split(' '))).exits(0).stdout,
        )
        .unwrap();
    }
    run(Command::new("tar").args(["czf", &format!("{name}.tar.gz"), &name]).current_dir(&dist));

    // The npm package is the same tree, with a manifest.
    let manifest = serde_json::json!({
        "name": "shadow-mirror", "version": VERSION, "license": "Apache-2.0",
        "description": "Says what your tests prove, and what to test next",
        "bin": { "sm": "bin/sm", "sm-mcp": "bin/sm-mcp" },
        "os": [OS.replace("macos", "darwin")], "cpu": [ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")],
    });
    std::fs::write(stage.join("package.json"), format!("{manifest:#}\n")).unwrap();
    run(Command::new("npm").args(["pack", "--silent", "--pack-destination", ".."]).current_dir(&stage));
    std::fs::remove_dir_all(stage).unwrap();

    run(Command::new(packagers().join("maturin"))
        .args(["build", "--release", "--locked", "--out", "dist"])
        .current_dir(repository()));
    dist
}

fn packagers() -> PathBuf {
    tools::python("packagers", "maturin uv").join("bin")
}

pub fn prove() {
    let dist = build();
    let package = |ending: &str| {
        dist.read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .find(|file| file.to_string_lossy().ends_with(ending))
            .unwrap()
    };
    let home = Project::new(&[("npm/package.json", "{}"), ("archive/.keep", "")]);
    let url = format!("file://{}", repository().display());
    run(cargo("install --locked shadow-mirror --git")
        .arg(url)
        .arg("--root")
        .arg(home.root.join("cargo"))
        .env("CARGO_TARGET_DIR", target().join("install"))
        .current_dir(&home.root));
    run(home.command("tar").arg("xzf").arg(package(".tar.gz")).args([
        "--strip-components=1",
        "-C",
        "archive",
    ]));
    run(home.command("python3").args(["-m", "venv", "pip"]));
    run(home.command(home.root.join("pip/bin/pip")).args(["install", "--quiet"]).arg(package(".whl")));
    run(home
        .command(packagers().join("uv"))
        .args(["pip", "install", "--quiet", "--prefix", "uv"])
        .arg(package(".whl")));
    run(home.command("npm").args(["install", "--silent", "--prefix", "npm"]).arg(package(".tgz")));

    let python = home.root.join("pip/bin/python");
    run(home.command(&python).args(["-c", "from shadow_mirror import EvidenceBundle, Phase, ReceiptV1"]));
    Ran::of(home.command(&python).args(["-m", "shadow_mirror.mcp_server", "--help"])).exits(0).prints("MCP");

    let installs = [
        ("cargo/bin", "linked in"),
        ("archive/bin", "lib/sm"),
        ("pip/bin", "linked in"),
        ("uv/bin", "linked in"),
        ("npm/node_modules/.bin", "lib/sm"),
    ];
    for (folder, origin) in installs {
        let sm = home.root.join(folder).join("sm");
        Ran::of(home.command(&sm).arg("adapters")).exits(0).prints(origin);
        for case in ["python/five-levels", "ecmascript/five-levels-ts"] {
            let cells = Ran::of(Project::of_case(case).command(&sm).args(["map", "--json"])).exits(0).cells();
            assert_eq!([&cells["total/behavioral"], &cells["ship/observable"]], ["proven", "gap-unasserted"]);
        }
        println!("{folder}/sm maps Python and TypeScript, with adapters from: {origin}");
    }
}
