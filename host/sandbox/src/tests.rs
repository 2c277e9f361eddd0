//! A sandbox with a shell for its worker.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use crate::{Access, Code, Layout, Moment, Permits, Sandbox, Store};

const MUTANT: Code = Code::Mutant { has_turn: true };

/// A project, a home and a store, side by side in the system's temporary folder.
struct Scene {
    top: PathBuf,
    store: Store,
    _folder: TempDir,
}

impl Scene {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir_all(top.with_file_name("home")).unwrap();
        sm_sdk::process::unpack(&top, files).unwrap();
        Self { store: Store::open(&top.with_file_name("store")).unwrap(), top, _folder: folder }
    }

    fn moment_since(&self, time: SystemTime) -> Arc<Moment> {
        let (top, home) = (self.top.clone(), Some(self.top.with_file_name("home")));
        let layout = Layout { top, home, foreign_folders: vec!["packages".into()], ..Layout::default() };
        Arc::new(Moment::take(&self.store, layout, time).unwrap())
    }

    fn sandbox(&self) -> Shell {
        let (moment, scratch) = (self.moment_since(SystemTime::now()), tempfile::tempdir().unwrap());
        let sandbox =
            Sandbox::open(&moment, &scratch.path().canonicalize().unwrap(), &Access::default()).unwrap();
        sandbox.fill(&moment, &Permits::default()).unwrap();
        sandbox.keep_by_default().unwrap();
        Shell { sandbox, moment, _scratch: scratch }
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.top.join(path)).unwrap()
    }
}

struct Shell {
    sandbox: Sandbox,
    moment: Arc<Moment>,
    _scratch: TempDir,
}

impl Shell {
    /// What `script` prints, and why it was refused. `$REAL` leads to the user's own project.
    fn run(&self, code: Code, script: &str) -> (String, Option<String>) {
        let (top, mut command) = (&self.moment.layout.top, Command::new("sh"));
        command.args(["-c", script]).current_dir(self.sandbox.place_of(top)).env("REAL", top);
        command.envs(self.sandbox.variables(&self.moment, &Default::default()));
        self.sandbox.restore_by_default().unwrap();
        self.sandbox.begin(code);
        let output = self.sandbox.confine(move || command.output().unwrap()).unwrap();
        (String::from_utf8(output.stdout).unwrap(), self.sandbox.end(true))
    }
}

#[test]
fn whatever_a_run_has_done_is_put_back_for_the_next() {
    let scene = Scene::new(&[
        ("a", "1"),
        ("deep/b", "2"),
        ("packages/lib/c", "3"),
        ("../home/.config/d", "4"),
        ("../e", "5"),
    ]);
    let (shell, show) = (scene.sandbox(), "cat a deep/b packages/lib/c ~/.config/d ../e; ls");
    let change = "for file in a packages/lib/c ~/.config/d ../e; do printf x >$file; done; mv deep moved; ln -s / deep; chmod 0 moved";
    assert_eq!(
        shell.run(MUTANT, &format!("{change}; {show}")),
        ("xxxxa\ndeep\nmoved\npackages\n".into(), None)
    );
    assert_eq!(shell.run(MUTANT, show).0, "12345a\ndeep\npackages\n");
    assert_eq!(
        ["a", "packages/lib/c", "../home/.config/d", "../e"].map(|path| scene.read(path)),
        ["1", "3", "4", "5"]
    );
}

#[test]
fn a_way_back_to_the_real_project_is_refused_by_name() {
    let scene = Scene::new(&[("a", "1")]);
    let shell = scene.sandbox();
    for script in
        ["rm $REAL/a", "cd $REAL; echo >a", "ln -s $REAL/a b; echo >b", "mv $REAL/a b", "chmod 0 $REAL/a"]
    {
        assert_eq!(
            shell.run(MUTANT, script).1,
            Some(format!("it would change {}", scene.top.join("a").display())),
            "{script}"
        );
    }
    assert_eq!(
        shell.run(MUTANT, "ln $REAL/a b || echo copied; mkdir $REAL; rm $REAL/none"),
        ("copied\n".into(), None)
    );
    assert_eq!(scene.read("a"), "1");
}

#[test]
fn a_mutant_may_write_in_the_temporary_folder_only_what_the_real_code_does_and_in_its_turn() {
    let scene = Scene::new(&[("a", ""), ("../shared/other", "1")]);
    let shell = scene.sandbox();
    let is_refused = |code, name: &str| shell.run(code, &format!("echo >$REAL/../shared/{name}")).1.is_some();
    assert!(is_refused(MUTANT, "usual") && !is_refused(Code::Real, "usual") && !is_refused(MUTANT, "usual"));
    assert!(is_refused(Code::Mutant { has_turn: false }, "usual") && is_refused(MUTANT, "other"));
    assert!(!is_refused(MUTANT, "new") && !scene.top.join("../shared/new").exists());
}

#[test]
fn links_between_packages_and_absolute_ones_lead_to_the_copy() {
    let scene = Scene::new(&[("core/a", "1"), ("packages/@shop/other/b", "")]);
    symlink("../../core", scene.top.join("packages/@shop/core")).unwrap();
    symlink(scene.top.join("core"), scene.top.join("absolute")).unwrap();
    assert_eq!(
        scene.sandbox().run(Code::Real, "printf 2 >core/a; cat packages/@shop/core/a absolute/a").0,
        "22"
    );
}

#[test]
fn a_refresh_sees_an_edit_that_keeps_the_size_and_the_time() {
    let scene = Scene::new(&[("a", "1"), ("gone/b", "")]);
    let (file, start) = (scene.top.join("a"), SystemTime::now());
    let time = file.metadata().unwrap().modified().unwrap();
    std::thread::sleep(Duration::from_millis(50));
    drop(scene.sandbox());
    fs::write(&file, "2").and_then(|()| fs::File::open(&file)?.set_modified(time)).unwrap();
    fs::remove_dir_all(scene.top.join("gone")).unwrap();
    assert_eq!(scene.sandbox().run(Code::Real, "cat a; ls").0, "2a\n");
    assert!(scene.moment_since(start).changed.contains(&file));
    assert!(scene.moment_since(SystemTime::now() + Duration::from_secs(5)).changed.is_empty());
}

#[test]
fn the_store_gives_up_the_copies_that_nobody_uses_beyond_its_bound() {
    let scene = Scene::new(&[("a", "12345")]);
    let shell = scene.sandbox();
    scene.store.tidy_to(0);
    assert_eq!(scene.store.bytes(), 10);
    drop(shell);
    scene.store.tidy_to(7);
    assert_eq!(scene.store.bytes(), 5);
}
