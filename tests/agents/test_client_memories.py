"""The clients' own memory files become lessons of their project, and are kept current."""

import json
import re
import shutil
import subprocess
from unittest.mock import patch

import pytest
from support import jsonl, run_pps, tree, write

from pps_sync import Memory
from pps_sync.index.keywords.index import Keywords

RULE = "Sound the horn before leaving the quay."
OTHER = "Ring the bell before leaving the quay."
KEY = "ghp_" + "Zq81xKd93LmPw27Rt56YbNc40VhJs19GfAe3"


def topic(body, type="feedback", description="Leaving harbour"):
    return f"---\nname: n\ndescription: {description}\nmetadata:\n  type: {type}\n---\n{body}\n"


def repository(path):
    subprocess.run(["git", "init", "-q", path], check=True)
    return path


class Claude:
    """Claude Code's folder for one working directory, with one conversation."""

    def __init__(self, top, cwd):
        self.top, self.cwd = top, cwd
        self.own = top / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        line = {"type": "user", "cwd": str(cwd), "sessionId": cwd.name, "uuid": cwd.name}
        line |= {"parentUuid": None, "timestamp": "2026-03-01T10:00:00Z"}
        line["message"] = {"role": "user", "content": "Hello"}
        self.transcript = write(self.own, f"{cwd.name}.jsonl", jsonl(line))

    def save(self, name, text):
        return write(self.own, f"memory/{name}", text)

    def hook(self, memory, event="Stop"):
        return hook(memory, "claude-code", event, self.cwd, transcript_path=str(self.transcript))


def hook(memory, client, event, cwd, env=None, **fields):
    call = {"hook_event_name": event, "session_id": "s", "cwd": str(cwd), "source": "startup"}
    where = {"folder": memory.folder, "home": memory.home, "env": env}
    done = run_pps("hook", "--client", client, input=json.dumps(call | fields), **where)
    assert not done.stderr
    return done.stdout


def texts(memory):
    memory.index()
    return sorted(lesson.text for lesson in memory.lessons.list())


def imported(memory, client):
    memory.import_from(client.top)
    return texts(memory)


@pytest.fixture
def ferry(tmp_path):
    return repository(tmp_path / "ferry")


@pytest.fixture
def claude(tmp_path, ferry, fake_model):
    client = Claude(tmp_path / ".claude", ferry)
    client.save("horn.md", topic(RULE))
    client.save("MEMORY.md", "# Memory\n\n- [Horn](horn.md) — leaving harbour\n")
    return client


def test_topics_and_lists_become_lessons_that_stand_alone(memory, claude):
    long = "On Monday we looked into it. " * 30
    claude.save("tides.md", topic(long, "project", "Tide tables are in UTC"))
    listed = "## User preferences\n- Use metres\n\n## Engine\n- Diesel\n\n## Start\nRun:\n- `go`\n"
    claude.save("MEMORY.md", f"\ufeff# Memory\n- [Horn](horn.md)\n{listed}".replace("\n", "\r\n"))
    before = tree(claude.top)
    assert memory.import_from(claude.top, dry_run=True).kinds["memories"].written == 5
    assert not texts(memory)
    report = memory.import_from(claude.top)
    assert report.kinds["memories"].written == 5 and "other files" not in report.kinds
    lessons = memory.lessons.list()
    assert {(one.kind, one.text) for one in lessons} == {
        ("rule", RULE),
        ("rule", "User preferences: Use metres"),
        ("fact", "Engine: Diesel"),
        ("fact", "Start: Run:\n- `go`"),
        ("fact", f"Tide tables are in UTC.\n\n{long.strip()}"),
    }
    assert {(one.project, one.client) for one in lessons} == {("ferry", "claude-code")}
    copied = tree(memory.folder)
    assert memory.import_from(claude.top).written == 0
    assert tree(memory.folder) == copied and tree(claude.top) == before


def test_setup_imports_them_and_says_so(memory, claude, tmp_path):
    env = {"HOME": tmp_path, "USERPROFILE": tmp_path, "CLAUDE_CONFIG_DIR": claude.top}
    where = {"folder": memory.folder, "home": memory.home, "env": env}
    done = run_pps("setup", "claude-code", "--write", "--import", **where)
    assert "Copied 1 of the 1 notes" in done.stdout and texts(memory) == [RULE]


