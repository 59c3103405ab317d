"""A private note is found by its owner, and by no agent."""

import json
import shutil

import pytest
from mcp_support import call
from support import pps_json, run_pps

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound, PpsError
from pps_sync.formats.private_mark import is_marked_private
from pps_sync.mcp.server import load_tools
from pps_sync.mcp.tool import Context

SECRET = "zanzibar"  # in every private text and title, and in the names that no call gives
BODY = f"# Harbour {SECRET}\n\nThe harbour ferry {SECRET} leaves at dawn. [[Open]] #{SECRET}\n"
HEADER = "---\nprivate: true\ndate: 2026-01-02\n---\n"
EVERY_KIND = [
    "knowledge/harbour.md",
    f"knowledge/harbour {SECRET}.md",
    *(
        f"entities/personal/{inside}"
        for inside in (
            "identity.md",
            "relationships.md",
            "current_scene.md",
            "journals/2026-01-02.md",
            "memories/word_photos/harbour.md",
            f"memories/word_photos/{SECRET}.md",
            "crystals/current/crystal_001.md",
            f"summaries/2026-01-02-{SECRET}.md",
            "inventory/spaces/harbour.md",
            f"inventory/{SECRET}/harbour.md",
        )
    ),
    *(f"projects/harbour/{part}/{SECRET}.md" for part in ("decisions", "sessions", "insights")),
    "projects/harbour/blueprint.md",
]


def put(folder, path, text):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(text, encoding="utf-8")


@pytest.fixture
def agent(fake_model, memory, folder, home):
    put(folder, "knowledge/Open.md", "The harbour is open to all. [[harbour]]\n")
    with Memory(folder, home=home, for_agent=True, catch_up=False) as opened:
        yield opened


def found(memory):
    return {hit.path for hit in memory.search("harbour", 100)} - {"knowledge/Open.md"}


def calls_of(tool, folder, ids):
    """Arguments that aim a tool at the private notes."""
    times = {"since": "2020-01-01", "timestamp": "2026-01-02T00:00:00Z"}
    by_type = {"string": "harbour", "integer": 1, "number": 0.5, "object": {"note": "harbour"}}
    known = tool.schema["properties"]
    usual = {
        name: known[name].get("enum", [times.get(name, by_type.get(known[name].get("type")))])[0]
        for name in tool.schema["required"]
    }
    yield usual
    choices = {
        "id": [*ids, *(path for path in EVERY_KIND if SECRET not in path), "HARBOUR", "harbor"],
        "path": ["Open", "knowledge/harbour.md", "harbor", "harbour", str(folder)],
        "replaces": ids[:1],
        "uuid": ids[:2],
        "text": ["harbour ferry"],
        "context": ["startup"],
        "category": ["spaces"],
        "entity_name": ["Open"],
        "mode": ["keyword", "vector"],
        "where": ["private=true"],
        "project": ["harbour", "harb"],
    }
    for name in known.keys() & choices.keys():
        yield from (usual | {name: value} for value in choices[name])
    if "overwrite" in known:
        yield from (usual | {"path": p, "overwrite": True} for p in EVERY_KIND if SECRET not in p)


@pytest.mark.parametrize("way", ["header", "list"])
def test_no_tool_shows_or_changes_a_private_note(agent, memory, folder, way):
    header = HEADER if way == "header" else ""
    for path in EVERY_KIND:
        put(folder, path, header + BODY)
    copy = "knowledge/harbour.sync-conflict-20260102-120000-ABCDEFG.md"
    put(folder, copy, f"An older harbour {SECRET}, with no header.\n")
    if way == "list":
        put(folder, ".ppsprivate", "".join(f"/{path}\n" for path in EVERY_KIND))
    before = {path: (folder / path).read_bytes() for path in (*EVERY_KIND, copy)}
    memory.index()
    ids = [hit.id for hit in memory.search(SECRET, 100)]
    assert found(memory) >= set(EVERY_KIND[:12])

    every = [*load_tools().values(), load_tools(core=True)["search"]]
    tools = sorted(every, key=lambda tool: not tool.read_only)
    for tool in [*tools, *(tool for tool in tools if tool.read_only)]:
        for arguments in calls_of(tool, folder, ids[:3]):
            try:
                answer = tool.call(Context(agent, "personal"), arguments)
            except PpsError as error:
                answer = str(error)
            assert SECRET not in answer.lower(), (tool.name, arguments, answer)
    assert {path: (folder / path).read_bytes() for path in before} == before
    assert "open to all" in json.dumps(call(agent, "search", query="harbour open", limit=50))
    for (table,) in map(
        dict.values, agent.sql("SELECT name FROM sqlite_master WHERE type='table'")
    ):
        assert SECRET not in str(agent.sql(f"SELECT * FROM {table}")), table
    for door in (lambda: agent.history, lambda: agent.conflicts, agent.doctor):
        with pytest.raises(InvalidInput, match="not open to agents"):
            door()


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: true\n---\n",
        "---\nPRIVATE : 'Yes' # mine\n---\n",
        "---\nprivate:true\n---\n",
        '---\n"private": 1\n---\n',
        "---\nprivate: ture\n---\n",
        "---\nprivate:\n  - true\n---\n",
        "---\n{title: a, private: true}\n---\n",
        "---\nprivate: true\nprivate: false\n---\n",
        "---\ntitle: a: [b\n\tprivate: on\n---\n",
        "---\nprivate: true\nNever closed.\n",
        "\ufeff\n ---\r\nprivate: true\r\n---\r\n",
        "# Title\n---\nprivate: true\n---\n",
        "private: true\n---\n",
        "—\nprivate: true\n—\n",
        "+++\nprivate = true\n+++\n",
        "private:: true\n\nText\n",
        "<<<<<<< HEAD\n---\na: 1\n---\nOurs\n=======\n---\nprivate: true\n---\n>>>>>>> b\n",
    ],
)
def test_marks_as_people_type_them(text):
    assert is_marked_private(text)


