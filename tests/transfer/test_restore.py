import errno
import hashlib
import json
import os
import shutil
import stat
import sys
import zipfile
from pathlib import Path

import pytest
from support import run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import FileChanged, PpsError
from pps_sync.transfer.backup import archive, restore

FIRST_FORMAT = Path(__file__).with_name("backup-format-1.zip")  # never to be written again
NOTES = {"folder/a.md": b"alpha " * 50, "folder/sub/b.md": b"beta"}


@pytest.fixture
def target(tmp_path):
    return tmp_path / "new" / "restored"


@pytest.fixture
def build(tmp_path):
    """An archive made from the manual's description, with the manifest listing `listed`."""

    def built(members=NOTES, *, listed=None, kind=stat.S_IFREG, method=8, **manifest):
        files = [
            {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            | {"mtime_ns": 10**18, "mode": 0o644}
            for name, data in (listed or members).items()
        ]
        manifest = {"format": 1, "created": "2026-03-10T12:00:00.000Z", "files": files} | manifest
        with zipfile.ZipFile(path := tmp_path / "built.zip", "w") as zipped:
            for name, data in members.items():
                member = zipfile.ZipInfo(name)
                member.external_attr = (kind | 0o644) << 16
                zipped.writestr(member, data, method)
            zipped.writestr("pps-backup.json", json.dumps(manifest))
        return path

    return built


@pytest.fixture
def refused(tmp_path, target):
    def check(file, cause):
        before = sorted(tmp_path.rglob("*")), tree(tmp_path)
        with pytest.raises(PpsError, match=cause):
            Memory.restore(file, target)
        assert (sorted(tmp_path.rglob("*")), tree(tmp_path)) == before

    return check


def test_the_first_format_still_opens(target):
    assert Memory.restore(FIRST_FORMAT, target).files == 3
    assert tree(target)["knowledge/Café.md"] == "# Café\n\nOpen on Fridays.\n".encode()


def test_fields_from_a_later_version_are_passed_over(build, target):
    assert Memory.restore(build(comment="new"), target).files == 2


@pytest.mark.parametrize(
    "name",
    [
        *("folder/../up.md", "folder/a/../../up.md", "../up.md", "/up.md", "folder//up.md"),
        *("folder/C:/up.md", "folder/C:up.md", "folder/..\\up.md", "folder/./a.md", "up.md"),
        *("escaped/..%2Fup%5C.md", "escaped/%2Fup%5C.md", "escaped/a%00.md", "escaped/a.md"),
        "folder/.GIT/hooks/pre-commit",
    ],
)
def test_an_unsafe_path_refuses_the_whole_archive(build, refused, name):
    refused(build(NOTES | {name: b"x"}), "not a safe path")


@pytest.mark.parametrize("path", ["..\\up", "C:up", "a.md:stream", "sub/NUL.md", ".. /a", "a./b"])
def test_names_that_mean_something_else_on_windows_are_known(path):
    assert archive.fits_system(path, "posix")
    assert not archive.fits_system(path, "nt")
    assert archive.fits_system("console/café 1.md", "nt")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": stat.S_IFLNK}, "is a link"),
        ({"format": 2, "files": "another shape"}, "format 2.*upgrade"),
        ({"files": [{"name": 1}]}, "damaged.*pps-backup.json"),
        ({"method": zipfile.ZIP_BZIP2}, "another method"),
        ({"listed": NOTES | {"folder/sub/b.md": b"BETA"}}, "b.md' does not match its checksum"),
        ({"listed": NOTES | {"folder/sub/b.md": b"b"}}, "listed size"),
        ({"listed": NOTES | {"folder/c.md": b""}}, "c.md' is missing"),
        ({"listed": {"folder/a.md": NOTES["folder/a.md"]}}, "b.md' is not listed"),
    ],
)
def test_an_altered_archive_is_refused(build, refused, change, cause):
    refused(build(**change), cause)


