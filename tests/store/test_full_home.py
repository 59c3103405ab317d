"""With the home's disk full, a command does its job or changes nothing, and names that disk."""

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
