"""No test reaches a real service manager: PATH holds only stand-ins, which record their calls."""

import json
import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import eventually, pps_json, run_pps, write
from sync_harness import require_tool

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.home.service import Service, log_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")
each_system = pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])

AWKWARD = 'my %h %PATH% $HOME ${x} "q" it\'s a&b <é> 日本 \\n ;'
TASK = {"": "http://schemas.microsoft.com/windows/2004/02/mit/task"}
STAND_IN = """#!/bin/sh
echo "$*" >> "$HOME/calls"
if [ -n "$REFUSE" ]; then case "$*" in *$REFUSE*) echo "Refused." >&2; exit 1;; esac; fi
case "$*" in
  "--user enable "*|bootstrap*|/Create*) echo yes > "$HOME/registered";;
  "--user disable "*|bootout*|/Delete*) : > "$HOME/registered";;
  "--user is-enabled "*|"print gui/"*/*|"/Query /TN "*) [ -s "$HOME/registered" ];;
esac
"""


@pytest.fixture
def user(tmp_path, monkeypatch):
    user = tmp_path / "user"
    for name in ("systemctl", "launchctl", "schtasks"):
        write(user, f"bin/{name}", STAND_IN).chmod(0o755)
    for name, value in {
        "HOME": user,
        "XDG_CONFIG_HOME": user / "config",
        "PATH": user / "bin",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return user


@pytest.fixture
def systemd_analyze():
    require_tool("systemd-analyze")
    return shutil.which("systemd-analyze")


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, f"folder {AWKWARD}/first.md", "The dome opens at dusk").parent


@pytest.fixture
def home(tmp_path):
    return tmp_path / f"home {AWKWARD}"


def calls(user):
    return (user / "calls").read_text().splitlines()


def systemd_launch(text):
    """The command and variables, by the rules of systemd.service(5)."""

    def words(line):
        assert "%" not in line.replace("%%", "")
        return shlex.split(line.replace("%%", "%"))

    command = words(re.search("^ExecStart=(.*)", text, re.M)[1])
    assert not any("$" in word.replace("$$", "") for word in command)
    variables = [
        words(line)[0].split("=", 1) for line in re.findall("^Environment=(.*)", text, re.M)
    ]
    return [word.replace("$$", "$") for word in command], dict(variables)


def launchd_launch(text):
    agent = plistlib.loads(text.encode())
    return agent["ProgramArguments"], agent["EnvironmentVariables"]


