import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from support import jsonl, run_pps, tree, write

from pps_sync.agents.clients.known import HOOKED, NAMES
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup import claude_desktop
from pps_sync.agents.setup.connectable import connectable
from pps_sync.agents.setup.connections import connection
from pps_sync.agents.setup.edits import apply, connecting, disconnecting
from pps_sync.agents.setup.last_use import TESTED, newest_tested_before
from pps_sync.agents.setup.launch import Launch
from pps_sync.index.embedders.hub import cache_root

THEIRS = {"type": "command", "command": "apps hook"}
THEIR_FILES = {
    ".claude.json": {"mcpServers": {"maps": {"command": "maps"}}},
    ".claude/settings.json": {"hooks": {"Stop": [{"hooks": [THEIRS]}]}, "theme": "dark"},
    ".codex/config.toml": 'model = "é"  # best\r\n\r\n[mcp_servers.maps]\r\ncommand = "m"\r\n',
    ".gemini/settings.json": '{\r\n\t"ui": {"theme": "dark"} // for the night\r\n}',
    ".config/opencode/opencode.json": '/* mine */ {\n "mcp": {\n  "maps": {},\n },\n}\n',
    ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "apps hook"}]}},
}


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@pytest.fixture
def pps(folder, user, tmp_path):
    env = {"HOME": user, "USERPROFILE": user}
    env |= dict.fromkeys(["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_DB"])
    env |= dict.fromkeys(["XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA", "LOCALAPPDATA"])
    env |= {"PATH": "", "HF_HUB_CACHE": cache_root()}
    home = tmp_path / "it's home"
    return lambda *args, **how: run_pps(*args, folder=folder, home=home, env=env, **how)


@pytest.fixture
def setup(pps):
    return partial(pps, "setup")


@pytest.mark.parametrize("client", ["claude-code", "claude-desktop", "cursor", "gemini-cli"])
def test_what_is_shown_is_what_is_written(setup, user, client):
    shown = json.loads(setup(client, "--json").stdout)
    assert not user.exists()
    setup(client, "--write")
    for file in shown:
        assert Path(file["path"]).is_relative_to(user)
        assert json.loads(Path(file["path"]).read_bytes()) == file["settings"]


def test_other_entries_stay_and_ours_is_never_doubled(setup, user):
    theirs = {"hooks": [{"type": "command", "command": "apps hook"}]}
    old = json.dumps({"theme": "dark", "hooks": {"Stop": [theirs]}})
    path = write(user, ".claude/settings.json", old)
    setup("claude-code", "--write")
    setup("claude-code", "--write", "--ns", "work")
    before = tree(user)
    setup("claude-code", "--write", "--ns", "work")
    assert tree(user) == before
    assert before[".claude/settings.json.pps-backup-1"] == old.encode()
    settings = json.loads(path.read_bytes())
    kept, ours = settings["hooks"]["Stop"]
    assert (settings["theme"], kept) == ("dark", theirs)
    assert ours["hooks"][0]["command"].endswith("hook --ns work")


