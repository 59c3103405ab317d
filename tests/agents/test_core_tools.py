"""`pps mcp --tools core`, through a real client."""

import asyncio

from mcp_support import ask, connect

from pps_sync import Memory
from pps_sync.formats.tokens import count_tokens


def test_core_is_small_keeps_to_its_project_and_corrects(folder, home, tmp_path):
    (tmp_path / "lantern/.git").mkdir(parents=True)
    (tmp_path / "lantern/.git/HEAD").write_text("ref: refs/heads/main\n")
    (folder / "diary.md").write_text("---\nprivate: true\n---\nMy port is a secret.\n")
    Memory.init(folder, home=home)
    with Memory(folder, home=home, catch_up=False) as memory:
        memory.remember("Kite's port is 7000", project="kite")
        memory.remember("Never open a port below 1024", everywhere=True)

    async def scenario():
        env = {"CLAUDE_PROJECT_DIR": tmp_path / "lantern"}
        async with connect(folder, home, "--tools", "core", env=env) as client:

            async def search(**how):
                found = (await ask(client, "search", query="port", **how))["results"]
                return {hit["text"]: hit.get("from_another_project", False) for hit in found}

            tools = (await client.list_tools()).tools
            assert {"remember", "search", "read", "forget"} <= {tool.name for tool in tools}
            listed = "".join(t.model_dump_json(by_alias=True, exclude_none=True) for t in tools)
            assert len(tools) <= 8 and count_tokens(listed) < 900

            old = await ask(client, "remember", text="The port is 8080; the password is heron41")
            assert old["project"] == "lantern" and "heron41" not in old["text"]
            await ask(client, "remember", text="The port is 9090", replaces=old["id"])
            here = {"The port is 9090": False, "Never open a port below 1024": False}
            assert await search() == here
            assert await search(everywhere=True) == here | {"Kite's port is 7000": True}
            assert await search(project="kite") == {"Kite's port is 7000": True}

    asyncio.run(scenario())