def task_launch(text):
    """The command, split by the rules of Windows's C runtime."""
    action = ElementTree.fromstring(text.encode("utf-16")).find("Actions/Exec", TASK)
    line = " ".join(action.findtext(name, namespaces=TASK) for name in ("Command", "Arguments"))
    assert "%" not in line
    words = re.findall(r'"(?:\\.|[^"\\])*"|\S+', line)
    return [
        re.sub(r'(\\*)"', lambda m: "\\" * (len(m[1]) // 2) + '"' * (len(m[1]) % 2), w)
        for w in words
    ], {}


LAUNCHES = {"linux": systemd_launch, "darwin": launchd_launch, "win32": task_launch}


@each_system
def test_the_generated_command_watches_indexes_and_logs(user, folder, home, platform):
    service = Service(folder, home, platform=platform)
    installed = service.install()
    command, variables = LAUNCHES[platform](installed.text)
    log = Path(installed.log)
    with subprocess.Popen(command, env={"HOME": str(user), **variables}, cwd=user) as watcher:
        try:
            eventually(lambda: log.exists() and f"Watching {folder}" in log.read_text())
            assert (service.status().running, service.status().problem) == (True, None)
            write(folder, "second.md", "The ferry leaves at nine")
            eventually(lambda: re.search(r"-\d\d [\d:]{8} indexed 'second.md'", log.read_text()))
        finally:
            watcher.terminate()
    assert watcher.returncode == 0
    assert list(home.glob("folders/*/indices"))
    assert not service.status().running
    assert sorted(os.listdir(folder)) == ["first.md", "second.md"]


@pytest.mark.parametrize("python", ["plain/python", "a b%é/python", "O'Brien $x/python"])
def test_systemd_accepts_the_unit_and_reads_it_as_meant(
    systemd_analyze, user, folder, home, python
):
    program = write(user, python, '#!/bin/sh\necho "$@"')
    program.chmod(0o755)
    unit = Service(folder, home, platform="linux", python=str(program)).install()

    def verify(**more):
        scratch = {"HOME": str(user), "XDG_RUNTIME_DIR": str(user), **more}
        command = [systemd_analyze, "--user", "--man=no", "verify", unit.file]
        return subprocess.run(command, env=scratch, capture_output=True, text=True, check=True)

    assert unit.name not in verify().stderr
    read = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    for line in (f"Environment: PPS_HOME={home}\n", "Nice: 10\n", "Restart: on-failure\n"):
        assert line in read
    # It prints the command quoted for a shell, and undoes $$ only when it runs it.
    words = shlex.split(re.search("Command Line: (.*)", read)[1].replace("\\$", "$"))
    assert words[words.index("--dir") + 1] == str(folder).replace("$", "$$")
    ran = subprocess.run(systemd_launch(unit.text)[0], capture_output=True, text=True)
    assert "-m pps_sync --dir" in ran.stdout


def test_the_agent_runs_at_login_in_the_background_and_restarts(user, folder, home):
    installed = Service(folder, home, platform="darwin").install()
    agent = plistlib.loads((user / f"Library/LaunchAgents/{installed.name}.plist").read_bytes())
    assert (agent["Label"], agent["KeepAlive"]) == (installed.name, {"SuccessfulExit": False})
    assert agent["RunAtLoad"] and agent["MaterializeDatalessFiles"] and agent["Nice"] > 0
    assert agent["ProcessType"] == "Standard" and "LowPriorityIO" not in agent
    assert calls(user)[-1] == f"bootstrap gui/{os.getuid()} {installed.file}"


def test_the_task_is_for_this_user_and_is_never_stopped(user, folder, home, monkeypatch):
    monkeypatch.setenv("USERDOMAIN", "DOME")
    monkeypatch.setenv("USERNAME", "Ana & Bram")
    task = ElementTree.parse(Service(folder, home, platform="win32").install().file)
    for path, value in {
        "Triggers/LogonTrigger/UserId": "DOME\\Ana & Bram",
        "Settings/ExecutionTimeLimit": "PT0S",  # else it is ended after three days
        "Settings/StopIfGoingOnBatteries": "false",
        "Settings/MultipleInstancesPolicy": "IgnoreNew",
    }.items():
        assert task.findtext(path, namespaces=TASK) == value


@each_system
def test_installing_and_removing_can_be_repeated(user, folder, home, platform):
    service = Service(folder, home, platform=platform)
    assert not service.uninstall()
    installed = service.install()
    assert service.install() == installed
    assert os.listdir(Path(installed.file).parent) == [Path(installed.file).name]
    assert service.status().installed and (user / "registered").read_text()
    shutil.rmtree(folder)
    assert service.uninstall()
    assert not service.status().installed and not (user / "registered").read_text()
    assert not service.uninstall()


@pytest.mark.parametrize(
    ("platform", "verb"), [("linux", "restart"), ("darwin", "bootstrap"), ("win32", "/Run")]
)
def test_a_refused_install_leaves_nothing(user, folder, home, monkeypatch, platform, verb):
    monkeypatch.setenv("REFUSE", verb)
    service = Service(folder, home, platform=platform)
    with pytest.raises(PpsError, match="failed: Refused"):
        service.install()
    assert not service.status().installed and not (user / "registered").read_text()


@each_system
def test_without_a_manager_it_says_what_to_do_instead(user, folder, home, platform):
    shutil.rmtree(user / "bin")
    service = Service(folder, home, platform=platform)
    with pytest.raises(PpsError, match=r"does not answer.*pps watch"):
        service.install()
    assert not service.status().installed
    assert "cannot be run" in service.status().problem


def test_each_folder_and_home_has_a_service_of_its_own(user, tmp_path):
    pairs = [("a", "x"), ("b", "x"), ("a", "y")]
    assert len({Service(tmp_path / f, tmp_path / h).name for f, h in pairs}) == 3


def test_the_model_is_carried_over_and_keys_are_not(user, folder, home, monkeypatch):
    monkeypatch.chdir(user)
    monkeypatch.setenv("PPS_MODEL", "st:bin")
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    text = Service(folder, home, platform="linux").describe().text
    assert systemd_launch(text)[1]["PPS_MODEL"] == f"st:{user / 'bin'}"
    assert "not-a-real-key" not in text


def test_a_path_that_would_add_a_line_to_the_unit_is_refused(user, home, tmp_path):
    with pytest.raises(InvalidInput, match="control character"):
        Service(tmp_path / "a\nNice=0", home).describe()


def test_the_commands(user, folder, home):
    device = {"folder": folder, "home": home}
    shown = run_pps("service", "install", "--dry-run", **device).stdout
    assert os.listdir(user) == ["bin"]
    assert Path(pps_json("service", "install", **device)["file"]).read_text() == shown
    assert "Running     no" in run_pps("service", "status", **device).stdout
    assert json.loads(run_pps("service", "uninstall", "--json", **device).stdout)["removed"]


def test_the_error_that_ends_the_watcher_is_logged(home, tmp_path):
    log = tmp_path / "logs/watch.log"
    done = run_pps("watch", "--log-file", log, folder=tmp_path / "gone", home=home, check=False)
    assert done.returncode == 1
    assert "is not a folder" in log.read_text()


def test_the_log_rotates(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "MOST_BYTES", 500)
    log = log_file.LogFile(tmp_path / "logs/watch.log", outside=folder)
    for number in range(200):
        print("line", number, "100%s", file=log)
    files = [path for path in (tmp_path / "logs").iterdir() if path.suffix != ".lock"]
    assert len(files) == 4 and all(path.stat().st_size <= 500 for path in files)
    assert log_file.last_lines(tmp_path / "logs/watch.log", 1)[0].endswith(" line 199 100%s")


def test_a_log_in_the_folder_is_refused(folder):
    with pytest.raises(InvalidInput, match="would sync"):
        log_file.LogFile(folder / "watch.log", outside=folder)
