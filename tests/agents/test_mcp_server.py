"""The real server, through the SDK's own client over stdio."""

import asyncio
import json
import shutil
from contextlib import AsyncExitStack

import pytest
from mcp.shared.exceptions import MCPError
from mcp_support import ask, connect
from support import pps_json, tree, write

from pps_sync import Memory

NAMED_IN_THE_SPEC = """ambient_recall anchor_search anchor_save anchor_delete anchor_list
anchor_resync texture_search texture_explore texture_timeline texture_add texture_add_triplet
texture_delete get_crystals crystallize crystal_list crystal_delete get_turns_since_summary
summarize_messages store_summary get_recent_summaries search_summaries summary_stats
inventory_list inventory_add inventory_get inventory_delete inventory_categories enter_space
list_spaces""".split()  # noqa: SIM905

SAVES = [
    *[("store_message", {"content": f"{{x}} turn {n}", "author_name": "Ana"}) for n in range(4)],
    ("anchor_save", {"title": "{x} light", "content": "{x} at dawn", "location": "dome"}),
    ("anchor_save", {"title": "mistake", "content": "not this"}),
    ("texture_add", {"content": "Ana fed the {x} at dusk."}),
    ("texture_add_triplet", {"source": "Ana", "relationship": "KEEPS", "target": "{x}"}),
    ("crystallize", {"content": "# Crystal 1\n\nAbout the {x}."}),
    ("crystallize", {"content": "# Crystal 2\n\nMade in error."}),
    ("inventory_add", {"name": "{x} robe", "category": "clothing", "description": "Soft"}),
    ("inventory_add", {"name": "Robe", "category": "clothing", "description": "Wool"}),
    ("inventory_add", {"name": "Old hat", "category": "clothing"}),
    ("add_space", {"space_name": "Dome", "description": "Cold"}),
    ("add_space", {"space_name": "Shed", "description": "Damp"}),
    ("update_space", {"space_name": "Dome", "description": "Home of the {x}"}),
    ("enter_space", {"space_name": "Dome"}),
    ("set_scene", {"content": "Watching the {x}."}),
    ("journal_add", {"content": "Saw a {x}."}),
    ("note_write", {"path": "entities/{ns}/birds.md", "content": "The {x} and [[Ana]]."}),
    ("note_append", {"path": "entities/{ns}/birds.md", "content": "More on the {x}."}),
    ("remember", {"text": "Feed the {x} daily.", "everywhere": True}),
    ("crystal_delete", {}),
    ("inventory_delete", {"name": "Old hat", "category": "clothing"}),
    ("delete_space", {"space_name": "Shed"}),
    ("anchor_resync", {}),
]
QUESTIONS = [
    ("ambient_recall", {"context": "startup", "token": "ignored"}),
    ("ambient_recall", {"context": "puffin walrus"}),
    ("pps_health", {}),
    ("search", {"query": "puffin walrus"}),
    ("read", {"id": "entities/{ns}/birds.md"}),
    ("note_links", {"path": "birds"}),
    ("note_related", {"path": "birds"}),
    ("get_identity", {}),
    ("get_scene", {}),
    ("journal_read", {}),
    ("raw_search", {"query": "puffin walrus"}),
    ("get_turns_since_summary", {}),
    ("get_turns_since", {"timestamp": "2020-01-01T00:00:00"}),
    ("get_turns_around", {"timestamp": "2020-01-01T00:00:00"}),
    ("get_conversation_context", {"turns": 10}),
    ("anchor_search", {"query": "light"}),
    ("anchor_list", {}),
    ("texture_search", {"query": "Ana"}),
    ("texture_explore", {"entity_name": "Ana", "depth": 2}),
    ("texture_timeline", {"since": "24h"}),
    ("get_crystals", {"count": 8}),
    ("crystal_list", {}),
    ("summarize_messages", {"limit": 50}),
    ("get_recent_summaries", {"limit": 5}),
    ("search_summaries", {"query": "puffin walrus"}),
    ("summary_stats", {}),
    ("inventory_list", {"category": "clothing"}),
    ("inventory_get", {"name": "Robe", "category": "clothing"}),
    ("inventory_categories", {}),
    ("list_spaces", {}),
]


def filled(arguments, **words):
    return {k: v.format(**words) if isinstance(v, str) else v for k, v in arguments.items()}


async def live_a_little(client, ns, animal):
    """Calls every tool that writes, and returns their names."""
    for name, arguments in SAVES:
        await ask(client, name, **filled(arguments, x=animal, ns=ns))
    turns = (await ask(client, "get_turns_since_summary"))["turns"]
    photos = (await ask(client, "anchor_list"))["disk_files"]
    wrong = await ask(client, "texture_add_triplet", source="Ana", relationship="IS", target="gone")
    slip = (await ask(client, "search", query=f'"{animal} turn 3"'))["results"][0]
    span = {"start_id": turns[0]["id"], "end_id": turns[1]["id"], "channels": ["terminal"]}
    with_ids = [
        ("store_summary", {"summary_text": f"Talk of the {animal}.", **span}),
        ("anchor_delete", {"filename": next(name for name in photos if "mistake" in name)}),
        ("texture_delete", {"uuid": wrong["result"]["edge_uuid"]}),
        ("forget", {"id": slip["id"]}),
    ]
    for name, arguments in with_ids:
        await ask(client, name, **arguments)
    return {name for name, _ in [*SAVES, *with_ids]}


