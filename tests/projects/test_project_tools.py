"""A learned project, through the tools, the commands and the hook."""

import asyncio
import json
import shutil
import subprocess

import pytest
from mcp_support import ask, call, connect
from support import pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

SOURCE = {
    "pyproject.toml": '[project]\nname = "orrery"\ndependencies = ["click"]\n'
    '[project.scripts]\norrery = "orrery.cli:main"\n',
    "orrery/__init__.py": "",
    "orrery/cli.py": "from orrery.gears import count_teeth\n\n\ndef main():\n    count_teeth(3)\n",
    "orrery/gears.py": 'class GearTrain:\n    """Turns one shaft from another."""\n\n\n'
    "def count_teeth(wheel):\n    return wheel * 12  # brass only\n\n\n"
    "def gear_ratio(a, b):\n    return a / b\n",
    "orrery/auth/login.py": "def check_password(user):\n    pass\n\n\n"
    'def end_visit(user):\n    """Expire the cookie."""\n',
    "tests/test_gears.py": "def test_count_teeth():\n    pass\n",
    ".env": "ALLOY=brass\n",
}
INSIGHT = {
    "type": "bug_pattern",
    "content": {"description": "Teeth are counted twice."},
    "confidence": 0.8,
    "sourceAgent": "wick",
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    for path, text in SOURCE.items():
        write(root, path, text)
    for command in ("init -q", "remote add origin https://example.org/island/orrery.git"):
        subprocess.run(["git", *command.split()], cwd=root, check=True)
    monkeypatch.chdir(tmp_path)
    return root


@pytest.fixture
def name(memory, repo):
    return memory.projects.learn(repo).project


def update(repo):
    return {
        "feature": "Moons",
        "files": [str(repo / "orrery/gears.py"), str(repo / "orrery/new/moons.py")],
        "tasks": ["Add Titan"],
        "decisions": {"unit": {"value": "Radians", "reasoning": "Simpler"}, "moons": 7},
    }


def test_another_device_answers_alike_with_the_repository_elsewhere_or_absent(
    memory, folder, repo, name, tmp_path, monkeypatch
):
    def answers(device, **where):
        tools = ("get_project_blueprint", "get_developer_profile")
        return [call(device, tool, **where) for tool in tools], device.projects.show(name)

    call(memory, "contribute_insights", **INSIGHT, sessionUpdate=update(repo), path=str(repo))
    first = (blueprint, profile), _ = answers(memory, path=str(repo))
    assert blueprint["entryPoints"]["cli"] == "orrery/cli.py"
    assert profile["currentWork"]["currentFiles"] == ["orrery/gears.py", "orrery/new/moons.py"]
    assert [d["value"] for d in profile["currentWork"]["recentDecisions"]].count("Radians") == 1
    assert not [path for path, data in tree(folder).items() if str(tmp_path).encode() in data]

    copy = shutil.copytree(folder, tmp_path / "synced")
    moved = repo.rename(tmp_path / "elsewhere")
    with Memory(copy, home=tmp_path / "second-home") as second:
        assert answers(second, path=str(moved)) == first
        monkeypatch.chdir(moved / "orrery")
        assert answers(second) == first
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(moved)
        assert answers(second) == answers(second, path=name) == first
        found = call(second, "search_codebase", query="count_teeth")
        assert (found["searched"], found["results"][0]["file"]) == ("symbols", "orrery/gears.py")
    assert tree(copy) == tree(folder)


def test_the_eight_tools_through_the_real_client(folder, home, repo):
    async def scenario():
        async with connect(folder, home) as client:
            status = await ask(client, "get_project_blueprint", path=str(repo))
            assert status["learningStatus"]["recommendation"] == "learning_needed"
            learned = await ask(client, "learn_codebase_intelligence", path=str(repo))
            status = (await ask(client, "get_project_blueprint"))["learningStatus"]
            assert status["conceptsStored"] == learned["conceptsLearned"] > 6
            saved = await ask(client, "contribute_insights", **INSIGHT, sessionUpdate=update(repo))
            profile = await ask(client, "get_developer_profile")
            assert profile["currentWork"]["pendingTasks"] == ["Add Titan"]
            assert "snake_case" in profile["codingStyle"]["namingConventions"].values()
            [main] = (await ask(client, "get_semantic_insights", query="MAIN"))["insights"]
            assert [each for each in main["relationships"] if each.endswith("count_teeth")]
            task = {"problemDescription": "fix the counting of teeth"}
            advice = await ask(client, "get_pattern_recommendations", **task)
            assert advice["recommendations"]
            assert [i["insightId"] for i in advice["insights"]] == [saved["insightId"]]
            routing = (await ask(client, "predict_coding_approach", **task))["fileRouting"]
            assert routing["suggestedStartPoint"] == "orrery/gears.py"
            assert routing["workType"] == "bugfix"
            found = await ask(client, "search_codebase", query="brass", path=str(repo))
            assert [(r["file"], r["line"]) for r in found["results"]] == [("orrery/gears.py", 6)]

    asyncio.run(scenario())


def test_answers_follow_the_question(memory, name):
    def best(query, type):
        return call(memory, "search_codebase", query=query, type=type)["results"][0]

    assert "GearTrain" in best("turning shafts", "semantic")["context"]
    assert "snake_case" in best("snake case", "pattern")["content"]
    assert memory.projects.where("cookies expire", project=name)[0].file == "orrery/auth/login.py"
    assert memory.projects.where("test the teeth", project=name)[0].file == "tests/test_gears.py"
    assert call(memory, "predict_coding_approach", problemDescription="walrus")["confidence"] == 0
    with pytest.raises(InvalidInput, match="it has python"):
        call(memory, "search_codebase", query="x", language="go")
    with pytest.raises(NotFound, match=name):
        call(memory, "get_project_blueprint", path="ornery")


def test_text_search_reads_only_learned_files_that_are_still_in_the_repository(memory, repo, name):
    write(repo, "orrery/unlearned.py", "# brass\n")
    (repo / "orrery/gears.py").unlink()
    (repo / "orrery/gears.py").symlink_to(repo / ".env")
    found = memory.projects.search("brass", project=repo)
    assert (found.searched, found.hits) == ("source", [])


@pytest.mark.parametrize(
    "bad", [{"task": []}, {"files": ["../x"]}, {"feature": "x", "decisions": {"k": ""}}]
)
def test_a_bad_session_update_saves_nothing(memory, folder, bad):
    before = tree(folder)
    with pytest.raises(InvalidInput):
        call(memory, "contribute_insights", **INSIGHT, sessionUpdate=bad, path="orrery")
    assert tree(folder) == before


def test_the_commands_take_the_project_from_the_working_directory(folder, home, repo, monkeypatch):
    def said(*words):
        return run_pps(*words, folder=folder, home=home).stdout

    monkeypatch.chdir(repo / "orrery")
    assert "dial: " in said("learn", repo, "--name", "dial")
    assert "orrery/gears.py" in said("project", "session", "start", "Moons", "--file", "gears.py")
    said("project", "decide", "unit", "Radians", "--why", "- simpler")
    assert "unit: Radians (- simpler)" in said("project", "show")
    assert "gear_ratio" in said("project", "where", "gear", "ratios", "-n", "1")
    assert [p["name"] for p in pps_json("project", "list", folder=folder, home=home)] == ["dial"]


def test_the_hook_briefs_only_inside_the_repository(memory, folder, home, repo, name, tmp_path):
    def start_in(cwd):
        event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(cwd)})
        return run_pps("hook", folder=folder, home=home, input=event).stdout

    write(folder, "entities/personal/identity.md", "I keep the dome. " * 2000)
    tasks = [f"Task {n} " + "long " * 500 for n in range(30)]
    memory.projects.start_session("Moons", tasks=tasks, project=name)
    memory.projects.decide("unit", "Radians", reasoning="why " * 5000, project=name)
    inside = start_in(repo / "orrery")
    assert len(inside) <= 10_000
    for part in ("orrery/cli.py", "Task 0", "20 more tasks", "Radians", "I keep the dome"):
        assert part in inside
    assert "Radians" not in start_in(tmp_path)


