import signal
import subprocess
import sys

import pytest
from support import PPS, pps_env, pps_json, run_pps, write

UNTIL_STDIN_ENDS = [sys.executable, "-c", "import sys; print('up', flush=True); sys.stdin.read()"]


@pytest.fixture
def here(folder, home):
    return {"folder": folder, "home": home}


@pytest.fixture
def running(here):
    command = [*PPS, "lock", "run", "work", "--", *UNTIL_STDIN_ENDS]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=pps_env(**here), **pipes) as process:
        assert process.stdout.readline().strip() == b"up"
        yield process


def test_a_claim_outlives_its_command_and_nothing_is_indexed(here, folder, home, tmp_path):
    write(folder, "note.md", "walrus")
    other = {"folder": folder, "home": tmp_path / "other"}
    run_pps("lock", "acquire", "work", "--context", "maps", **here)
    assert run_pps("lock", "acquire", "work", "--wait", "0.3", check=False, **other).returncode == 3
    run_pps("lock", "acquire", "work", "--renew", **here)
    assert pps_json("lock", "status", "work", **other)["holder"]["context"] == "maps"
    assert pps_json("lock", "release", "work", **here)["released"]
    assert list(folder.glob("locks/*")) == []
    assert list(home.glob("folders/*/indices")) == []


@pytest.mark.parametrize(
    ("command", "status"), [([sys.executable, "-c", "exit(7)"], 7), (["./no-such-program"], 127)]
)
def test_run_gives_the_commands_exit_status(here, folder, command, status):
    assert run_pps("lock", "run", "work", "--", *command, check=False, **here).returncode == status
    assert list(folder.glob("locks/*")) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_run_keeps_its_lock_until_a_signal_ends_the_command(here, folder, running):
    assert run_pps("lock", "release", "work", check=False, **here).returncode == 3
    running.terminate()
    assert running.wait(60) == 128 + signal.SIGTERM
    assert list(folder.glob("locks/*")) == []


def test_a_killed_process_is_reclaimed_at_once(here, running):
    running.kill()
    running.wait(60)
    assert [claim["why"] for claim in pps_json("lock", "status", **here)["claims"]] == ["dead"]
    assert pps_json("lock", "acquire", "work", **here)["live"]
