"""On a full or read-only home, a command does its job or changes nothing, and names that disk."""

import json
import subprocess
from contextlib import suppress

import pytest
from support import run_pps, tree, write


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", path]
    try:
        subprocess.run(mount, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the right to mount a small tmpfs")
    yield path
    subprocess.run(["umount", "-l", path], check=True)


def test_every_kind_of_write(disk, folder):
    device = {"folder": folder, "home": disk / "home"}
    run_pps("init", folder, **device)
    run_pps("note", "write", "kept", "one", **device)
    run_pps("index", "--no-vectors", **device)
    write(folder, "knowledge/only.md", "Typed in an editor, the only copy.\n")
    with suppress(OSError), open(disk / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(4096))
    for command in (
        ("note", "append", "kept", "two"),
        ("note", "append", "kept", "three"),
        ("note", "write", "new", "four"),
        ("note", "delete", "only"),
        ("log", "add", "five " * 2000),
        ("crystal", "add", "six"),
        ("inventory", "add", "hat", "clothes"),
        ("anchor", "save", "dawn", "A gull."),
    ):
        before = tree(folder)
        done = run_pps(*command, check=False, **device)
        assert (tree(folder) != before) == (done.returncode == 0), (command, done.stderr)
        assert done.returncode == 0 or str(disk) in done.stderr, (command, done.stderr)
    assert (folder / "knowledge/only.md").exists()


def test_a_read_only_home_is_named_as_the_cause(disk, folder):
    device = {"folder": folder, "home": disk / "home"}
    run_pps("init", folder, **device)
    run_pps("note", "write", "kept", "one", **device)
    run_pps("index", "--no-vectors", **device)
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    before = tree(folder)
    calls = [
        (["hook"], json.dumps({"hook_event_name": event, "session_id": "s", "prompt": "Moor it"}))
        for event in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
    ]
    commands = ("search one", "status", "doctor", "rebuild", "log add two", "note write new three")
    for command, given in [*calls, *((command.split(), "") for command in commands)]:
        done = run_pps(*command, input=given, check=False, **device)
        assert done.returncode == 1, (command, done.stderr)  # to a client, 2 erases the prompt
        assert str(disk) in done.stderr and "Read-only file system" in done.stderr, done.stderr
        assert "unexpected" not in done.stderr
    assert tree(folder) == before