@pytest.mark.parametrize(
    "text",
    [
        "---\nprivate: false\n---\nprivate: true\n",
        "---\nprivate:\ntitle: a private matter\n---\n",
        "---\nprivate_key: true\n---\n",
        "Private: the garden is.\n",
        "Write this:\n```\n---\nprivate: true\n---\n```\n",
    ],
)
def test_what_is_no_mark(text):
    assert not is_marked_private(text)


def test_a_running_agent_follows_marks_and_the_list(agent, memory, folder):
    def sees():
        agent.index()
        edges = json.dumps(call(agent, "texture_explore", entity_name="Open"))
        backlinks = agent.links.of("Open").backlinks
        assert bool(found(agent)) == bool(backlinks) == (SECRET in edges)
        return bool(backlinks)

    put(folder, "Diary/Harbour.md", BODY)
    assert sees()
    put(folder, ".ppsprivate", "diary/\n")
    assert not sees()
    (folder / ".ppsprivate").unlink()
    assert sees()
    put(folder, "Diary/Harbour.md", HEADER + BODY)
    with pytest.raises(NotFound):  # before the index has heard of it
        agent.notes.read("Diary/Harbour.md")
    assert not sees()
    assert found(memory) == {"Diary/Harbour.md"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".sync-conflict-20260102-120000-ABCDEFG.ppsprivate", "diary\n"),
        (".ppsprivate (conflicted copy 2026-01-02)", "diary\\harbour.md\n"),
        (".ppsprivate", "<<<<<<< a\ndiary/*\n=======\n!harbour.md\n>>>>>>> b\n"),
        ("..ppsprivate.icloud", "what iCloud leaves of an evicted file"),
    ],
)
def test_the_list_holds_through_a_sync_tool(agent, memory, folder, name, text):
    put(folder, "diary/harbour.md", BODY)
    put(folder, ".ppsprivate", "!diary\n")
    put(folder, name, text)
    memory.index()
    assert found(memory) and not found(agent)
    assert ("agents see no note" in str(memory.status().problems)) == name.endswith(".icloud")


def test_the_list_holds_while_the_folder_is_away(agent, memory, folder):
    put(folder, "diary/harbour.md", BODY)
    put(folder, ".ppsprivate", "diary/\n")
    memory.index()
    shutil.move(folder, folder.with_name("unmounted"))
    assert [hit.path for hit in agent.search("harbour")] == ["knowledge/Open.md"]


def test_a_note_is_private_while_another_process_indexes(agent, memory, folder):
    memory.index()
    put(folder, "diary/harbour.md", HEADER + BODY)
    put(folder, "new.md", "A new harbour.\n")
    with memory._store.state.lock("index"):
        assert found(agent) == {"new.md"}


def test_private_notes_crowd_nothing_out(agent, folder):
    for number in range(60):
        put(folder, f"diary/harbour {number}.md", f"{HEADER}Harbour, harbour {number}.\n")
    agent.index()
    for mode in ("keyword", "vector", "hybrid"):
        assert [hit.path for hit in agent.search("harbour", 1, mode=mode)] == ["knowledge/Open.md"]


def test_a_writer_is_given_no_private_crystal(fake_model, memory, folder, monkeypatch):
    from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

    given, write = [], ExtractiveWriter.crystallise

    def overheard(writer, *arguments, **named):
        given.append(repr((arguments, named)))
        return write(writer, *arguments, **named)

    monkeypatch.setattr(ExtractiveWriter, "crystallise", overheard)
    crystals = "entities/personal/crystals/current"
    put(folder, f"{crystals}/crystal_001.md", "The harbour is open to all.\n")
    put(folder, f"{crystals}/crystal_002.md", HEADER + BODY)
    for number in range(60):
        memory.log.add(f"We chose berth {number} for the ferry.", kind="message", role="user")
    memory.index()
    memory.reflect()
    assert "open to all" in str(given) and SECRET not in str(given)
    assert [crystal.number for crystal in memory.crystals.list()][:3] == [1, 2, 3]


def test_init_says_what_agents_will_see(folder, home):
    put(folder, "open.md", "Open.\n")
    put(folder, "marked.md", HEADER)
    put(folder, "diary/day.md", "Dear diary.\n")
    put(folder, ".ppsprivate", "diary/\n")
    said = run_pps("init", folder, folder=folder, home=home).stdout
    assert "will see 1 of the 3 notes" in said and "diary/day.md, marked.md" in said
    assert pps_json("init", folder, folder=folder, home=home)["private"][1] == "marked.md"