def test_the_hook_follows_edits_and_deletions_and_tells_other_clients(memory, claude):
    claude.hook(memory)
    assert RULE in hook(memory, "codex", "SessionStart", claude.cwd)
    assert RULE not in claude.hook(memory, "SessionStart")
    file = claude.save("horn.md", topic(OTHER))
    claude.hook(memory)
    assert texts(memory) == [OTHER]
    file.unlink()
    claude.hook(memory, "SessionEnd")
    assert not texts(memory)
    claude.save("horn.md", topic(RULE))
    assert imported(memory, claude) == [RULE]


@pytest.mark.parametrize(
    "body", ["# Horn\n\nSound it.", "Sound it. <!-- twice? -->", "汽笛を鳴らす"]
)
def test_a_copy_is_not_mistaken_for_one_that_the_user_edited(memory, claude, body):
    claude.save("horn.md", topic(body, description=""))
    assert len(imported(memory, claude)) == 1
    claude.save("horn.md", topic(OTHER))
    assert imported(memory, claude) == [OTHER]


def test_a_conversation_in_a_subfolder_follows_the_repositorys_memory(memory, claude, ferry):
    (ferry / "deck").mkdir()
    Claude(claude.top, ferry / "deck").hook(memory)
    assert texts(memory) == [RULE]


def test_the_project_is_found_after_its_transcripts_have_expired(memory, claude):
    claude.transcript.unlink()
    memory.import_from(claude.own / "memory")
    assert [one.project for one in memory.lessons.list()] == ["ferry"]


def test_a_copied_folder_of_any_name_is_placed_by_its_transcripts(memory, claude):
    memory.import_from(claude.own.rename(claude.own.with_name("saved")))
    assert [one.project for one in memory.lessons.list()] == ["ferry"]


def test_a_memory_without_a_project_never_holds_everywhere(memory, claude, tmp_path):
    Claude(claude.top, tmp_path.parents[-1]).save("bell.md", topic(OTHER))
    assert memory.import_from(claude.top).kinds["memories"].skipped == 1
    assert texts(memory) == [RULE]


def test_the_memory_of_an_unknown_directory_is_a_project_of_its_own(memory, claude):
    write(claude.top, "projects/-long-gone/memory/bell.md", topic(OTHER))
    where = {"folder": memory.folder, "home": memory.home}
    run_pps("config", "capture_exclude", "payroll", **where)
    run_pps("import", claude.top, **where)
    assert texts(memory) == [RULE]
    run_pps("config", "capture_exclude", "--unset", **where)
    run_pps("import", claude.top, **where)
    assert texts(memory) == [OTHER, RULE]
    assert [one.text for one in memory.lessons.list(project="long-gone")] == [OTHER]


def test_a_forgotten_copy_stays_away_when_its_directory_is_lost(memory, claude, ferry):
    memory.import_from(claude.top)
    memory.forget(memory.lessons.list()[0].id)
    claude.transcript.unlink()
    ferry.rename(ferry.with_name("moved"))
    assert imported(memory, claude) == []


def test_excluded_private_and_secret_text_stays_out(memory, claude, tmp_path):
    payroll = repository(tmp_path / "payroll")
    (payroll / ".ppsexclude").touch()
    Claude(claude.top, payroll).save("pay.md", topic("Wages are zebra."))
    claude.save("key.md", topic(f"Use {KEY}.<private>zebra</private>", description=f"Key {KEY}"))
    claude.save("own.md", "---\nprivate: true\n---\nzebra\n")
    claude.save("MEMORY.md", "- Fuel is dear\n<private>\n- zebra\n- zebra too\n</private>\n")
    assert len(imported(memory, claude)) == 3
    stored = repr(tree(memory.folder)).lower()
    assert "fuel is dear" in stored and "zebra" not in stored and KEY[4:16].lower() not in stored


@pytest.mark.parametrize("how", ["delete", "forget", "purge", "edit"])
def test_what_the_user_did_to_a_copy_lasts(memory, claude, tmp_path, how):
    memory.import_from(claude.top)
    (lesson,) = memory.lessons.list()
    file, left = memory.folder / lesson.path, []
    if how == "delete":
        file.unlink()
    elif how == "edit":
        file.write_text(file.read_text().replace(RULE, OTHER))
        left = [OTHER]
    else:
        memory.forget(lesson.id, purge=how == "purge")
    assert imported(memory, claude) == left
    memory.import_from(claude.top, ns="work")
    assert not memory.lessons.list(ns="work")
    with Memory(memory.folder, home=tmp_path / "second") as second:
        assert imported(second, claude) == left
        claude.save("horn.md", topic(f"{RULE} Twice in fog."))
        assert imported(second, claude) == left
    assert imported(memory, claude) == left