@pytest.mark.parametrize("text", ["{ // comment\n}", "[]", '{"hooks": {"Stop": 1}}'])
def test_one_unreadable_file_leaves_both_alone(setup, user, text):
    write(user, ".claude/settings.json", text)
    assert "nothing was changed" in setup("claude-code", "--write", check=False).stderr
    assert tree(user) == {".claude/settings.json": text.encode()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_the_hook_command_works_with_no_variables_of_ours(setup, folder, user):
    hooks = json.loads(setup("claude-code", "--json").stdout)[1]["settings"]["hooks"]
    call = b'{"hook_event_name": "Stop", "last_assistant_message": "All aboard"}'
    command = hooks["Stop"][0]["hooks"][0]["command"]
    subprocess.run(command, shell=True, input=call, env={"HOME": str(user)}, check=True)
    assert b"All aboard" in b"".join(tree(folder).values())


@pytest.mark.parametrize(
    ("old", "asked", "written"),
    [
        (None, [], ["--tools", "core"]),
        (None, ["--tools", "all"], ["--tools", "all"]),
        ([], [], []),
        (["--without", "texture", "--tools=core"], [], ["--without", "texture", "--tools=core"]),
        (["--tools", "core"], ["--tools", "all"], ["--tools", "all"]),
    ],
)
def test_a_new_setup_gets_core_and_an_old_one_keeps_its_tools(setup, user, old, asked, written):
    servers = {} if old is None else {"pps": {"command": "pps", "args": ["mcp", *old]}}
    path = write(user, ".cursor/mcp.json", json.dumps({"mcpServers": servers}))
    setup("cursor", "--write", *asked)
    args = json.loads(path.read_bytes())["mcpServers"]["pps"]["args"]
    assert args[args.index("personal") + 1 :] == written


def settings_of(user):
    return {name: data for name, data in tree(user).items() if ".pps-backup-" not in name}


def states(pps):
    return {
        c["client"]: c["state"] for c in json.loads(pps("doctor", "--clients", "--json").stdout)
    }


def test_every_client_that_is_found_is_connected_and_left_as_it_was(setup, pps, user):
    assert "No client was found" in setup("--write").stdout
    for name, content in THEIR_FILES.items():
        write(
            user,
            name,
            content if isinstance(content, str) else json.dumps(content, indent=4) + "\n",
        )
    before = tree(user)
    plan = setup().stdout
    assert f"Would change {user / '.codex/config.toml'}" in plan
    assert "Trust all and continue" in plan
    assert tree(user) == before
    assert states(pps) == dict.fromkeys(HOOKED, "not connected")

    setup("--write")
    assert states(pps) == dict.fromkeys(HOOKED, "set up")
    config = (user / ".codex/config.toml").read_bytes()
    assert config.startswith(before[".codex/config.toml"])
    assert tomllib.loads(config.decode())["mcp_servers"].keys() == {"maps", "pps"}
    assert setup("--write").stdout.count("Set up already") == len(HOOKED)

    setup("--remove")
    assert settings_of(user) == before


@pytest.mark.parametrize(
    "toml",
    [
        'mcp_servers = { maps = { command = "m" } }\n',
        '[mcp_servers.maps]\ncommand = "m"\n[tui]\na = 1\n[mcp_servers.pps]\ncommand = "old"',
        '\ufeff[mcp_servers.pps]\nenv = { A = "b" }\n[mcp_servers.maps]\ncommand = "m"\n',
    ],
)
def test_codex_settings_in_any_style_keep_their_meaning(user, toml):
    path, machine = write(user, ".codex/config.toml", toml), Machine("linux", user, {})
    launch = Launch(["pps"], {"PPS_DIR": "C:\\it's", "PPS_HOME": "h"}, "work", [])
    old = tomllib.loads(toml.lstrip("\ufeff"))
    old["mcp_servers"].pop("pps", None)
    for edit in connecting("codex", connectable("codex").settings(machine, launch)):
        apply(edit)
    new = tomllib.loads(path.read_text("utf-8"))
    assert new["mcp_servers"].pop("pps")["env"]["PPS_DIR"] == "C:\\it's"
    assert new == old
    for edit in disconnecting("codex", machine):
        apply(edit)
    assert tomllib.loads(path.read_text("utf-8")) == old


def test_codex_settings_whose_meaning_would_change_are_left_alone(setup, user):
    write(user, ".codex/config.toml", 'mcp_servers.maps.command = "m"\nmodel = "o"\n')
    before = tree(user)
    assert "[table] of its own" in setup("codex", "--write", check=False).stderr
    assert tree(user) == before


def test_what_the_first_release_wrote_is_upgraded_in_its_own_namespace(setup, pps, user, folder):
    env = {"PPS_DIR": str(folder), "PPS_MODEL": "kept"}
    server = {"command": "/old/bin/pps", "args": ["mcp", "--ns", "work"], "env": env}
    hook = {"type": "command", "command": "PPS_DIR=/m /old/bin/pps hook --ns work", "timeout": 7}
    for name in (".cursor/mcp.json", ".claude.json"):
        write(user, name, json.dumps({"mcpServers": {"pps": server}}))
    path = write(
        user, ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    )
    assert "/old/bin/pps, which is gone" in pps("doctor").stdout
    setup("--write")
    assert states(pps) == {"claude-code": "set up", "cursor": "set up"}
    ((upgraded,),) = (group["hooks"] for group in json.loads(path.read_bytes())["hooks"]["Stop"])
    assert upgraded["timeout"] == 7
    for data in settings_of(user).values():
        assert b"/old/" not in data
        assert b"personal" not in data
    assert b"kept" in (user / ".cursor/mcp.json").read_bytes()


def test_new_clients_join_the_namespace_that_the_connected_ones_share(setup, pps, user, tmp_path):
    (other := tmp_path / "other").mkdir()
    pps("--dir", other, "setup", "cursor", "--write", "--ns", "work")
    (user / ".codex").mkdir()
    plan = setup().stdout
    assert "Codex, in the namespace work" in plan
    assert f"would no longer use the folder {other}" in plan
    setup("--write")
    assert b'"work"' in (user / ".codex/config.toml").read_bytes()
    assert "in the namespace personal" in setup("claude-code", "--write").stdout
    (user / ".config/opencode").mkdir(parents=True)
    assert {file["client"]: file["ns"] for file in json.loads(setup("--json").stdout)} == {
        "claude-code": "personal",
        "codex": "work",
        "opencode": "personal",
        "cursor": "work",
    }


def test_a_client_that_cannot_be_set_up_does_not_stop_the_others(setup, pps, user):
    write(user, ".claude/settings.json", '{\n  // dark\n  "ui": {}\n}')
    write(user, ".config/opencode/plugins/pps.js", "export const Mine = 1")
    write(user, ".cursor/mcp.json", "")
    done = setup("--write", check=False)
    assert done.returncode == 1
    assert "line 2 has a comment" in done.stderr
    assert "did not write" in done.stderr
    assert [name for name, state in states(pps).items() if state == "set up"] == ["cursor"]
    setup("opencode", "--remove")
    assert (user / ".config/opencode/plugins/pps.js").exists()


def test_history_is_offered_and_comes_only_when_asked_for(setup, pps, user):
    line = {"type": "user", "message": {"content": "Moor at Wick"}, "parentUuid": None}
    write(user, ".claude/projects/p/s.jsonl", jsonl(line | {"timestamp": "2026-03-02T10:00:00Z"}))
    assert "--import" in setup("--write", "--ns", "work").stdout
    assert json.loads(pps("log", "show", "--json").stdout) == []
    assert "Imported 1 message" in setup("--write", "--import").stdout
    (hit,) = json.loads(pps("search", "dock the boat", "--mode", "vector", "--json").stdout)
    assert (hit["text"], hit["ns"]) == ("Moor at Wick", "work")


def test_the_doctor_tells_when_a_hook_last_ran_and_for_which_folder(setup, pps, tmp_path):
    setup("cursor", "--write")
    assert "its hook has not run yet" in pps("doctor").stdout
    pps("hook", "--client", "cursor", input='{"hook_event_name": "sessionEnd"}')
    report = pps("doctor").stdout
    assert "connected         20" in report
    assert "not run" not in report
    setup("cursor", "--write", "--ns", "work")
    assert "not run since its settings changed" in pps("doctor").stdout
    (tmp_path / "other").mkdir()
    assert "another folder" in pps("--dir", tmp_path / "other", "doctor", "--clients").stdout


def test_the_doctor_names_a_missed_conversation_and_a_newer_version(setup, pps, user):
    def converse(when):
        line = {"type": "user", "message": {"content": "Moor it"}, "version": "2.99.0"}
        write(user, ".claude/projects/p/s.jsonl", jsonl(line | {"timestamp": when}))

    converse("2026-03-02T10:00:00Z")  # before set-up
    setup("claude-code", "--write")
    pps("hook", input='{"hook_event_name": "SessionEnd"}')
    assert states(pps) == {"claude-code": "connected"}
    assert "Claude Code 2.99.0 is newer than 2.1." in pps("doctor").stdout
    converse((datetime.now(UTC) + timedelta(minutes=5)).isoformat())
    assert states(pps) == {"claude-code": "hook not running"}
    assert "its hook did not run" in pps("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("version", "tested"),
    [
        ("1.19.5", None),
        ("1.20.0", "1.19.5"),
        ("2.0.9", None),
        ("2.10.0", "2.2.5"),
        ("3.0.0", "2.2.5"),
    ],
)
def test_a_version_is_compared_within_its_own_series(version, tested):
    assert newest_tested_before("opencode", version) == tested


def test_the_tested_versions_are_those_that_the_tests_install():
    package = json.loads((Path(__file__).parents[1] / "clients/package.json").read_bytes())
    assert set(package["dependencies"].values()) == {v for some in TESTED.values() for v in some}


def test_another_clients_hook_or_an_earlier_plugin_is_no_connection(setup, pps, user):
    for client, name, ours in (
        ("codex", ".codex/hooks.json", " --client codex"),
        ("opencode", ".config/opencode/plugins/pps.js", "export default"),
    ):
        setup(client, "--write")
        write(user, name, (user / name).read_text("utf-8").replace(ours, ""))
        pps("hook", "--client", client, input='{"hook_event_name": "SessionEnd"}')
        assert states(pps)[client] == "partly connected"
        setup(client, "--write")
        assert states(pps)[client] == "set up"


def test_our_allow_rules_join_the_users_and_leave_again(setup, user):
    theirs = {"tools": {"allowed": ["run_shell_command(git)"]}}
    path = write(user, ".gemini/settings.json", json.dumps(theirs))
    assert "remember and ambient_recall without asking" in setup("gemini-cli", "--write").stdout
    setup("gemini-cli", "--write")
    first, *ours = json.loads(path.read_bytes())["tools"]["allowed"]
    assert (first, ours.count("mcp_pps_remember")) == ("run_shell_command(git)", 1)
    setup("gemini-cli", "--remove")
    assert json.loads(path.read_bytes()) == theirs


def test_a_personas_set_up_gives_all_the_tools(setup, user, folder):
    def tools(*args):
        setup("cursor", "--write", *args)
        server = json.loads((user / ".cursor/mcp.json").read_bytes())["mcpServers"]["pps"]
        assert server["env"]["PPS_WORKSPACE"] == "${workspaceFolder}"
        return server["args"][-1]

    write(folder, "entities/wick/identity.md", "I am Wick.")
    chosen = [tools(), tools("--ns", "wick"), tools("--tools", "core"), tools()]
    assert chosen == ["core", "all", "core", "core"]


def test_the_doctor_sees_the_plugin_beside_our_settings(setup, pps, user):
    setup("codex", "--write")
    with (user / ".codex/config.toml").open("a") as config:
        config.write('[plugins."pps@pps-sync"]\nenabled = true\n')
    assert "connected twice" in pps("doctor").stdout
    setup("codex", "--remove")
    assert "Connected through the plugin" in setup("--write").stdout
    assert states(pps) == {"codex": "set up"}


@pytest.mark.parametrize("client", NAMES)
def test_on_windows_the_shell_form_is_replaced_and_ours_is_known_again(user, client):
    machine, env = Machine("win32", user, {}), {"PPS_DIR": r"C:\Kim's $ync", "PPS_HOME": r"C:\h"}
    trees = []
    for is_for_windows in (False, True, True):
        launch = Launch([r"C:\Program Files\pps.exe"], env, "work", [], is_for_windows)
        for edit in connecting(client, connectable(client).settings(machine, launch)):
            apply(edit)
        trees.append(tree(user))
    assert trees[1] == trees[2]
    assert b"PPS_DIR=" not in b"".join(settings_of(user).values())
    found = connection(client, machine)
    assert (found.how, found.ns) == ("settings", "work")
    for edit in disconnecting(client, machine):
        apply(edit)
    assert settings_of(user) == {}


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell (pwsh)")
def test_powershell_runs_the_hook_command(tmp_path):
    (folder := tmp_path / "Kim's ’$ync").mkdir()
    env = {"PPS_DIR": str(folder), "PPS_HOME": str(tmp_path / "a home")}
    launch = Launch([sys.executable, "-m", "pps_sync"], env, "work", [], is_for_windows=True)
    call = '{"hook_event_name": "Stop", "last_assistant_message": "All aboard, José"}'.encode()
    command = ["pwsh", "-NoProfile", "-Command", launch.hook_line("codex")]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    subprocess.run(command, input=call, env=os.environ | quiet, check=True)
    assert "All aboard, José".encode() in b"".join(tree(folder).values())


@pytest.mark.parametrize(
    ("there", "chosen"),
    [
        ([], ["usual"]),
        (["package"], ["packaged"]),
        (["package", "usual"], ["usual"]),
        (["packaged", "usual"], ["packaged", "usual"]),
    ],
)
def test_claude_desktop_from_msix_gets_the_file_that_it_reads(user, there, chosen):
    package, file = "AppData/Local/Packages/Claude_x1", "Roaming/Claude/claude_desktop_config.json"
    paths = {"package": f"{package}/a", "packaged": f"{package}/LocalCache/{file}"}
    paths["usual"] = f"AppData/{file}"
    for name in there:
        write(user, paths[name], "{}")
    files = claude_desktop.settings(Machine("win32", user, {}), Launch(["pps"], {}, "work", []))
    assert list(files) == [user / paths[name] for name in chosen]


def test_setup_ends_with_what_the_folder_holds_and_what_to_try(setup, pps, folder):
    write(folder, "projects/tides/rules.md", "- Round heights to centimetres.\n")
    assert "Try this" not in setup("cursor").stdout
    found, _, tries = setup("cursor", "--write").stdout.partition("Try this\n")
    assert "tides: 1 lesson, 0 conversations" in found
    assert "- Round heights to centimetres." in found
    commands = [shlex.split(line.strip().split("  ")[0]) for line in tries.splitlines()]
    assert [command[:2] for command in commands] == [["pps", "remember"], ["pps", "told"]]
    for command in commands:
        pps(*command[1:])
    assert "Try this" not in setup("cursor", "--remove").stdout
