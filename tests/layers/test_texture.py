import json
import random
from concurrent.futures import ThreadPoolExecutor

import networkx
import pytest
from mcp_support import call
from support import jsonl, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.triplets import triplet_event
from pps_sync.home.state import OsLock
from pps_sync.layers.texture.texture import Texture
from pps_sync.store.store import Store

pytestmark = pytest.mark.usefixtures("fake_model")

T = 1_700_000_000_000


def texts(facts):
    return [fact.text for fact in facts]


def distil(folder, subject, value, name="2023-11-14"):
    fact = {"type": "preference", "subject": subject, "value": value, "lastSeen": T}
    write(folder, f"memory/facts/personal/{name}.json", json.dumps([fact]))


def test_triplet_from_two_devices_is_one_edge_and_one_deletion(memory, folder, tmp_path):
    first = memory.texture.add_triplet("Zoë", "lives in", "Wick")
    with Memory(folder, home=tmp_path / "other") as other:
        other.texture.add_triplet("ZOE\u0308", "LIVES_IN", "wick")
    memory.index()
    (edge,) = memory.texture.explore("zoë")
    assert len({source.path for source in edge.sources}) == 2
    assert len(memory.texture.search("wick")) == len(memory.texture.recent()) == 1
    assert len(memory.texture.delete(first["id"])) == 2
    assert memory.texture.search("wick") == memory.texture.recent() == []


def test_moving_house_keeps_the_history_and_moving_back_restores_it(memory):
    texture = memory.texture
    old = texture.add_triplet("Ana", "LIVES_IN", "Wick")
    new = texture.add_triplet("Ana", "LIVES_IN", "Oban", supersedes=old["id"])
    for current in texture.explore("Ana"), texture.search("Ana"), texture.recent():
        assert texts(current) == ["Ana lives in Oban"]
    later = texture.search("Wick", superseded=True, mode="keyword")[0].superseded_by
    assert (later.id, later.t) == (new["id"], new["t"])
    texture.add_triplet("Ana", "LIVES_IN", "Wick", supersedes=[new["id"]])
    assert texts(texture.explore("Ana")) == texts(texture.recent()) == ["Ana lives in Wick"]


def test_one_graph_joins_notes_facts_inventory_and_aliases(memory, folder):
    write(folder, "people/ana.md", "---\naliases: [Nan]\n---\n# Ana Example\n[[Kettle]] #crew")
    write(folder, "entities/personal/inventory/tools/kettle.md", "---\nname: Kettle\n---\nBlue.")
    distil(folder, "ana example", "tea")
    memory.index()
    memory.texture.add_triplet("Skipper", "ALIAS_OF", "nan")
    memory.texture.add_triplet("Shop", "SELLS", "Tea")
    before = tree(folder)
    found = [(fact.hops, fact.predicate) for fact in memory.texture.explore("SKIPPER")]
    near = {(1, p) for p in ("ALIAS_OF", "PREFERENCE", "LINKS_TO", "TAGGED")}
    assert set(found[:4]) == near
    assert found[4:] == [(2, "SELLS"), (2, "IN_CATEGORY")]
    assert len(memory.texture.explore("ana", depth=1)) == 4
    assert texts(memory.texture.search("Skipper", mode="keyword")).count("ana example: tea") == 1
    assert tree(folder) == before
    with pytest.raises(NotFound, match="'Skipper'"):
        memory.texture.explore("skiper")


def test_distilled_fact_can_be_superseded_or_deleted(memory, folder):
    distil(folder, "Ana", "tea")
    memory.index()
    (fact,) = memory.texture.recent()
    newer = memory.texture.add_triplet("Ana", "PREFERS", "coffee", supersedes=fact.id)
    assert texts(memory.texture.recent()) == ["Ana prefers coffee"]
    memory.texture.delete(newer["id"])
    assert texts(memory.texture.explore("Ana")) == ["Ana: tea"]
    memory.texture.delete(fact.id)
    assert memory.texture.recent() == []


def test_timeline_keeps_to_its_range(memory, folder):
    events = [triplet_event("Ana", "SAW", f"gull {n}", id=f"g{n}", t=T + n) for n in range(4)]
    broken = {"t": T, "kind": "triplet", "text": "half", "subject": {}, "supersedes": 3}
    write(folder, "memory/log/2023-11-14.jsonl", jsonl(*events, broken))
    memory.index()
    memory.texture.add("The ferry was late")
    assert [fact.id for fact in memory.texture.timeline(T + 1, T + 2)] == ["g2", "g1"]
    assert texts(memory.texture.timeline("1h")) == ["The ferry was late"]
    assert len(memory.texture.timeline()) == 6
    with pytest.raises(InvalidInput, match="swap"):
        memory.texture.timeline(T + 2, T)