def test_a_renamed_project_keeps_its_copies(memory, claude):
    memory.import_from(claude.top)
    run_pps("project", "rename", "ferry", "barge", folder=memory.folder, home=memory.home)
    assert memory.import_from(claude.top).kinds["memories"].written == 0
    claude.save("horn.md", topic(OTHER))
    assert imported(memory, claude) == [OTHER]


def test_two_devices_that_copied_while_apart_end_with_one_lesson(memory, claude, tmp_path):
    apart = shutil.copytree(memory.folder, tmp_path / "apart")
    with Memory(apart, home=tmp_path / "second") as second:
        memory.import_from(claude.top)
        second.import_from(claude.top)
        shutil.copytree(apart, memory.folder, dirs_exist_ok=True)
        assert texts(memory) == [RULE]
        (claude.own / "memory/horn.md").unlink()
        assert imported(memory, claude) == [RULE]  # the second device's client still has it
        shutil.copytree(memory.folder, apart, dirs_exist_ok=True)
        assert imported(second, claude) == []


def test_of_two_devices_files_for_one_note_one_is_left(memory, claude, tmp_path):
    apart = shutil.copytree(memory.folder, tmp_path / "apart")
    with Memory(apart, home=tmp_path / "second") as second:
        for device in (memory, second):
            device.import_from(claude.top)
        shutil.copytree(apart, memory.folder, dirs_exist_ok=True)
        shutil.copytree(memory.folder, apart, dirs_exist_ok=True)
        left = []
        for device in (memory, second):
            device.import_from(claude.top)
            left.append({file.name for file in device.folder.glob("projects/ferry/lessons/*")})
    assert len(left[0] & left[1]) == 1


@pytest.mark.parametrize("trouble", ["gone", "empty", "binary"])
def test_files_that_cannot_be_read_delete_nothing(memory, claude, trouble):
    memory.import_from(claude.top)
    if trouble == "binary":
        (claude.own / "memory/horn.md").write_bytes(bytes(range(256)) * 4)
    else:
        shutil.rmtree(claude.own / "memory")
    if trouble == "empty":
        (claude.own / "memory").mkdir()
    claude.hook(memory)
    assert imported(memory, claude) == [RULE]


def task_group(cwd, rule):
    return f"""# Task Group: Timetables

scope: Changing the timetable.
applies_to: cwd={cwd} and its worktrees; reuse_rule=safe in this checkout

## Task 1: Add a crossing, success

### rollout_summary_files

- rollout_summaries/a.md (cwd={cwd}, rollout_path=/r.jsonl, thread_id=1)

### keywords

- crossing, timetable

## User preferences

- {rule} [Task 1]

## Failures and how to do differently

- A blank timetable means a stale cache. [Task 1]

"""


def test_codexs_groups_go_to_their_own_projects(fake_model, memory, ferry, tmp_path):
    tug, top = repository(tmp_path / "tug"), tmp_path / ".codex"
    write(top, "memories/MEMORY.md", task_group(ferry, RULE) + task_group(tug, OTHER))
    hook(memory, "codex", "Stop", ferry, env={"CODEX_HOME": top})
    assert texts(memory) == ["A blank timetable means a stale cache.", RULE]
    assert memory.import_from(top).kinds["memories"].written == 2
    rules = {(one.project, one.text) for one in memory.lessons.list() if one.kind == "rule"}
    assert rules == {("ferry", RULE), ("tug", OTHER)}
    write(top, "memories/MEMORY.md", task_group(ferry, RULE) + task_group(tug, "Tow slowly."))
    hook(memory, "codex", "Stop", ferry, env={"CODEX_HOME": top})
    assert "Tow slowly." in texts(memory) and OTHER not in texts(memory)


def test_many_notes_are_indexed_together_and_not_one_by_one(memory, claude):
    for number in range(30):
        claude.save(f"{number}.md", topic(f"Keep buoy {number} to starboard."))
    with patch.object(Keywords, "follow", autospec=True, side_effect=Keywords.follow) as follow:
        memory.import_from(claude.top)
    assert len(texts(memory)) == 31 and 0 < follow.call_count < 20
