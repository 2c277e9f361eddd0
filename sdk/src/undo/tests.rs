//! A test and a user, who take turns at the files of a real folder.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::ledger::Ledger;
use super::leftovers::Leftovers;
use super::{Change, Folders, finish_undoing};
use crate::basics::entries;
use crate::os::FileMonitor;

struct Scene {
    folders: Folders,
    ledger: Ledger,
    paths: Vec<PathBuf>,
    leftovers: Leftovers,
    _folder: tempfile::TempDir,
}

impl Scene {
    /// A project with one file, `data`, which holds "old".
    fn with(monitor: Option<FileMonitor>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::write(root.join("data"), "old").unwrap();
        let folders = Folders { state: root.join(".sm"), root };
        Self {
            folders,
            ledger: Ledger::new(monitor),
            paths: Vec::new(),
            leftovers: Leftovers::default(),
            _folder: folder,
        }
    }

    fn new() -> Self {
        Self::with(FileMonitor::new())
    }

    fn at(&self, name: &str) -> PathBuf {
        self.folders.root.join(name)
    }

    fn announce(&mut self, verb: &str, name: &str, source: &str) {
        for (path, change) in Change::expand(verb, &self.at(name), &self.at(source)).unwrap() {
            self.ledger.announce(&self.folders, &path, change).unwrap();
            if !self.paths.contains(&path) {
                self.ledger.hold(&path);
                self.paths.push(path);
            }
        }
    }

    fn test_writes(&mut self, name: &str, text: &str) {
        self.announce("write", name, "");
        fs::write(self.at(name), text).unwrap();
    }

    fn test_makes_folder(&mut self, name: &str) {
        self.announce("create", name, "");
        fs::create_dir_all(self.at(name)).unwrap();
    }

    fn user_saves_in_place(&self, name: &str) {
        fs::write(self.at(name), "mine").unwrap();
    }

    fn user_saves_by_renaming(&self, name: &str) {
        fs::write(self.at("draft"), "mine").unwrap();
        fs::rename(self.at("draft"), self.at(name)).unwrap();
    }

    fn undo(&mut self) -> Vec<String> {
        self.ledger.release(&self.folders, &std::mem::take(&mut self.paths), &self.leftovers)
    }

    fn next_run_finishes(&self) -> Vec<String> {
        finish_undoing(&self.folders.root, &self.folders.state)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.at(name)).ok()
    }

    fn kept(&self, name: &str) -> Vec<String> {
        entries(&self.at(".sm/kept").join(name)).map(|file| fs::read_to_string(file).unwrap()).collect()
    }
}

#[test]
fn what_only_the_tests_did_is_undone_without_a_word() {
    let mut scene = Scene::new();
    let modified = |scene: &Scene| scene.at("data").metadata().unwrap().modified().unwrap();
    let before = modified(&scene);
    scene.test_writes("data", "one");
    scene.test_writes("data", "two");
    scene.test_makes_folder("out/deep");
    scene.test_writes("out/deep/new", "three");
    scene.announce("rename", "moved", "out");
    fs::rename(scene.at("out"), scene.at("moved")).unwrap();
    scene.announce("copy", "copied", "data");
    fs::copy(scene.at("data"), scene.at("copied")).unwrap();
    scene.announce("write", "draft", "");
    let mut still_open = fs::File::create(scene.at("draft")).unwrap();
    scene.announce("rename", "data", "draft");
    fs::rename(scene.at("draft"), scene.at("data")).unwrap();
    still_open.write_all(b"four").unwrap();
    drop(still_open);
    assert_eq!(scene.undo(), [""; 0]);
    assert_eq!((scene.read("data").unwrap(), modified(&scene)), ("old".into(), before));
    assert_eq!(entries(&scene.folders.root).count(), 2, "only data and .sm are left");
    assert_eq!(entries(&scene.at(".sm/undo")).count(), 0);
}

#[test]
fn a_save_stays_and_the_earlier_version_is_kept() {
    for save in [Scene::user_saves_in_place, Scene::user_saves_by_renaming] {
        let mut scene = Scene::new();
        scene.test_writes("data", "dirty");
        save(&scene, "data");
        assert!(scene.undo()[0].starts_with("data was left as it is"));
        assert_eq!((scene.read("data").unwrap(), scene.kept("data")), ("mine".into(), vec!["old".into()]));
    }
}

#[test]
fn a_save_while_the_test_holds_the_file_open_stays() {
    let mut scene = Scene::new();
    scene.announce("write", "data", "");
    let handle = fs::File::options().write(true).open(scene.at("data")).unwrap();
    scene.user_saves_in_place("data");
    scene.ledger.update_records();
    drop(handle);
    scene.undo();
    assert_eq!(scene.read("data").unwrap(), "mine");
}

#[test]
fn a_save_while_the_leader_holds_the_file_open_is_not_written_over() {
    let mut scene = Scene::new();
    scene.announce("write", "data", "");
    let _handle = fs::File::options().write(true).open(scene.at("data")).unwrap();
    assert_eq!(scene.ledger.for_own_change(&scene.at("data"), Change::Write), Some(Change::Write));
    scene.user_saves_in_place("data");
    assert_eq!(scene.ledger.for_own_change(&scene.at("data"), Change::Write), None);
}

#[test]
fn a_save_that_one_test_overwrites_while_another_holds_the_file_open_is_kept() {
    let mut scene = Scene::new();
    scene.announce("write", "data", "");
    let _handle = fs::File::options().write(true).open(scene.at("data")).unwrap();
    scene.user_saves_in_place("data");
    scene.test_writes("data", "dirty");
    assert_eq!(scene.kept("data"), ["mine"]);
}