def test_another_namespace_does_not_show(memory, folder):
    secret = memory.texture.add_triplet("Ana", "KNOWS", "Secret", ns="work")["id"]
    write(folder, "entities/work/secret.md", "[[Ana]]")
    memory.index()
    assert json.loads(memory.texture.export())["nodes"] == []
    assert memory.texture.search("Secret") == memory.texture.timeline() == []
    with pytest.raises(NotFound, match="try a search"):
        memory.texture.explore("Secre")
    with pytest.raises(NotFound):
        memory.texture.delete(secret)
    with pytest.raises(NotFound):
        memory.texture.add_triplet("a", "b", "c", supersedes=secret)


def test_exports_hold_any_text(memory):
    memory.texture.add_triplet('<a & "b">\x00\ud800', "好き", "🙂" * 300, object_type="Symbol")
    from_xml = networkx.parse_graphml(memory.texture.export("graphml"))
    from_json = networkx.node_link_graph(json.loads(memory.texture.export()), edges="edges")
    for graph in from_xml, from_json:
        ((_, end, edge),) = graph.edges(data=True)
        assert edge["predicate"] == "好き"
        assert graph.nodes[end] == {"label": "🙂" * 300, "type": "Symbol"}


def test_parallel_tool_calls_lose_nothing_and_pages_join_up(memory):
    def add_and_look(n):
        call(memory, "texture_add_triplet", source="Ana", relationship="SAW", target=f"gull {n}")
        return f"Ana saw gull {n}" in texts(memory.texture.explore("Ana"))

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(add_and_look, range(20)))
    pages = [
        call(memory, "texture_explore", entity_name="ana", limit=15, offset=n) for n in (0, 15)
    ]
    assert [page["has_more"] for page in pages] == [True, False]
    assert len({hit["source"] for page in pages for hit in page["results"]}) == 20
    call(memory, "texture_add", content="The ferry was late")
    hit = call(memory, "texture_search", query="ferry")["results"][0]
    assert hit["metadata"]["channel"] == "manual"
    call(memory, "texture_delete", uuid=hit["source"])
    assert call(memory, "texture_timeline", since="24h", limit=50)["count"] == 20


def test_new_messages_and_triplets_do_not_read_old_facts_again(memory, folder, monkeypatch):
    distil(folder, "Ana", "tea")
    write(folder, "ana.md", "[[Wick]]")
    memory.index()
    memory.texture.explore("Ana")
    monkeypatch.delattr("pps_sync.index.graph.follower.Follower._everything")
    monkeypatch.delattr("pps_sync.index.graph.graph.TextureGraph.set_notes")
    write(folder, "ana.md", "More words.\n\n[[Wick]]")
    memory.index()
    memory.log.add("Hello", kind="message")
    memory.texture.add_triplet("Ana", "ALIAS_OF", "Nan")
    assert len(memory.texture.explore("Nan")) == 3


@pytest.mark.parametrize("seed", range(3))
def test_followed_graph_equals_one_built_afresh(memory, folder, tmp_path, seed):
    rng, names = random.Random(seed), ["Ana", "ANA", "Bo", "Cy", "Di", "Ed"]
    engine, texture = memory._engine, memory.texture

    def answers(layer):
        graph = layer.export(superseded=True)
        labels = [node["label"] for node in json.loads(graph)["nodes"]]
        return graph, [layer.explore(label, depth=3) for label in labels]

    for _ in range(40):
        a, b, c = rng.choices(names, k=3)
        ids = [fact.id for fact in texture.timeline()]
        action = rng.randrange(7)
        someone_is_indexing = OsLock(engine.folder.state.directory / "index.lock")
        with ThreadPoolExecutor(1) as other:
            held = rng.random() < 0.4 and other.submit(someone_is_indexing.acquire).result()
            if action == 0 and ids:
                texture.delete(rng.choice(ids))
            elif action == 1:
                write(folder, f"{a.lower()}.md", f"---\naliases: [{b}]\n---\n[[{c}]]")
            elif action == 2:
                (folder / f"{a.lower()}.md").unlink(missing_ok=True)
            elif action == 3:
                distil(folder, a, b, name=c.lower())
            else:
                old = rng.sample(ids, min(len(ids), rng.randrange(2)))
                texture.add_triplet(a, rng.choice(["SAW", "SAW", "SAME_AS"]), b, supersedes=old)
            engine.request_scan()
            followed = answers(texture)
            assert followed == answers(Texture(Store(engine.folder, engine.home, engine.clock)))
            if held:
                other.submit(someone_is_indexing.release).result()
    memory.index(vectors=False)
    with Memory(folder, home=tmp_path / "fresh") as fresh:
        assert answers(texture) == answers(fresh.texture)


def test_commands(folder, home):
    device = {"folder": folder, "home": home}
    event = pps_json("texture", "triplet", "Ana", "lives in", "Wick", **device)
    assert "Ana lives in Wick" in run_pps("texture", "explore", "wick", **device).stdout
    exported = run_pps("texture", "export", "--format", "graphml", **device).stdout
    assert len(networkx.parse_graphml(exported).edges) == 1
    assert pps_json("texture", "delete", event["id"], **device) == {"ids": [event["id"]]}
