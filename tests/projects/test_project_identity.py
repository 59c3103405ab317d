"""What a repository is called, checked against real git."""

import os
import subprocess

import pytest

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import classify
from pps_sync.folder.names import refusal
from pps_sync.projects.identity import identify, normal_remote, safe_name


def git(where, *args):
    who = ["-c", "user.name=Wick", "-c", "user.email=wick@observatory.example"]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(["git", *who, *args], cwd=where, env=env, check=True, capture_output=True)
    return done.stdout.decode().strip()


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "-b", "trunk", "checkout")
    git(tmp_path / "checkout", "commit", "--allow-empty", "-m", "Begin")
    return tmp_path / "checkout"


@pytest.mark.parametrize(
    "url",
    [
        "git@git.example:Wick/Orrery.git",
        "ssh://git@git.example:2222/wick/orrery.git",
        "https://git.example/wick/orrery/",
        "https://wick:hu/sh@x@git.example/wick/orrery.git?token=hush",
    ],
)
def test_every_form_of_an_address_agrees(url):
    assert normal_remote(url) == "git.example/wick/orrery"


def test_a_given_name_then_the_remote_then_the_folder(repo):
    assert identify(repo).name == "checkout"
    git(repo, "remote", "add", "fork", "git@git.example:bram/orrery.git")
    assert identify(repo).name == "bram--orrery"
    git(repo, "remote", "add", "origin", "git@git.example:wick/orrery.git")
    assert identify(repo).name == "wick--orrery"
    assert identify(repo, "Brass Planets").name == "brass-planets"


def test_worktrees_packed_references_and_a_detached_head(repo, tmp_path):
    commit = git(repo, "rev-parse", "HEAD")
    assert identify(repo)[3:] == ("trunk", commit)
    git(repo, "worktree", "add", "-b", "moons/titan", "../side")
    git(repo, "pack-refs", "--all")
    assert identify(tmp_path / "side") == (
        "checkout",
        tmp_path / "side",
        None,
        "moons/titan",
        commit,
    )
    git(repo, "remote", "add", "origin", "https://git.example/wick/orrery")
    assert identify(tmp_path / "side").name == "wick--orrery"
    git(repo, "checkout", "--detach")
    assert identify(repo)[3:] == (None, commit)


def test_a_local_clone_is_the_same_project_and_stores_no_path(repo, tmp_path):
    git(tmp_path, "clone", "checkout", "elsewhere")
    assert identify(tmp_path / "elsewhere")[::2][:2] == ("checkout", None)


def test_a_part_of_a_checkout_and_a_package_installed_in_it(repo):
    for inside, name in (("apps/web", "checkout--apps--web"), (".venv/lib/tide", "tide")):
        (repo / inside).mkdir(parents=True)
        assert identify(repo / inside).name == name


def test_awkward_names_become_distinct_safe_folders():
    given = ["../..", "CON", "a: b", "a b", "node_modules", "x.tmp", "🔭" * 300, "a" * 300, "a\\b"]
    names = [safe_name(name) for name in given]
    assert len(set(names)) == len(given)
    for name in names:
        assert refusal(name) is None
        assert safe_name(name) == name
        assert classify(f"projects/{name}/learned/d.json")[::4] == ("snapshot", False)


def test_a_blank_name_and_a_missing_folder(tmp_path):
    with pytest.raises(InvalidInput, match="blank"):
        identify(tmp_path, " ")
    with pytest.raises(NotFound, match="not a folder"):
        identify(tmp_path / "gone")