def test_stale_means_other_code_and_learning_ends_it(memory, repo, name):
    def is_stale():
        return call(memory, "get_project_blueprint", path=str(repo))["learningStatus"]["isStale"]

    write(repo, ".git/HEAD", "a" * 40)
    assert not is_stale()
    changes = [("broken.py", "def ("), ("orrery/gears.py", "# later\n"), ("new.py", "x = 1\n")]
    for path, text in changes:
        write(repo, path, text)
        assert is_stale()
        memory.projects.learn(repo)
        assert not is_stale()
    (repo / "new.py").unlink()
    assert is_stale()


def test_a_task_belongs_to_the_feature_of_its_first_file(memory, name):
    answer = call(memory, "predict_coding_approach", problemDescription="count teeth")
    assert answer["fileRouting"]["intendedFeature"] == "gears"
    assert memory.projects.where("main", project=name)[0].features == ["cli"]
    with pytest.raises(InvalidInput, match="it has class, function"):
        call(memory, "get_semantic_insights", conceptType="clas")


@pytest.mark.parametrize("argument", ["project", "repo"])
def test_a_given_checkout_is_read_and_not_the_working_one(
    memory, repo, name, tmp_path, monkeypatch, argument
):
    other = shutil.copytree(repo, tmp_path / "elsewhere" / repo.name)
    write(other, "orrery/gears.py", "# only here\n")
    monkeypatch.chdir(other)
    assert memory.projects.search("only here").total == 1
    assert memory.projects.is_stale()
    assert memory.projects.search("only here", **{argument: repo}).total == 0
    assert not memory.projects.is_stale(**{argument: repo})
