"""What an agent is told as it runs a command or edits a file, and after a failure."""

import json

import pytest

from pps_sync.home.triggers import is_surely_silent

REFUSED = "OperationalError: could not connect to server: connection refused on port 6543"
MENDED = (
    "Fix the nightly tide export",
    ("uv run pytest", REFUSED),
    ("git status",),
    ("docker compose up -d tides-db",),
    ("uv run pytest",),
    "The export is fixed and all of the tests pass.",
)
PUBLISH = "Bump the chart version before publishing."


def test_a_lesson_comes_once_with_its_command_and_again_after_compaction(work):
    work.learned(PUBLISH, kind="howto", commands=["npm publish"])
    assert PUBLISH not in work.start()
    assert work.run("npm test") == work.run("npm publish", repo="buoy", session="buoy") == ""
    assert PUBLISH in work.run("cd charts && npm publish --tag next")
    assert work.run("npm publish") == ""
    assert PUBLISH in work.run("npm publish", session="another")
    assert PUBLISH in work.run("npm publish", agent_id="sub-agent")
    work.start("compact")
    assert PUBLISH in work.run("npm publish")


def test_a_rule_of_the_briefing_is_not_told_again(work):
    work.rules("Run `make lint` before `git commit`.")
    assert "make lint" in work.start()
    assert work.run("git commit -m Tides") == ""


@pytest.mark.parametrize(
    ("rule", "named", "other"),
    [
        ("Never edit schema.sql by hand.", "db/schema.sql", "db/old_schema.sql"),
        (
            "Files in `charts/generated/` come from a script.",
            "charts/generated/a.ts",
            "charts/a.ts",
        ),
        ("Every *.proto needs a version comment.", "api/berth.proto", "api/berth.py"),
        ("Keep app/[berth]/page.tsx static.", "app/[berth]/page.tsx", "app/b/page.tsx"),
    ],
)
def test_a_rule_that_a_person_wrote_comes_with_the_file_that_it_names(work, rule, named, other):
    work.rules(rule)
    assert work.edit(other) == ""
    assert rule in work.edit(named)
    assert work.edit(named) == ""


def test_a_folder_above_the_repository_brings_up_no_lesson(work):
    work.learned("All in src/ needs type hints.", repo="src/boat", files=["src/"])
    assert work.edit("README.md", repo="src/boat") == ""
    assert "type hints" in work.edit("src/tides.py", repo="src/boat")


def test_a_failure_gets_the_command_that_got_past_it_once_and_again_after_compaction(work):
    work.talk(*MENDED)
    assert work.run("uv run pytest", "AssertionError: the tide is 3, not 4") == ""
    assert work.run("uv run pytest", REFUSED, repo="buoy", session="buoy") == ""
    told = work.run("uv run pytest -x", REFUSED)
    assert "docker compose up -d tides-db" in told and "git status" not in told
    assert work.run("uv run pytest", REFUSED) == ""
    work.start("compact")
    assert "tides-db" in work.run("uv run pytest", REFUSED)


def test_a_prompt_that_quotes_the_error_gets_its_remedy(work):
    work.talk(*MENDED)
    assert "tides-db" in work.ask("pytest could not connect, connection refused on 6543")


def test_a_changed_command_is_told_as_it_was_written(work):
    passed = "git add 'app/[berth]/**/page.tsx'"
    failed = passed.replace("'", "")
    work.talk("Commit it", (failed, "zsh: no matches found: app/[berth]"), (passed,), "Committed.")
    assert passed in work.run("git add app/[quay]/x.tsx", "zsh: no matches found: app/[quay]/x.tsx")


def test_a_failure_that_was_never_got_past_has_no_remedy(work):
    work.talk("Fix the export", ("uv run pytest", REFUSED), ("make icons",), "I give up.")
    assert work.run("uv run pytest", REFUSED) == ""


@pytest.mark.parametrize(
    ("command", "error", "flag"),
    [
        ("git push origin main", "! [rejected] main -> main (non-fast-forward)", "--force"),
        ("git commit -m 'Add tides'", "error: the pre-commit hook found problems", "--no-verify"),
    ],
)
def test_overriding_a_safeguard_once_is_no_remedy(work, command, error, flag):
    work.talk("Ship it", (command, error), (f"{command} {flag}",), "It is shipped.")
    assert work.run(command, error) == ""


def test_the_lesson_for_an_error_takes_the_place_of_the_logs_remedy(work):
    work.talk(*MENDED)
    lesson = "Start the test database with `make db`."
    work.learned(lesson, kind="howto", error="could not connect to server")
    assert lesson in (told := work.run("uv run pytest", REFUSED)) and "docker" not in told
    assert work.run("uv run pytest", REFUSED) == ""


def test_the_fast_path_is_silent_exactly_where_the_long_one_is(work):
    work.learned(PUBLISH, kind="howto", commands=["npm publish", "git push --tags", "./release.sh"])
    work.learned(
        "Charts are generated.", kind="fact", weight=1, files=["charts/**/*.svg", "Makefile"]
    )
    commands = ["npm publish", "npm run publish", "ls; git push origin --tags", "git push", ""]
    commands += ["sh release.sh", "echo 灯台"]
    files = ["charts/north/a.svg", "charts/a.png", "sub/Makefile", "Makefile.old"]
    calls = [("Bash", {"command": command}) for command in commands]
    calls += [("Write", {"file_path": str(work.repo() / file)}) for file in files]
    spoken = 0
    for number, (tool, given) in enumerate(calls):
        call = {"tool_name": tool, "tool_input": given, "session": f"s{number}"}
        sent = json.dumps(work.fields("PreToolUse", **call)).encode()
        assert not is_surely_silent(str(work.memory.home), sent)  # there is no table yet
        work.start(session=call["session"])
        is_silent = is_surely_silent(str(work.memory.home), sent)
        assert is_silent == (work.hook("PreToolUse", **call) == ""), given
        assert is_surely_silent(str(work.memory.home), sent)  # it has been told by now
        spoken += not is_silent
    assert spoken == 5


def test_the_real_command_tells_a_new_lesson_and_gets_past_a_damaged_table(work, home):
    def run(command):
        return work.command("PreToolUse", tool_name="Bash", tool_input={"command": command})

    work.start()
    work.learned(PUBLISH, kind="howto", commands=["npm publish"])
    work.learned("Tag from main only.", kind="howto", commands=["git tag"])
    work.ask("carry on")
    assert run("ls") == "" and PUBLISH in run("npm publish")
    (table,) = (home / "triggers").iterdir()
    table.write_text("[[")
    assert "from main" in run("git tag v2")


def test_a_common_error_gets_no_remedy_from_an_unrelated_command(work):
    denied = "bash: permission denied"
    work.talk(
        "Chart it.",
        ("./chart.sh --port north", denied),
        ("bash chart.sh --port north", None),
        "Done.",
    )
    assert work.run("go install example.test/lint", denied, session="one") == ""
    assert "bash chart.sh" in work.run("./chart.sh --port south", denied, session="two")
