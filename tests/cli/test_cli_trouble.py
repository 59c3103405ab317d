"""Mistakes, missing models, odd locales and interruptions."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import PPS, eventually, jsonl, pps_env, pps_json, run_pps, write

from pps_sync import Memory

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["serach", "x"], 2, "serach"),
        (["search", "x", "--mode", "psychic"], 2, "keyword"),
        (["search", "x", "--sinse", "7d"], 2, "--sinse"),
        (["search", "x", "--since", "a while"], 2, "is not a time"),
        (["search", "x", "-n", "0"], 2, "from 1"),
        (["search", "x", "-n"], 2, "-n"),
        (["log", "add", " "], 2, "blank"),
        (["log", "add", "x", "--ns", "../up"], 2, "cannot be a namespace"),
        (["log", "show", "-n", "-1"], 2, "0 or more"),
        (["links"], 2, "give exactly one of"),
        (["config", "colour", "red"], 2, "choose from"),
        (["config", "rescan_seconds", "soon"], 2, "whole number"),
        (["config", "writer", "gpt-4"], 2, "openai:<model>"),
        (["config", "model", "all-MiniLM-L6-v2"], 2, "st:<name"),
        (["show", "nothing"], 1, "search again"),
        (["links", "nothing"], 1, "no note is called"),
        (["--dir", "no/such/folder", "index"], 1, "pps init"),
        (["--dir", "no/such/folder", "watch"], 1, "pps init"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(folder, home, command, status, message):
    done = run_pps(*command, folder=folder, home=home, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert list(folder.iterdir()) == []


def test_the_very_first_command_says_what_to_do(home):
    done = run_pps("search", "x", folder=None, home=home, check=False)
    assert done.returncode == 2
    assert "pps init" in done.stderr


def test_a_home_inside_the_folder_is_refused(folder):
    done = run_pps("index", folder=folder, home=folder / "home", check=False)
    assert done.returncode == 2
    assert "PPS_HOME" in done.stderr
    assert list(folder.iterdir()) == []


def test_indexing_an_empty_folder_fetches_the_model_quietly(folder, home, tmp_path):
    cache = {"HF_HUB_CACHE": str(tmp_path / "models")}
    assert "Fetching" not in run_pps("index", folder=folder, home=home, env=cache).stderr
    run_pps("log", "add", "Ana avoids peanuts", folder=folder, home=home)
    offline = cache | {"HF_HUB_OFFLINE": "1"}
    found = run_pps("search", "allergy", "--mode", "vector", folder=folder, home=home, env=offline)
    assert "peanuts" in found.stdout


def test_without_a_model_keywords_work_and_a_message_says_why(folder, home, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": tmp_path / "empty"}
    device = {"folder": folder, "home": home, "env": offline}
    write(folder, "ana.md", "Ana avoids peanuts")
    assert "keyword only" in run_pps("index", **device).stderr
    assert [hit["path"] for hit in pps_json("search", "peanuts", **device)] == ["ana.md"]
    status = pps_json("status", **device)
    assert status["vectors_pending"] == 1
    assert status["model_problem"]
    assert run_pps("search", "x", "--mode", "vector", check=False, **device).returncode == 1


@pytest.mark.parametrize("locale", [ASCII_LOCALE, {"PYTHONIOENCODING": "cp1252"}])
def test_cyrillic_and_emoji_under_a_locale_without_them(folder, home, locale):
    device = {"folder": folder, "home": home, "env": locale}
    write(folder, "note.md", "Паром 🚢 уходит")
    run_pps("log", "add", "-", input="Паром опоздал\n".encode(), **device)
    run_pps("log", "add", "Паром пришёл", **device)
    hits = pps_json("search", "-", "--mode", "keyword", input="паром".encode(), **device)
    assert {hit["text"] for hit in hits} == {"Паром 🚢 уходит", "Паром опоздал", "Паром пришёл"}


@posix_only
def test_cyrillic_options_under_an_ascii_locale(folder, home):
    device = {"folder": folder, "home": home, "env": ASCII_LOCALE}
    write(folder, "ferry.md", "# Ferry\n#паром")
    assert pps_json("log", "add", "hello", "--author", "Аня", **device)["author"] == "Аня"
    assert pps_json("links", "--tag", "паром", **device) == ["ferry.md"]


def test_a_memory_cannot_control_the_terminal(folder, home):
    write(folder, "note.md", "alarm \x1b[2J")
    shown = run_pps("show", "note.md", folder=folder, home=home).stdout
    assert "alarm" in shown
    assert "\x1b" not in shown


def write_log(folder, count):
    events = ({"t": 1772355600000 + n, "text": f"Tide reading {n}. " * 8} for n in range(count))
    write(folder, "memory/log/2026-03-01.jsonl", jsonl(*events))


@posix_only
def test_output_cut_short_by_a_pipe_is_no_error(folder, home):
    write_log(folder, 2000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PPS, "log", "show", "--json"], env=pps_env(folder, home), **pipes) as p:
        assert p.stdout.readline() == b"[\n"
        p.stdout.close()
        assert p.stderr.read() == b""


@posix_only
def test_ctrl_c_while_embedding_keeps_the_work_done(folder, home):
    total = 5000
    write_log(folder, total)
    with Memory(folder, home=home) as memory:
        process = subprocess.Popen(
            [*PPS, "index"],
            env=pps_env(folder, home),
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            eventually(lambda: memory.status().vectors_pending < total, timeout=120)
            pending = memory.status().vectors_pending
            process.send_signal(signal.SIGINT)
            stderr = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130, stderr
    assert b"Traceback" not in stderr
    assert 0 < pps_json("status", folder=folder, home=home)["vectors_pending"] <= pending


@posix_only
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", "search"),
        ("log a", "add"),
        ("search --si", "--since"),
        ("search x --mode k", "keyword"),
    ],
)
def test_bash_completes(folder, home, typed, offered):
    script = f"""
        eval "$(pps completion bash)"
        COMP_WORDS=(pps {typed}); COMP_CWORD={len(typed.split())}
        _pps_completion pps; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = pps_env(folder, home, {"PATH": path})
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, encoding="utf-8")
    assert done.stdout.split() == [offered], done.stderr


@posix_only
def test_a_cyrillic_file_name_is_read_under_an_ascii_locale(folder, home):
    (folder / "маяк.md").write_text("The lighthouse lamp.", encoding="utf-8")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    hits = pps_json(
        "search", "lamp", "--mode", "keyword", folder=folder, home=home, env=ascii_locale
    )
    assert [hit["path"] for hit in hits] == ["маяк.md"]
