"""What is said in a project stays there, and what is forgotten is hidden where it is quoted."""

import json
import subprocess

import pytest
from support import jsonl, run_pps, write

from pps_sync import Memory
from pps_sync.errors import NotFound, PpsError
from pps_sync.formats.facts import fact_record_id
from pps_sync.mcp.server import load_tools
from pps_sync.mcp.tool import Context

SUPPLIER = "We decided to drop the Zephyr supplier after a failed audit."
LETTER = "I owe the harbour office 8,400, so draft a letter asking to pay in instalments."
ASKED = "supplier audit instalments"
READS = {
    "search": {"query": ASKED},
    "raw_search": {"query": ASKED},
    "search_summaries": {"query": "supplier"},
    "texture_search": {"query": ASKED},
    "texture_explore": {"entity_name": "Ana"},
    "texture_timeline": {"since": "30d"},
    "get_crystals": {},
    "get_recent_summaries": {},
    "get_turns_since": {"timestamp": "30d"},
    "get_turns_since_summary": {},
    "get_turns_around": {"timestamp": "30d", "before_ratio": 0},
    "get_conversation_context": {"turns": 200},
    "summarize_messages": {},
    "forget": {"text": "supplier", "dry_run": True},
    "ambient_recall": {"context": "drop the supplier after the audit"},
}


@pytest.fixture
def places(tmp_path):
    for name in ("acme", "bolt"):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
    return tmp_path / "acme", tmp_path / "bolt"


def talk(memory, session, *texts, project=None, ns="personal"):
    """Log a conversation that is long enough for a crystal and a summary. Give its first id."""
    start = memory.log.add("tick", kind="system")["t"] - 3_600_000
    about = {"kind": "message", "ns": ns, "sessionId": session}
    about |= {"project": project} if project else {}
    speakers = {"role": "user", "author": "Ana"}, {"role": "assistant"}
    events = [
        about | speakers[n % 2] | {"id": f"{session}-{n}", "t": start + n, "text": text}
        for n, text in enumerate([*texts, *["ok", "Fine."] * 26])
    ]
    write(memory.folder, f"memory/log/2026-03-01.{ns}.{session}-0a1b2c.jsonl", jsonl(*events))
    memory.index()
    return events[0]["id"]


def reflect_on_everything(memory):
    """Leave summaries, crystals and facts of projects' turns in a namespace with no identity."""
    identity = write(memory.folder, "entities/personal/identity.md", "I am Wren.\n")
    memory.index()
    memory.reflect()
    identity.unlink()
    memory.index()


def ask(memory, place, tool, /, ns="personal", **arguments):
    try:
        return load_tools()[tool].call(Context(memory.for_agent(), ns, str(place)), arguments)
    except PpsError as error:
        return str(error)


def tools_that_say(word, memory, place, ns="personal"):
    answers = {tool: ask(memory, place, tool, ns, **given) for tool, given in READS.items()}
    answers["startup"] = ask(memory, place, "ambient_recall", ns, context="startup")
    context = Context(memory.for_agent(), ns, str(place))
    answers["core search"] = load_tools(core=True)["search"].call(context, {"query": ASKED})
    for made in (*memory.crystals.list(ns=ns), *memory.summaries.recent(ns=ns)):
        answers["read"] = answers.get("read", "") + ask(memory, place, "read", ns, id=made.path)
    return {tool for tool, answer in answers.items() if word in answer}


def hooks(memory, place, prompt, *options):
    told = ""
    for event in ("SessionStart", "UserPromptSubmit"):
        call = {"hook_event_name": event, "session_id": f"new{len(told)}{place.name}"}
        fields = json.dumps(call | {"cwd": str(place), "prompt": prompt})
        where = {"folder": memory.folder, "home": memory.home}
        told += run_pps("hook", *options, input=fields, **where).stdout
    return told


def test_a_projects_turns_are_not_due(memory, places):
    talk(memory, "a", SUPPLIER, project="acme")
    assert memory.reflect().work == []
    assert set(memory.status().reflection.backlog.values()) == {0}
    assert memory.summaries.due().turns == []
    talk(memory, "home", "My sister Ines lives in Porto.")
    assert {work.job for work in memory.reflect().work} == {"crystal", "summary", "distil"}
    assert "Porto" in ask(memory, places[1], "get_crystals")
    assert tools_that_say("Zephyr", memory, places[1]) == set()


def test_what_is_already_stored_stays_in_its_project(memory, places):
    acme, bolt = places
    talk(memory, "a", SUPPLIER, project="acme")
    reflect_on_everything(memory)
    assert tools_that_say("Zephyr", memory, bolt) == set()
    assert tools_that_say("Zephyr", memory, acme) >= {
        *("search", "raw_search", "search_summaries", "texture_search", "get_crystals"),
        *("get_recent_summaries", "read", "startup", "ambient_recall"),
    }
    across = json.loads(ask(memory, bolt, "search", query="Zephyr", everywhere=True))["results"]
    assert all(hit["from_another_project"] for hit in across if "Zephyr" in hit["text"])
    assert "Zephyr" in ask(memory, bolt, "read", id="a-0")


