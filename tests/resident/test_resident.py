"""One resident does the work of the others, and they get what they would have got alone."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from resident_support import QUESTION, RULE
from support import eventually, write

import pps_sync
from pps_sync.resident.client import addresses_in


def printed(done):
    return done.returncode, done.stdout, done.stderr


def test_commands_print_the_same_and_import_next_to_nothing(device, monkeypatch):
    write(device.folder, "knowledge/Diary.md", "---\nprivate: true\n---\nThe ferry bores me. Ä")
    device.run("index")
    monkeypatch.chdir(device.folder / "knowledge")
    handed = [
        ("search", "ferry"),
        ("--dir", device.folder, "search", "pier", "--json"),
        ("search", '"no such words"'),
        ("search", "ferry", "--project", os.path.join("..", "..", device.project.name)),
        ("search", "ferry", "--project", "mistyped"),
        ("related", "Tides"),
        ("anchor", "search", "ferry"),
        ("texture", "search", "ferry"),
        ("recall", "ferry"),
    ]
    failing = [("related", "nothing"), ("search", "--limit", "many")]
    alone = [printed(device.run(*words, check=False)) for words in handed + failing]
    assert "bores me" in alone[0][1] and "bores me" not in alone[8][1]
    device.watch()
    beside = [device.run(*words, check=False) for words in handed + failing]
    assert [printed(done) for done in beside] == alone
    for done in beside[: len(handed)]:
        assert done.was_handed_over
    assert not beside[0].imported & {"numpy", "sqlite3"}


def test_a_hook_is_answered_stored_and_not_told_twice(device):
    device.watch()
    place = ("--home", device.home)
    first = device.hook("UserPromptSubmit", *place, prompt=QUESTION, env={"PPS_HOME": None})
    again = device.hook("UserPromptSubmit", prompt=f"{QUESTION} Say it again.")
    inner = device.hook("UserPromptSubmit", prompt="A writer's prompt", env={"PPS_INTERNAL": "1"})
    assert first.was_handed_over and again.was_handed_over and inner.was_handed_over
    assert not again.imported & {"click", "typing", "pathlib", "logging"}
    assert RULE in first.stdout and RULE not in again.stdout
    assert (device.lines_with(QUESTION), device.lines_with("A writer's prompt")) == (2, 0)


def test_a_file_is_found_before_the_watcher_hears_of_it_and_a_new_setting_holds_at_once(device):
    device.watch("--poll")
    write(device.folder, "Birds.md", "A kittiwake nests on the pier.")
    found = device.run("search", "kittiwake", "--mode", "keyword")
    device.run("config", "capture_exclude", device.scratch)
    excluded = device.hook("UserPromptSubmit", prompt=QUESTION)
    assert found.was_handed_over and excluded.was_handed_over
    assert "Birds.md" in found.stdout and device.lines_with(QUESTION) == 0


def test_only_the_resident_of_the_folder_that_is_meant_answers(device, tmp_path):
    device.watch()
    device.run("init", tmp_path / "other")
    for default, is_ours in ((tmp_path / "other", False), (device.folder, True)):
        device.run("config", "folder", default)
        done = device.run("search", "ferry", env={"PPS_DIR": None})
        assert (done.was_handed_over, "north pier" in done.stdout) == (is_ours, is_ours)


@pytest.mark.parametrize("env", [{"TZ": "LHS-11"}, {"PPS_MODEL": "onnx:elsewhere"}])
def test_a_caller_in_other_circumstances_works_alone(device, env):
    device.watch()
    done = device.run("search", "ferry", "--mode", "keyword", env=env)
    assert "north pier" in done.stdout and not done.was_handed_over


def test_a_caller_of_another_version_works_alone_and_an_outdated_resident_makes_way(device):
    other = device.scratch / "other-version"
    shutil.copytree(Path(pps_sync.__file__).parent, other / "pps_sync")
    installed = {"program": [sys.executable, "-P", "-m", "pps_sync"], "env": {"PYTHONPATH": other}}
    resident = device.watch(**installed)
    assert "north pier" in (done := device.run("search", "ferry")).stdout
    assert not done.was_handed_over
    assert RULE in device.hook("UserPromptSubmit", prompt=QUESTION).stdout
    server = device.server()
    server.call("store_message", content="The lamp was trimmed.")
    assert (device.lines_with(QUESTION), device.lines_with("The lamp was trimmed.")) == (1, 1)
    assert device.resident() == resident.pid

    with (other / "pps_sync" / "errors.py").open("a") as source:
        source.write("# upgraded\n")
    eventually(lambda: device.resident() == server.process.pid)
    assert device.run("search", "ferry").was_handed_over and resident.poll() is None


def test_servers_keep_their_own_directory_and_go_on_when_the_resident_ends(device):
    repository = device.scratch / "harbour"
    subprocess.run(["git", "init", "-q", repository], check=True)
    servers = [device.server()]
    eventually(device.resident)
    servers += [device.server(cwd=repository), device.server()]
    assert servers[1].call("remember", text="Tar the hull in May.")["project"] == "harbour"
    assert "Tar the hull" in str(servers[1].call("search", query="hull"))
    assert "Tar the hull" in str(servers[1].call("search", query="hull", project="."))
    assert servers[2].call("remember", text="Oil the winch.")["project"] is None
    for end in (lambda process: process.stdin.close(), lambda process: process.kill()):
        (ending,) = (s for s in servers if s.process.pid == device.resident())
        servers.remove(ending)
        end(ending.process)
        ending.process.wait(60)
        assert all(
            RULE in str(server.call("search", query="ferry", everywhere=True)) for server in servers
        )
        assert device.resident() in [server.process.pid for server in servers]
    write(device.folder, "Birds.md", "A kittiwake nests on the pier.")
    eventually(lambda: "Birds.md" in str(servers[0].call("search", query="kittiwake")))


def test_only_the_resident_watches_and_loads_the_model_until_it_ends(device):
    profiled = {"PYTHONPROFILEIMPORTTIME": "1"}
    first, second, server = device.watch(), device.watch(env=profiled), device.server(env=profiled)
    assert f"through process {first.pid}" in second.errors()
    server.call("note_write", path="Birds", content="A kittiwake nests on the pier.")
    assert "kittiwake" in str(server.call("search", query="gulls", mode="vector"))
    for follower in (second, server.process):
        assert "onnxruntime" not in follower.errors() and "watchdog" not in follower.errors()
    server.process.kill()
    first.kill()
    eventually(lambda: device.resident() == second.pid)
    write(device.folder, "Boats.md", "A coble.")
    eventually(lambda: "indexed" in second.errors())


def test_a_follower_writes_in_a_child_process_that_soon_ends(device):
    device.watch()
    server = device.server()
    follower = psutil.Process(server.process.pid)
    before = set(follower.children(recursive=True))  # on Windows, `pps` is itself a launcher
    server.call("store_message", content="The lamp was trimmed.")
    assert set(follower.children(recursive=True)) > before
    eventually(lambda: set(follower.children(recursive=True)) == before, 60)
    server.call("store_message", content="The wick was cut.")
    assert (device.lines_with("The lamp was trimmed."), device.lines_with("The wick")) == (1, 1)


def test_a_watcher_with_other_options_watches_for_itself(device):
    device.watch("--no-vectors")
    assert "through" not in device.watch().errors()


def test_no_command_starts_a_resident(device):
    device.run("search", "ferry")
    device.hook("UserPromptSubmit", prompt=QUESTION)
    assert device.resident() is None


def test_a_deleted_address_file_is_written_again(device):
    resident = device.watch("--no-vectors")
    next(device.home.rglob("resident.json")).unlink()
    eventually(lambda: device.resident() == resident.pid)


@pytest.mark.skipif(sys.platform == "win32", reason="test_channel.py reads the pipe's rights")
def test_the_socket_is_closed_to_other_users(device):
    device.watch("--no-vectors")
    (resident,) = addresses_in(str(device.home))
    assert stat.S_IMODE(os.stat(resident.address).st_mode) == 0o600
    assert any(not path.stat().st_mode & 0o077 for path in Path(resident.address).parents)
