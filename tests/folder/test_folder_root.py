import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput
from pps_sync.folder.root import MARKER, Folder


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes").mkdir()
    return Folder(tmp_path / "notes", tmp_path / "state", "laptop")


def test_init_can_be_repeated(folder):
    assert [folder.initialise(), folder.initialise()] == [True, False]
    assert folder.read(MARKER) == b'{"format": 1}\n'


def test_looking_writes_nothing_and_the_first_write_adds_the_marker(folder):
    assert (folder.absence(), folder.format_problem(), folder.read("a.md")) == (None, None, None)
    assert not os.listdir(folder.root)
    folder.write("a/b.md", b"x", expected=None)
    assert sorted(os.listdir(folder.root)) == ["a", MARKER]


def test_unmounted_folder_is_not_written_until_init(folder):
    folder.initialise()
    (folder.root / MARKER).unlink()
    with pytest.raises(FolderUnavailable, match="pps init"):
        folder.write("a.md", b"x", expected=None)
    assert not os.listdir(folder.root)
    folder.initialise()
    assert folder.absence() is None


def test_vault_without_a_marker_that_turns_empty_is_absent(folder):
    folder.expect_files()
    (folder.root / ".DS_Store").touch()
    assert "empty" in folder.absence()
    folder.accept_emptiness()
    assert folder.absence() is None


@pytest.mark.parametrize(
    "name",
    ["pps-format 2.json", ".pps-format.json.icloud", "pps-format.json.conflict1"],
)
def test_marker_renamed_by_the_sync_tool_still_counts(folder, name):
    folder.initialise()
    (folder.root / MARKER).rename(folder.root / name)
    folder.check_writable()
    assert os.listdir(folder.root) == [name]


def test_newer_format_is_refused_and_an_unreadable_one_only_named(folder):
    (folder.root / MARKER).write_bytes(b'\xef\xbb\xbf{"format": 2}')
    with pytest.raises(FolderUnavailable, match="upgrade"):
        folder.check_writable()
    (folder.root / MARKER).write_bytes(b"{")
    folder.check_writable()
    assert "cannot be read" in folder.format_problem()


@pytest.mark.parametrize("rel", ["../x", "a/../../x", "{outside}/x", "a\\b", "", "a\0", "link/x"])
def test_paths_cannot_leave_the_folder(folder, tmp_path, rel):
    (folder.root / "link").symlink_to(tmp_path)
    with pytest.raises(InvalidInput):
        folder.write(rel.format(outside=tmp_path), b"x", expected=None)
    assert not (tmp_path / "x").exists()


def test_file_edited_meanwhile_is_left_alone(folder):
    folder.write("a.md", b"theirs", expected=None)
    folder.write("b.md", b"other", expected=None)
    for change in (
        lambda: folder.write("a.md", b"ours", expected=b"old"),
        lambda: folder.write("a.md", b"ours", expected=None),
        lambda: folder.remove("a.md", expected=b"old"),
        lambda: folder.move("b.md", "a.md"),
    ):
        with pytest.raises(FileChanged):
            change()
    assert folder.read("a.md") == b"theirs"
    assert sorted(os.listdir(folder.root)) == ["a.md", "b.md", MARKER]


def test_evicted_file_is_not_replaced_by_a_new_one(folder):
    (folder.root / ".a.md.icloud").touch()
    with pytest.raises(FileChanged):
        folder.write("a.md", b"x", expected=None)


def test_only_one_of_several_writers_creates_a_file(folder):
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(folder.write, "a.md", b"%d" % n, expected=None) for n in range(8)]
    (winner,) = [n for n, attempt in enumerate(tries) if not attempt.exception()]
    assert folder.read("a.md") == b"%d" % winner


def test_private_file_stays_private_while_a_sync_client_holds_it(folder, monkeypatch):
    folder.write("a.md", b"old", expected=None)
    (folder.root / "a.md").chmod(0o600)
    refusals, replace = [OSError(errno.EBUSY, "busy")], os.replace

    def busy_once(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", busy_once)
    folder.write("a.md", b"new", expected=b"old")
    folder.move("a.md", "b/a.md")
    assert folder.read("b/a.md") == b"new"
    assert (folder.root / "b/a.md").stat().st_mode & 0o777 == 0o600
