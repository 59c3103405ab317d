"""Today's surface holds all that the release's manual showed. It may hold more."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import msgspec
import pytest

from release import surface

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RELEASED = json.loads((HERE / "surface.json").read_bytes())


def python(*arguments):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(HERE.parent)])}
    done = subprocess.run(
        [sys.executable, "-P", *arguments], env=env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return json.loads(python("-m", "release.tour", tmp_path_factory.mktemp("tour")))


@pytest.mark.parametrize("part", ["command", "json", "failure", "tool", "python"])
def test_nothing_released_is_lost(today, part):
    released = {subject: said for subject, said in RELEASED.items() if subject.startswith(part)}
    assert released
    assert surface.broken(released, today) == []


def test_the_record_holds_every_exit_status():
    statuses = {s for said in RELEASED.values() for s in said if s.startswith("exit ")}
    assert statuses == {"exit 0", "exit 1", "exit 2", "exit 3"}


def test_the_modules_that_installed_files_name_still_run(tmp_path):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    assert scripts["pps"] == "pps_sync.cli:main"
    assert "pps-sync" in python("-c", "from pps_sync.cli import main; main()", "--version")
    assert "pps-sync" in python("-X", "utf8", "-m", "pps_sync", "--version")

    (tmp_path / "settings.toml").write_text("summary_turns = 17\n")
    launch = {"arguments": ["config", "summary_turns"], "environment": {"PPS_HOME": str(tmp_path)}}
    assert "17" in python("-m", "pps_sync.cli.windowless", json.dumps(launch))


def changes(before, after):
    return surface.broken({"it": before}, {"it": after})


@pytest.mark.parametrize(
    ("changed", "is_break"),
    [
        (lambda query, limit=10, mode=None, *, ns=None, tag=None: 0, False),
        (lambda query="", limit=10, ns=None: 0, False),
        (lambda query, limit=10: 0, True),
        (lambda text, limit=10, *, ns=None: 0, True),
        (lambda query, limit=20, *, ns=None: 0, True),
        (lambda query, mode=None, limit=10, *, ns=None: 0, True),
        (lambda query, *, limit=10, ns=None: 0, True),
        (lambda query, limit=10, *, tag, ns=None: 0, True),
    ],
)
def test_a_method_may_only_grow(changed, is_break):
    before = surface.parameters(lambda query, limit=10, *, ns=None: 0)
    assert bool(changes(before, surface.parameters(changed))) == is_break


def test_a_command_may_only_grow():
    def command(name, *flags, default=10):
        options = [click.Option([flag], default=default) for flag in flags]
        return surface.commands(click.Group(commands=[click.Command(name, params=options)]))

    before = command("find", "--limit")
    assert surface.broken(before, command("find", "--limit", "--tag")) == []
    assert surface.broken(before, command("seek", "--limit")) == ["command pps find: gone"]
    assert surface.broken(before, command("find", "--most"))
    assert surface.broken(before, command("find", "--limit", default=5))


def test_an_answer_may_only_grow():
    before = surface.json_fields([{"id": "a", "t": None}])
    assert changes(before, surface.json_fields([{"id": "b", "t": 1, "new": 2}])) == []
    assert changes(before, surface.json_fields([{"id": 1, "t": 1}])) == ["it: lost [].id:string"]
    assert changes(before, surface.json_fields([{"id": "a", "time": 1}])) == ["it: lost [].t"]


def test_a_tool_may_not_require_more():
    optional = {"properties": {"query": {"type": "string"}}}
    before, after = surface.schema(optional), surface.schema({**optional, "required": ["query"]})
    assert changes(before, after) == ["it: now requires query"]
    assert changes(after, before) == []


def test_a_field_of_a_result_may_not_be_renamed():
    def layer(field):
        result = msgspec.defstruct("Result", [field], module=__name__)

        class Layer:
            def find(self) -> list[result] | None: ...

        return surface.members("layer", Layer)

    assert surface.broken(layer("path"), layer("file")) == ["layer.find()->: lost path"]
