import os

import pytest
from sm_worker.guard import asking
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
        monkeypatch.setattr(asking, "ask", lambda *question: asked.append(" ".join(question)))
        Hooks(str(tmp_path), [str(tmp_path / "private")]).see(event, arguments)
        return [question.replace(f"{tmp_path}/", "").strip() for question in asked]

    return see


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (("open", "new", "w", CREATING), "write new"),
        (("open", b"link", "w", CREATING), "write link"),
        (("os.remove", "link", -1), "remove link"),
        (("os.utime", "old", None, None, -1), "write old"),
        (("os.rename", "old", "private/new", -1, -1), "remove old"),
        (("os.rename", "private/new", "old", -1, -1), "replace old"),
        (("sqlite3.connect", "file:old?cache=shared"), "write old"),
    ],
)
def test_a_change_is_announced_with_its_absolute_path(questions, event, expected):
    assert questions(*event) == [expected]


@pytest.mark.parametrize(
    "event",
    [
        ("open", "old", "r", os.O_RDONLY),
        ("open", "old", "x", CREATING | os.O_EXCL),
        ("sqlite3.connect", "file:old?mode=ro"),
        ("open", "private/new", "w", CREATING),
        ("os.mkdir", "old", 0o777, -1),
        ("sqlite3.connect", ":memory:"),
    ],
)
def test_what_can_change_nothing_of_the_users_is_not_announced(questions, event):
    assert questions(*event) == []


def test_a_folders_descriptor_is_followed(questions, tmp_path):
    assert questions("os.remove", "old", os.open(tmp_path, os.O_RDONLY)) == ["remove old"]


def test_only_a_write_outside_the_sandbox_is_shared(tmp_path):
    hooks, heard = Hooks(str(tmp_path / "sandbox"), []), []
    hooks.on_activity = heard.append
    for name in ("sandbox/file", "sandbox-2/file"):
        hooks.see("open", (str(tmp_path / name), "w", CREATING))
    assert heard == ["shared"]


def test_the_hooks_call_nothing_that_a_test_can_patch(questions, monkeypatch):
    with monkeypatch.context() as patch:
        for name in ("os.path.realpath", "os.path.abspath", "os.lstat", "os.getcwd", "os.fsdecode"):
            patch.setattr(name, None)
        asked = questions("open", "link", "w", CREATING)
    assert asked == ["write link"]