#[test]
fn a_save_that_a_test_then_overwrites_is_what_comes_back() {
    let mut scene = Scene::new();
    scene.test_writes("data", "dirty");
    scene.user_saves_in_place("data");
    scene.test_writes("data", "dirtier");
    scene.undo();
    assert_eq!(scene.read("data").unwrap(), "mine");
}

#[test]
fn a_new_file_in_a_folder_that_a_test_made_stays() {
    let mut scene = Scene::new();
    scene.test_makes_folder("out");
    scene.test_writes("out/result", "dirty");
    scene.user_saves_in_place("out/notes");
    assert!(scene.undo()[0].starts_with("out was left as it is"));
    assert_eq!((scene.read("out/notes"), scene.read("out/result")), (Some("mine".into()), None));
}

#[test]
fn a_file_that_the_user_deletes_stays_deleted_and_one_that_a_test_deletes_comes_back() {
    for (is_announced, expected) in [(false, None), (true, Some("old".to_owned()))] {
        let mut scene = Scene::new();
        scene.test_writes("data", "dirty");
        if is_announced {
            scene.announce("remove", "data", "");
        }
        fs::remove_file(scene.at("data")).unwrap();
        scene.undo();
        assert_eq!(scene.read("data"), expected);
    }
}

#[test]
fn where_files_cannot_be_watched_no_version_is_lost() {
    let mut scene = Scene::with(None);
    scene.test_writes("data", "dirty");
    scene.user_saves_in_place("data");
    assert!(scene.undo()[0].contains("cannot tell who changed data"));
    assert_eq!((scene.read("data").unwrap(), scene.kept("data")), ("old".into(), vec!["mine".into()]));
    scene.test_writes("data", "dirty");
    scene.user_saves_by_renaming("data");
    scene.undo();
    assert_eq!(scene.read("data").unwrap(), "mine");
}

#[test]
fn the_next_run_finishes_what_a_killed_one_began() {
    let mut scene = Scene::new();
    scene.test_writes("data", "dirty");
    scene.test_makes_folder("out");
    scene.test_writes("out/new", "dirty");
    scene.test_writes("saved", "dirty");
    scene.ledger.update_records();
    scene.user_saves_in_place("saved");
    assert_eq!(scene.next_run_finishes().len(), 2);
    assert_eq!([scene.read("data").unwrap(), scene.read("saved").unwrap()], ["old", "mine"]);
    assert!(!scene.at("out").exists() && scene.next_run_finishes().is_empty());
}

#[test]
fn a_database_and_its_log_are_put_back_together_or_not_at_all() {
    for is_saved in [false, true] {
        let mut scene = Scene::new();
        scene.announce("database", "data", "");
        fs::write(scene.at("data"), "rows").unwrap();
        fs::write(scene.at("data-wal"), "more rows").unwrap();
        if is_saved {
            scene.user_saves_in_place("data");
        }
        scene.undo();
        assert_eq!(scene.at("data-wal").exists(), is_saved);
    }
}

#[test]
fn what_a_tests_program_left_goes_only_if_the_tests_usually_remove_it() {
    for (name, goes) in [("out/result", true), ("out/notes", false)] {
        let mut scene = Scene::new();
        scene.leftovers.usual = Some([scene.at("out"), scene.at("out/result")].into());
        scene.test_makes_folder("out");
        fs::write(scene.at(name), "unannounced").unwrap();
        assert_eq!(scene.undo().len(), 1);
        assert_eq!((!scene.at("out").exists(), scene.kept(name) == ["unannounced"]), (goes, goes));
    }
}

#[test]
fn a_log_that_has_changed_since_a_kill_keeps_its_database_as_it_is() {
    let mut scene = Scene::new();
    scene.announce("database", "data", "");
    fs::write(scene.at("data"), "rows").unwrap();
    scene.ledger.update_records();
    scene.user_saves_in_place("data-wal");
    scene.next_run_finishes();
    assert_eq!([scene.read("data").unwrap(), scene.read("data-wal").unwrap()], ["rows", "mine"]);
}

#[test]
fn a_connection_that_reuses_a_handle_excuses_no_stranger_and_one_that_only_looks_does_no_harm() {
    for (stranger_commits, expected) in [(true, "rows"), (false, "old")] {
        let mut scene = Scene::new();
        scene.announce("database", "data", "");
        let mut own = fs::File::options().write(true).open(scene.at("data")).unwrap();
        own.write_all(b"rows").unwrap();
        scene.announce("database", "data", "");
        scene.ledger.note_connected(&scene.at("data"));
        let stranger = fs::File::options().write(true).open(scene.at("data")).unwrap();
        if stranger_commits {
            fs::write(scene.at("data-wal"), "more rows").unwrap();
        }
        drop((own, stranger));
        scene.undo();
        assert_eq!(
            (scene.read("data").unwrap().as_str(), scene.at("data-wal").exists()),
            (expected, stranger_commits)
        );
    }
}

#[test]
fn a_save_whose_events_look_like_the_tests_own_stays() {
    let mut scene = Scene::new();
    scene.announce("write", "data", "");
    let handle = fs::File::options().write(true).open(scene.at("data")).unwrap();
    scene.user_saves_in_place("data");
    drop(handle);
    scene.undo();
    assert_eq!(scene.read("data").unwrap(), "mine");
}
