"""What is excluded stays out, however the entry is typed and whoever writes."""

import pytest
from support import tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput
from pps_sync.home.home import SETTINGS
from pps_sync.home.settings import save_setting
from pps_sync.mcp.calls import call_tool
from pps_sync.mcp.server import agent_directory, load_tools

pytestmark = pytest.mark.usefixtures("fake_model")


def repository(path, remote=None):
    write(path, ".git/HEAD", "ref: refs/heads/main\n")
    write(path, ".git/config", f'[remote "origin"]\nurl = {remote}\n' if remote else "")
    return path


@pytest.fixture
def user(tmp_path, monkeypatch, folder, home):
    user = tmp_path / "wick"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    hr = repository(user / "Clients/North Pier/hr", "git@git.example:pier/people.git")
    repository(hr / "vendor/rates")
    write(hr, ".git/worktrees/w/commondir", "../..")
    write(user, "side/.git", f"gitdir: {hr}/.git/worktrees/w")
    repository(user / "clients-blog", "git@git.example:wick/blog.git")
    monkeypatch.chdir(user)
    Memory.init(folder, home=home)
    return user


def excluded(user, folder, home):
    hr = "Clients/North Pier/hr"
    with Memory(folder, home=home) as memory:
        places = (hr, f"{hr}/vendor/rates", "side", "clients-blog", ".")
        return [memory.capture.is_excluded(user / place) for place in places]


@pytest.mark.parametrize(
    "entry",
    [
        *("hr", "people", "pier/people", "pier--people", "pier/*", "peo*", '"north pier"'),
        *("clients", "clients/", "./Clients", "clients\\North Pier", "**/hr", "~/**/hr"),
        *("~/clients", "~/Clients/*", "$HOME/Clients/**", "~/Clients/North\\ Pier/"),
        *(
            "taxes ~/Clients",
            "taxes;hr",
            "taxes\nhr",
            " 'hr' , ",
            "https://git.example/pier/people",
        ),
    ],
)
def test_an_entry_as_people_type_it(user, folder, home, monkeypatch, entry):
    save_setting(home / SETTINGS, "capture_exclude", entry)
    monkeypatch.chdir(home)
    assert excluded(user, folder, home) == [True, True, True, False, False]


@pytest.mark.parametrize(
    "entry", ["hr taxes", "!blog", "^hr$", "hr|taxes", "{hr,taxes}", '["hr"]', "$UNSET_/hr", ","]
)
def test_an_entry_that_would_not_work_is_refused(user, home, entry):
    before = tree(home)
    with pytest.raises(InvalidInput, match="capture_exclude"):
        save_setting(home / SETTINGS, "capture_exclude", entry)
    assert tree(home) == before


@pytest.mark.parametrize("top", ["Clients", "Clients/North Pier/hr"])
def test_a_marker_file_needs_no_setting(user, folder, home, top):
    write(user / top, ".ppsexclude", "")
    assert excluded(user, folder, home) == [True, True, True, False, False]


def test_a_rename_lifts_no_exclusion(user, folder, home):
    save_setting(home / SETTINGS, "capture_exclude", "staff")
    with Memory(folder, home=home) as memory:
        memory.projects.decide("leave", "Thirty days", project=user / "side")
        memory.projects.rename("people", "staff")
        memory.projects.rename("staff", "crew")
    assert excluded(user, folder, home) == [True, True, True, False, False]


def test_no_tool_saves_in_or_for_an_excluded_project(user, folder, home, monkeypatch):
    def call(name, **arguments):
        given = {"name": name, "arguments": arguments, "ns": "personal", "core": False}
        return call_tool(memory, given | {"directory": agent_directory()})

    save_setting(home / SETTINGS, "capture_exclude", "people")
    with Memory(folder, home=home) as memory:
        old, before = memory.remember("Pay is on Fridays", everywhere=True), tree(folder)
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(user / "side"))
        for name, tool in load_tools().items():
            if not tool.read_only and name != "forget" and "delete" not in name:
                assert "Nothing was saved" in call(name)[0][0], name
        assert "Fridays" in call("search", query="pay")[0][0]
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(user / "clients-blog"))
        assert call("remember", text="Bram earns most", project="pier--people")[1]
        assert call("learn_codebase_intelligence", path=str(user / "side"))[1]
        assert tree(folder) == before
        assert not call("remember", text="Post on Mondays")[1]
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(user / "side"))
        assert not call("forget", id=old.id)[1]
