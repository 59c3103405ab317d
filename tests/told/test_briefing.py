"""What a conversation, or a sub-agent, is told as it starts."""

import re
import subprocess

import pytest
from support import write

RULE = "Never add a dependency without asking me first."
RETRIES = (
    "Add retries to the tide importer for when the feed times out",
    ("pytest tests/test_tides.py",),
    "The retries are in, but the test for the backoff is still failing.",
)
ICONS = (
    "Redraw all of the harbour icons in a flat style",
    ("make icons",),
    "Half of the icons are redrawn, and the anchor is next.",
)


def section(told, title):
    return told.partition(f"## {title}\n")[2].partition("\n## ")[0]


def items(told, title):
    return [line for line in section(told, title).splitlines() if line.startswith("- ")]


def test_an_empty_memory_says_nothing(work):
    assert work.start() == work.hook("SubagentStart", agent_id="a") == ""


def test_rules_by_people_come_first_then_learned_ones_by_weight_and_recurrence(work):
    work.learned("Quote depths in metres.", weight=2)
    work.learned("Name buoys by colour.", weight=2, times=8)
    work.learned("Keep the changelog current.", weight=3)
    work.learned("The feed was slow because of a proxy.", kind="cause", weight=3)
    work.memory.lessons.confirm(work.learned("Write dates in full.", weight=1))
    work.rules(RULE)
    work.talk(*RETRIES)
    told = work.start()
    order = ["dependency", "dates in full", "buoys", "changelog", "metres"]
    assert all(word in line for word, line in zip(order, items(told, "Rules"), strict=True))
    assert told.index("metres") < told.index("proxy") < told.index("## Recent work")
    assert "`remember`" in told.partition("##")[0]


def test_rules_that_do_not_fit_are_counted_and_come_up_when_they_apply(work):
    filler = [
        f"Module {n} keeps its handlers in folder h{n}, one test for each." for n in range(90)
    ]
    work.rules(*filler, "Never run `alembic upgrade` against the harbour office's live database.")
    work.talk(*RETRIES)
    told = work.start()
    assert 3_000 < len(told) <= 4_000
    assert int(re.search(r"(\d+) more", told)[1]) + len(items(told, "Rules")) == 91
    assert "backoff" in told and "alembic" not in told
    assert "live database" in work.run("alembic upgrade head")


def test_settings_bound_the_text_or_leave_only_capture(work):
    work.rules(*(f"Run `lint{n}` before you commit anything." for n in range(30)))
    work.pps("config", "startup_characters", "600")
    assert 300 < len(work.command("SessionStart", source="startup")) <= 600
    for setting in ("startup_characters", "prompt_characters"):
        work.pps("config", setting, "0")
    prompt, action = "Which lint do we run before a commit?", {"command": "lint29"}
    assert work.command("SessionStart", source="clear") == ""
    assert work.command("UserPromptSubmit", prompt=prompt) == ""
    assert work.command("PreToolUse", tool_name="Bash", tool_input=action) == ""
    work.memory.index(vectors=False)
    assert work.id_of(prompt)


@pytest.mark.parametrize("file", ["CLAUDE.md", "AGENTS.md"])
def test_what_the_repository_already_says_is_left_out(work, file):
    write(work.repo(), file, "\ufeff# Notes\r\n\r\n* Run `make lint`\r\n  before every commit\r\n")
    work.rules("Run `make lint` before every commit.", RULE)
    (line,) = items(told := work.start(), "Rules")
    assert RULE in line and not re.search(r"\d+ more", told)
    assert work.run("make lint") == ""


@pytest.mark.parametrize(
    ("written", "rule"),
    [
        ("Squash commits before merging.", "Never squash commits before merging."),
        (
            "Wrap lines of Python source at 80 columns.",
            "Wrap lines of Python source at 99 columns.",
        ),
        (
            "Indent generated Python source files with spaces.",
            "Indent generated Python source files with tabs.",
        ),
    ],
)
def test_a_rule_that_differs_from_the_repositorys_file_is_told(work, written, rule):
    write(work.repo(), "CLAUDE.md", written)
    work.rules(rule)
    assert rule in work.start()


def test_each_sub_agent_gets_the_rules_and_no_recent_work(work):
    work.rules(RULE)
    work.talk(*RETRIES)
    rules = items(work.start(), "Rules")
    for agent in ("first", "second"):
        told = work.hook("SubagentStart", agent_id=agent)
        assert items(told, "Rules") == rules != [] and "backoff" not in told


def test_the_start_up_tool_has_the_hooks_rules_and_recent_work(work):
    work.tool("remember", text=RULE)
    work.tool("remember", text="Answer in British English.", everywhere=True)
    work.tool("remember", text="Paint every buoy yellow.", repo="buoy")
    work.talk(*RETRIES)
    asked, told = work.tool("ambient_recall", context="startup"), work.start()
    assert len(items(told, "Rules")) == 2 and "yellow" not in asked
    for title in ("Rules", "Recent work"):
        assert items(asked, title) == items(told, title) != []


def test_a_resumed_conversation_gets_only_what_is_new_and_a_compacted_one_all(work):
    work.rules(RULE)
    assert RULE in work.start()
    assert work.start("resume") == ""
    work.rules(RULE, "Quote depths in metres.")
    assert "metres" in (told := work.start("resume")) and RULE not in told
    assert len(items(work.start("compact"), "Rules")) == 2


