import os
from types import SimpleNamespace

import pytest
from sm_worker.guard import descriptors
from sm_worker.guard.asking import Guard
from sm_worker.guard.hooks import Hooks

CREATING = os.O_WRONLY | os.O_CREAT


@pytest.fixture
def questions(tmp_path, monkeypatch):
    """What the hooks ask for one audit event, in a folder with `old`, a link to it, and the worker's `private`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").touch()
    (tmp_path / "link").symlink_to("old")

    def see(event, *arguments):
        asked = []
        guard = SimpleNamespace(folder="/guard/", ask=lambda *question: asked.append(" ".join(question)))
        Hooks(guard, [str(tmp_path / "private")]).see(event, arguments)
        return [question.replace(f"{tmp_path}/", "").strip() for question in asked]

    return see


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (("open", "new", "w", CREATING), "write new"),
        (("open", b"link", "w", CREATING), "write old"),
        (("os.remove", "link", -1), "remove link"),
        (("os.utime", "old", None, None, -1), "touch old"),
        (("os.rename", "old", "new", -1, -1), "rename new old"),
        (("os.rename", "old", "private/new", -1, -1), "remove-tree old"),
        (("os.rename", "private/new", "old", -1, -1), "move-in old private/new"),
        (("sqlite3.connect", "file:old?cache=shared"), "database old"),
        (("sqlite3.connect", "file:old?mode=ro"), "read-database old"),
    ],
)
def test_a_change_is_announced_with_its_real_path(questions, event, expected):
    assert questions(*event) == [expected]


@pytest.mark.parametrize(
    "event",
    [
        ("open", "old", "r", os.O_RDONLY),
        ("open", "old", "x", CREATING | os.O_EXCL),
        ("open", "missing", "r+", os.O_RDWR),
        ("open", "private/new", "w", CREATING),
        ("os.mkdir", "old", 0o777, -1),
        ("sqlite3.connect", ":memory:"),
    ],
)
def test_what_can_change_nothing_of_the_users_is_not_announced(questions, event):
    assert questions(*event) == []


def test_a_descriptor_is_followed_without_proc_or_else_is_unknown(questions, tmp_path, monkeypatch):
    monkeypatch.setattr(descriptors, "_from_proc", lambda _descriptor: "/")
    folder, file = os.open(tmp_path, os.O_RDONLY), os.open("old", os.O_RDONLY)
    assert questions("os.remove", "old", folder) == ["remove old"]
    assert questions("os.truncate", file, 0) == ["unknown"]


def test_the_hooks_call_nothing_that_a_test_can_patch(questions, monkeypatch):
    with monkeypatch.context() as patch:
        for name in ("os.path.realpath", "os.path.abspath", "os.lstat", "os.getcwd", "os.fsdecode"):
            patch.setattr(name, None)
        asked = questions("open", "link", "w", CREATING)
    assert asked == ["write old"]


def test_with_no_guard_to_answer_only_the_real_code_may_go_on(tmp_path):
    guard = Guard(str(tmp_path))
    guard.ask("remove", "precious")
    guard.has_mutant = True
    with pytest.raises(PermissionError, match="remove precious"):
        guard.ask("remove", "precious")
