import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_pps, tree, write


@pytest.fixture
def user(tmp_path):
    return tmp_path / "user"


@pytest.fixture
def setup(folder, user, tmp_path):
    env = {"HOME": user, "USERPROFILE": user}
    env |= dict.fromkeys(["CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "APPDATA"])
    home = tmp_path / "it's home"
    return lambda *args, **how: run_pps("setup", *args, folder=folder, home=home, env=env, **how)


@pytest.mark.parametrize("client", ["claude-code", "claude-desktop", "cursor"])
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