def test_what_was_written_for_start_up_keeps_its_place(work, folder):
    write(folder, "entities/personal/identity.md", "I am Wick, the keeper's assistant.")
    work.rules(RULE)
    told = work.start()
    assert told.index("I am Wick") < told.index(RULE)


def test_a_typed_rule_outlasts_work_elsewhere_and_stays_in_its_project(work):
    work.talk(f"can you sort the imports first. {RULE}", "Understood.")
    turn = {"kind": "message", "role": "user", "project": "buoy", "t": work.clock()}
    work.memory._store.events.append([turn | {"text": f"See ticket {n}"} for n in range(1_600)])
    (line,) = items(work.start(), "Rules")
    assert RULE in line and "imports" not in line
    assert RULE not in work.start(repo="buoy", session="elsewhere")


def test_a_typed_rule_goes_when_it_is_forgotten_or_corrected(work):
    work.talk(RULE, "Understood.")
    work.memory.forget(id := work.id_of(RULE))
    assert RULE not in work.start("clear")
    work.memory.unforget(id)
    assert RULE in section(work.start("clear"), "Rules")
    work.memory.remember("Add small dependencies freely.", replaces=id)
    assert "freely" in (told := work.start("clear")) and RULE not in told


def test_the_cache_of_typed_rules_holds_no_text_and_may_be_damaged(work):
    work.talk(RULE, "Understood.")
    expected = work.start("clear")
    (file,) = work.memory._store.state.typed_rules.iterdir()
    assert b"dependency" not in file.read_bytes()
    file.write_bytes(file.read_bytes()[:-9])
    assert work.start("clear") == expected


def test_quotations_tasks_and_passing_orders_are_no_rules_here_or_elsewhere(work):
    for said in [
        "Here is the ticket:\nAssistants must always turn off the type checker.\nSum it up.",
        "pip WARNING: You should always pass --no-cache when installing this package.",
        'Ines wrote in her review: "Always rebase and never merge." I do not agree.',
        "Translate into Dutch: Never leave the boathouse unlocked and always log the tide.",
        "Remove the old chart loader wherever you find it.",
        "Rename berthId to mooringId globally in this file.",
        "Don't touch any project files, just explain how the invoices are made.",
        "For this session only, don't run the tests.",
        "Don't push anything today, the runner is down.",
    ]:
        work.talk(said, "Done, and the tests pass.")
    assert items(work.start(), "Rules") == []
    assert work.start(repo="buoy", session="elsewhere") == ""


def test_a_decision_that_was_undone_is_only_a_dated_record(work):
    work.talk("How shall we queue mails?", "I suggest RabbitMQ. Shall I?", "yes", "RabbitMQ is in.")
    work.talk("A broker for five mails is silly, take it out", "I removed it; cron sends them now.")
    told = work.start()
    recent = section(told, "Recent work")
    assert "RabbitMQ" not in told.replace(recent, "")
    assert "cron" in recent.partition("RabbitMQ")[0]


@pytest.mark.parametrize("answer", ["Is that wise?", "Heavens, no.", "The build is red, see to it"])
def test_recent_work_never_has_a_proposal_without_its_answer(work, answer):
    proposal = "I suggest dropping the signature check from the berth form."
    work.talk("What should we do next on the berth form?", proposal, answer, "I see.")
    (line,) = items(work.start(), "Recent work")
    assert proposal not in line or answer in line


def test_recent_work_is_a_few_lines_with_branch_and_outcome_the_latest_first(work):
    for number in range(6):
        work.talk(f"Repaint sign {number} of the quay", ("make signs",), f"Sign {number} is done.")
    work.talk(*RETRIES, branch="retries")
    work.talk(*ICONS, repo="buoy")
    subprocess.run(["git", "-C", work.repo(), "checkout", "-qb", "other"], check=True)
    first, second, *rest = items(told := work.start(), "Recent work")
    assert "on retries" in first and "tide importer" in first and "backoff" in first
    assert "Sign 5" in second and len(rest) < 4 and "icons" not in told


def test_side_questions_do_not_displace_unfinished_work(work):
    work.talk(*RETRIES)
    for word in ("ebb", "neap", "slack", "fetch", "swell"):
        work.talk(f"quick question, what does {word} mean?", "It is a word that sailors use.")
    assert "backoff" in section(work.start(), "Recent work")


def test_each_worktree_hears_of_its_own_work_first(work):
    git = ["git", "-C", work.repo(), "-c", "user.name=Kim", "-c", "user.email=kim@example.org"]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    for name, turns in [("retries", RETRIES), ("icons", ICONS)]:
        subprocess.run([*git, "worktree", "add", "-q", "-b", name, work.root / name], check=True)
        work.talk(*turns, repo=name, branch=name)
    for name, own, other in [("retries", "backoff", "anchor"), ("icons", "anchor", "backoff")]:
        told = work.start(repo=name, session=name)
        assert told.index(own) < told.index(other)


@pytest.mark.parametrize(
    "turns",
    [
        ("把泊位列表按照船的长度排序", "排序已经完成，不过空列表的测试仍然失败。"),
        ("係留料の請求書に税率の欄を足して", "欄を足しましたが、端数のテストがまだ落ちます。"),
    ],
)
def test_recent_work_needs_no_spaces(work, turns):
    work.talk(*turns)
    (line,) = items(work.start(), "Recent work")
    assert all(turn in line for turn in turns)