async def answers(folder, home, ns):
    async with connect(folder, home, "--ns", ns) as client:
        return [await ask(client, name, **filled(given, ns=ns)) for name, given in QUESTIONS]


def test_every_tool_answers_keeps_to_its_namespace_and_needs_only_the_files(folder, home):
    async def scenario():
        async with connect(folder, home, "--ns", "gull") as other:
            await live_a_little(other, "gull", "walrus")
            secrets = [h["id"] for h in (await ask(other, "search", query="walrus"))["results"]]
        async with connect(folder, home, "--ns", "wick", "--without", "projects") as client:
            assert client.server_info.name == "pps"
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            writers = await live_a_little(client, "wick", "puffin")
            for id in [*secrets, "entities/gull/birds.md", "entities/wick/../gull/birds.md"]:
                assert (await client.call_tool("read", {"id": id})).is_error
                assert (await client.call_tool("forget", {"id": id})).is_error
        assert set(tools) == writers | {name for name, _ in QUESTIONS} >= set(NAMED_IN_THE_SPEC)
        assert all(
            tools[name].annotations.read_only_hint
            for name, _ in QUESTIONS
            if name != "summarize_messages"
        )
        assert all(t.annotations.destructive_hint for n, t in tools.items() if "delete" in n)

        pps_json("index", folder=folder, home=home)
        files, before = tree(folder), await answers(folder, home, "wick")
        assert "puffin" in json.dumps(before[:2])
        assert not [answer for answer in before if "walrus" in json.dumps(answer)]
        assert not [answer for answer in before if "gull" in json.dumps(answer)]
        shutil.rmtree(home)
        pps_json("rebuild", folder=folder, home=home)
        assert await answers(folder, home, "wick") == before
        assert tree(folder) == files

    asyncio.run(scenario())


def test_parallel_calls_on_three_servers_lose_nothing(folder, home, tmp_path):
    Memory.init(folder, home=home)
    write(folder, "knowledge/list.md", "# List\n")

    def calls(n):
        return [
            ("store_message", {"content": f"turn {n}"}),
            ("anchor_save", {"title": "Same title", "content": f"photo {n}"}),
            ("crystallize", {"content": f"crystal {n}"}),
            ("note_append", {"path": "knowledge/list.md", "content": f"line {n}."}),
            ("inventory_add", {"name": f"Hat {n}", "category": "clothing"}),
        ]

    async def scenario():
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(connect(folder, home)) for _ in range(3)]
            await asyncio.gather(
                *(ask(clients[n % 3], name, **given) for n in range(20) for name, given in calls(n))
            )

    asyncio.run(scenario())
    with Memory(folder, home=tmp_path / "another-device") as memory:
        assert len([e for e in memory.log.show() if e["kind"] == "message"]) == 20
        assert len({photo.content for photo in memory.anchors.list()}) == 20
        assert [crystal.number for crystal in memory.crystals.recent(count=50)] == [*range(1, 21)]
        assert len(memory.inventory.items()) == 20
        assert all(f"line {n}." in memory.show("knowledge/list.md").text for n in range(20))


def test_the_server_watches_explains_errors_and_leaves_out_groups(folder, home):
    async def scenario():
        async with connect(folder, home, "--without", "inventory,texture") as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert not [name for name in names if name.startswith(("inventory", "texture"))]
            for name, given, remedy in [
                ("search", {}, "query"),
                ("search", {"query": "x", "limt": 3}, "takes query, limit"),
                ("search", {"query": "x", "since": "whenever"}, "7d"),
            ]:
                result = await client.call_tool(name, given)
                assert result.is_error
                assert remedy in result.content[0].text
            with pytest.raises(MCPError, match="switched off"):
                await client.call_tool("inventory_list", {"category": "hats"})
            write(folder, "by hand.md", "A kittiwake nests on the dome.")
            for _ in range(600):
                if "kittiwake" in json.dumps(await ask(client, "search", query="nests")):
                    break
                await asyncio.sleep(0.05)
            else:
                raise AssertionError("the edit was never seen")
            await ask(client, "store_message", content="long " * 100_000)
            assert len(json.dumps(await ask(client, "get_turns_since_summary"))) < 70_000

    asyncio.run(scenario())


def test_a_missing_folder_is_an_error_for_the_model_not_a_dead_server(tmp_path, home):
    async def scenario():
        async with connect(tmp_path / "nowhere", home) as client:
            result = await client.call_tool("pps_health", {})
            assert result.is_error
            assert "pps init" in result.content[0].text

    asyncio.run(scenario())