@pytest.mark.parametrize("is_entity", [False, True])
def test_reading_a_turn_brings_no_neighbour_from_another_project(memory, places, is_entity):
    said = {"taxes": LETTER, "acme": SUPPLIER, "bolt": "Now fix the footer.", None: "Thanks."}
    turn = {"kind": "message", "sessionId": "moving"}
    ids = [
        memory._store.events.append([turn | {"text": text, "project": project}])[0]["id"]
        for project, text in said.items()
    ]
    if is_entity:
        write(memory.folder, "entities/personal/identity.md", "I am Wren.\n")
    memory.index()
    own, foreign = (json.loads(ask(memory, places[1], "read", id=ids[at])) for at in (2, 1))
    assert [one["id"] for one in own["before"]] == (ids[:2] if is_entity else [])
    assert [one["id"] for one in own["after"]] == ids[3:]
    assert "from_another_project" not in own
    assert (foreign["project"], foreign["from_another_project"]) == ("acme", True)
    assert [one["id"] for one in foreign["before"]] == (ids[:1] if is_entity else [])


def test_a_crystal_of_two_projects_is_for_neither(memory, places):
    talk(memory, "a", SUPPLIER, project="acme")
    talk(memory, "b", "We decided to use Postgres.", project="bolt")
    reflect_on_everything(memory)
    assert "Zephyr" in memory.crystals.recent()[0].content
    assert not any("Crystal 1" in ask(memory, place, "get_crystals") for place in places)
    assert json.loads(ask(memory, places[1], "crystallize", content="All well."))["number"] == 2
    assert json.loads(ask(memory, places[1], "crystal_list"))["chain_problems"] == []


def test_a_crystal_is_judged_again_when_its_log_arrives_or_its_turns_move(memory, places):
    talk(memory, "a", SUPPLIER)
    memory.reflect()
    assert {"get_crystals", "texture_search"} <= tools_that_say("Zephyr", memory, places[1])
    moved = {"id": "m", "t": 1, "kind": "session_project", "ns": "personal", "text": ""}
    log = "memory/log/2026-03-02.personal.other-0a1b2c.jsonl"
    write(memory.folder, log, jsonl(moved | {"sessionId": "a", "project": "acme"}))
    memory.index()
    assert tools_that_say("Zephyr", memory, places[1]) == set()
    early = "---\nnumber: 2\nwriter: a-model\n---\nThe Mistral contract is off.\n"
    write(memory.folder, "entities/personal/crystals/current/crystal_2.other-0a1b2c.md", early)
    memory.index()
    assert tools_that_say("Mistral", memory, places[1]) == set()


def test_what_a_crystal_carries_over_stays_in_its_project(memory, places):
    talk(memory, "a", "We still need to migrate the Zephyr supplier data.", project="acme")
    reflect_on_everything(memory)
    talk(memory, "home", "My sister Ines lives in Porto.")
    reflect_on_everything(memory)
    assert "Zephyr" in memory.crystals.recent()[-1].content
    assert tools_that_say("Zephyr", memory, places[1]) == set()
    talk(memory, "later", "My brother Bram lives in Wick.")
    memory.reflect()
    assert "Zephyr" not in memory.crystals.recent()[-1].content
    assert "Wick" in ask(memory, places[1], "get_crystals")


def test_what_an_agent_writes_in_a_project_stays_there(memory, places):
    acme, bolt = places
    ask(memory, acme, "crystallize", content=SUPPLIER)
    ask(memory, acme, "texture_add", content="Ana works for Zephyr, a supplier.")
    ask(memory, acme, "texture_add_triplet", source="Ana", relationship="AUDITS", target="Zephyr")
    memory.reflect()
    memory.index()
    assert tools_that_say("Zephyr", memory, bolt) == set()
    assert {"get_crystals", "texture_explore", "startup"} <= tools_that_say("Zephyr", memory, acme)
    assert "Zephyr" not in hooks(memory, bolt, "why did we drop a supplier?")
    assert "Zephyr" in hooks(memory, acme, "hello")


def test_an_entity_keeps_one_chain_across_projects(memory, places):
    memory.entities.create("wren")
    talk(memory, "a", SUPPLIER, project="acme", ns="wren")
    memory.reflect()
    assert tools_that_say("Zephyr", memory, places[1], "wren") >= {
        *("get_crystals", "get_recent_summaries", "startup", "search", "texture_search"),
    }