def test_a_second_member_of_the_same_name_is_refused(build, refused):
    with zipfile.ZipFile(file := build(), "a") as zipped, pytest.warns(match="Duplicate"):
        zipped.writestr("folder/a.md", "another")
    refused(file, "one name")


def test_paths_that_the_disk_takes_for_one_are_refused(build, refused):
    refused(build(NOTES | {"folder/sub": b"a file too"}), "one name on this disk")


def test_what_is_no_backup_is_named_for_what_it_is(build, refused, tmp_path):
    whole = build().read_bytes()
    refused(write(tmp_path, "half.zip", whole[: len(whole) // 2]), "cut short")
    refused(write(tmp_path, "page.zip", "<html>Sign in</html>"), "not a ZIP archive")
    refused(tmp_path / "absent.zip", "is not a file")
    with zipfile.ZipFile(other := tmp_path / "other.zip", "w") as zipped:
        zipped.writestr("conversations.json", "[]")
    refused(other, "has no pps-backup.json")


def test_a_flipped_byte_is_refused_or_changes_no_content(build, target, tmp_path):
    whole, outcomes = build().read_bytes(), set()
    for at in range(0, len(whole), 5):
        file = write(tmp_path, "x.zip", whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        try:
            Memory.restore(file, target)
        except PpsError as error:
            assert "cannot write" not in str(error)
            assert not target.parent.exists()
            outcomes.add("refused")
        else:
            assert {f"folder/{path}": data for path, data in tree(target).items()} == NOTES
            shutil.rmtree(target.parent)
            outcomes.add("restored")
    assert outcomes == {"refused", "restored"}


def test_an_archive_that_expands_past_the_limit_is_refused(build, refused, monkeypatch):
    monkeypatch.setattr(archive, "FREE_BYTES", 1 << 20)
    refused(build({"folder/zeros": bytes(4 << 20)}), "past the limit of 1 MiB plus 100 times")


def test_too_little_room_is_found_before_writing(build, refused, monkeypatch, tmp_path):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=5000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    refused(build(), "needs 8,192 bytes.*5,000 free")


@pytest.mark.parametrize("step", ["sync_file", "move_file"])
def test_a_failure_half_way_takes_everything_back(build, refused, monkeypatch, step):
    real, calls = getattr(restore, step), []

    def fail_second(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(restore, step, fail_second)
    refused(build(), "No space left")


def test_only_what_is_missing_is_added(build, target):
    write(target, "a.md", NOTES["folder/a.md"])
    write(target, "sub/mine.md", "mine")
    report = Memory.restore(build(), target)
    assert (report.files, report.unchanged) == (1, 1)
    assert sorted(os.listdir(target)) == ["a.md", "sub"]
    assert sorted(tree(target / "sub")) == ["b.md", "mine.md"]


@pytest.mark.parametrize("path", ["sub/b.md", "sub", "sub/b.md/inner", "sub/.b.md.icloud"])
def test_anything_in_the_way_refuses_it_all(build, refused, target, path):
    write(target, path, "BETA")
    refused(build(), "exists and differs")


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize(("link", "to"), [("sub", "outside"), ("a.md", "outside/absent.md")])
def test_a_link_already_there_is_not_followed(build, refused, target, tmp_path, link, to):
    (tmp_path / "outside").mkdir()
    target.mkdir(parents=True)
    (target / link).symlink_to(tmp_path / to)
    refused(build(), "exists and differs")


def test_a_file_that_arrives_during_the_restore_is_kept(build, target, monkeypatch):
    monkeypatch.setattr(restore, "sync_file", lambda _: write(target, "sub/b.md", "synced"))
    with pytest.raises(FileChanged):
        Memory.restore(build(), target)
    assert tree(target) == {"sub/b.md": b"synced"}


def test_the_command_fails_with_the_cause(build, target, home):
    done = run_pps("restore", build(format=2), target, folder=None, home=home, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "upgrade pps-sync" in done.stderr
