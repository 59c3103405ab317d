import pytest
from mcp_support import call
from support import jsonl, pps_json, write

from pps_sync.errors import InvalidInput

pytestmark = pytest.mark.usefixtures("fake_model")

NOON = 1_773_144_000_000  # 2026-03-10T12:00Z


@pytest.fixture
def talk(memory, folder):
    lines = [
        {"t": NOON + n * 60_000, "kind": "message", "text": f"turn {n}", "id": f"m{n}"}
        | {"channel": "discord:#dome" if n % 2 else "terminal"}
        for n in range(120)
    ]
    write(folder, "memory/log/2026-03-10.personal.dome.jsonl", jsonl(*lines))
    memory.index(vectors=False)
    return memory


def numbers(rows):
    return [int(row["content"].split()[1]) for row in rows]


def test_a_stored_message_is_found_under_its_id_in_its_namespace_only(memory):
    saved = call(memory, "store_message", content="a walrus", is_lyra=True, session_id="s1")
    (hit,) = call(memory, "raw_search", query="walrus")["results"]
    assert hit["source"] == f"terminal:s1:{saved['id']}"
    assert call(memory, "get_turns_since", timestamp="1h")["messages"][0]["is_lyra"]
    assert call(memory, "raw_search", ns="work", query="walrus")["results"] == []
    assert call(memory, "get_turns_since_summary", ns="work")["turns"] == []


def test_paging_back_through_a_backlog_shows_each_turn_once(talk):
    pages = [call(talk, "get_turns_since_summary", offset=at) for at in (100, 50, 0)]
    assert [n for page in pages for n in numbers(page["turns"])] == list(range(120))
    assert [page["has_more"] for page in pages] == [False, True, True]
    odd = call(talk, "get_turns_since_summary", channel="DISCORD", limit=2, oldest_first=True)
    assert (numbers(odd["turns"]), odd["total_count"]) == ([1, 3], 60)


def test_a_time_with_a_zone_finds_the_turns_around_it(talk):
    found = call(talk, "get_turns_around", timestamp="2026-03-10T14:10:00+02:00", count=4)
    assert numbers(found["messages"]) == [8, 9, 10, 11]


def test_summaries_stand_in_for_the_turns_that_they_cover(talk):
    batch = talk.summaries.due(limit=117)
    talk.summaries.store("Most of it", batch.start_id, batch.end_id)
    since = call(talk, "get_turns_since", timestamp="2026-03-01")
    assert (numbers(since["messages"]), since["summarized_turns"]) == ([117, 118, 119], 117)
    context = call(talk, "get_conversation_context", turns=20)
    assert (context["summaries_count"], context["raw_turns_count"]) == (1, 3)
    assert numbers(call(talk, "get_conversation_context", turns=2)["raw_turns"]) == [118, 119]
    assert numbers(call(talk, "get_turns_since_summary")["turns"]) == list(range(110, 120))


def test_a_negative_count_is_refused(talk):
    with pytest.raises(InvalidInput, match="count must be"):
        talk.turns.around("now", count=-1)


def test_the_commands_read_the_same_turns(talk, folder, home):
    found = pps_json("turns", "unsummarized", "-n", "1", folder=folder, home=home)
    assert [turn["id"] for turn in found] == [talk.turns.latest(limit=1)[0].id]