def test_talk_outside_projects_is_found_but_not_told(memory, places):
    talk(memory, "chat", LETTER, "Here is the letter asking to pay the 8,400 in six instalments.")
    talk(memory, "rule", "Always sign each letter as Captain Marrow.")
    memory.reflect()
    memory.crystals.add("Ana owes 8,400.", turns=memory._store.events.with_ids(["chat-0"]))
    memory.remember("Instalments are always monthly", everywhere=True)
    memory.index()
    told = hooks(memory, places[1], "add paying in instalments to the letter page")
    told += ask(memory, places[1], "ambient_recall", context="startup")
    assert "monthly" in told and "8,400" not in told and "Marrow" not in told
    assert "8,400" in ask(memory, places[1], "search", query="instalments")


@pytest.mark.parametrize("is_entity", [False, True])
def test_a_forgotten_turn_is_hidden_where_it_is_quoted_until_undone(memory, places, is_entity):
    if is_entity:
        memory.entities.create("personal")
    talk(memory, "a", "We still need to drop the Zephyr supplier.", "Yes.", SUPPLIER)
    memory.reflect()
    talk(memory, "b", "My sister Ines lives in Porto.")
    memory.reflect()
    memory.index()
    assert "Zephyr" in memory.crystals.recent()[-1].content
    before = tools_that_say("Zephyr", memory, places[1])
    assert before >= {"get_crystals", "get_recent_summaries", "search", "read"}
    ask(memory, places[1], "forget", text="Zephyr")
    assert tools_that_say("Zephyr", memory, places[1]) == set()
    assert "Porto" in ask(memory, places[1], "get_recent_summaries")
    assert "Zephyr" in memory.crystals.list()[0].content  # the person still has it
    ask(memory, places[1], "forget", text="Zephyr", undo=True)
    assert tools_that_say("Zephyr", memory, places[1]) == before


def test_a_late_fact_and_a_citing_document_fall_with_their_source(memory):
    turn = talk(memory, "a", SUPPLIER)
    memory.forget(turn)
    fact = {"id": "late", "subject": "Ana", "value": "dropped Zephyr", "events": [turn]}
    write(memory.folder, "memory/facts/personal/2026-03-01.other-0a1b2c.json", json.dumps([fact]))
    path = "entities/personal/summaries/spring.md"
    write(memory.folder, path, f"---\nfrom: [{turn}]\n---\nA vendor was let go.\n")
    with Memory(memory.folder, home=memory.home, for_agent=True) as agent:
        for id in (fact_record_id("personal", "late"), path):
            with pytest.raises(NotFound):
                agent.show(id)
        agent.unforget(turn)
        assert "Zephyr" in agent.show(fact_record_id("personal", "late")).text
        assert "vendor" in agent.show(path).text


def test_a_purged_quote_is_not_carried_into_the_next_crystal(memory):
    turn = talk(memory, "a", "We still need to drop the Zephyr supplier.")
    memory.reflect()
    memory.forget(turn, purge=True)
    talk(memory, "b", "My sister Ines lives in Porto.")
    memory.reflect()
    _, second = memory.for_agent().crystals.list()
    assert "Porto" in second.content and "carried over" not in second.content


def test_joined_projects_share_what_was_made_from_either(memory, places):
    talk(memory, "a", SUPPLIER, project="acme")
    talk(memory, "b", "We decided to use Postgres.", project="bolt")
    reflect_on_everything(memory)
    assert tools_that_say("Zephyr", memory, places[1]) == set()
    run_pps("project", "rename", "acme", "bolt", folder=memory.folder, home=memory.home)
    memory.index()
    assert {"get_crystals", "texture_explore"} <= tools_that_say("Zephyr", memory, places[1])


def test_a_folder_gets_the_rules_of_the_project_around_it_but_not_its_work(memory, tmp_path):
    (inner := tmp_path / "thesis/figures").mkdir(parents=True)
    memory.capture.prompt(SUPPLIER, session="a", cwd=inner.parent)
    memory.remember("Never use the passive voice", project=inner.parent)
    told = memory.telling.at_start(session="b", project="figures", directory=str(inner))
    assert "passive" in told and "Zephyr" not in told


@pytest.mark.parametrize("is_persona", [False, True])
def test_a_stored_message_stays_in_its_project_unless_it_is_a_personas(
    memory, folder, places, is_persona
):
    if is_persona:
        write(folder, "entities/personal/identity.md", "I keep the light.")
        memory.index()
    tools, (acme, bolt) = load_tools(), (Context(memory, "personal", str(at)) for at in places)
    tools["store_message"].call(acme, {"content": SUPPLIER})
    (turn,) = [event for event in memory.log.show() if event["kind"] == "message"]
    assert turn.get("project") == (None if is_persona else "acme")
    for name in ("search", "raw_search", "get_turns_since"):
        assert "Zephyr" in tools[name].call(acme, READS[name])
        assert ("Zephyr" in tools[name].call(bolt, READS[name])) == is_persona
