from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import call
from support import jsonl, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

NOON = 1_773_144_000_000


def arrive(memory, device, *seconds, text="hello"):
    lines = [
        {"t": NOON + s * 1000, "kind": "message", "text": text, "id": f"{device}{n}"}
        for n, s in enumerate(seconds)
    ]
    write(memory.folder, f"memory/log/2026-03-10.personal.{device}.jsonl", jsonl(*lines))
    memory.index(vectors=False)


def store(memory, batch, text="They said hello"):
    ids = {name: batch[name] for name in ("start_id", "end_id", "channels")}
    return call(memory, "store_summary", summary_text=text, **ids)


def still_due(memory):
    return [turn.event_id for turn in memory.summaries.due().turns]


def test_turns_that_arrive_during_and_after_summarising_stay_due(memory):
    arrive(memory, "laptop", 0, 10, 20)
    batch = call(memory, "summarize_messages")
    arrive(memory, "during", 5)
    assert store(memory, batch)["message_count"] == 3
    arrive(memory, "after", 15)
    assert still_due(memory) == ["during0", "after0"]
    store(memory, call(memory, "summarize_messages"))
    assert call(memory, "summarize_messages")["status"] == "completed"


def test_turns_too_long_for_one_answer_stay_due(memory):
    arrive(memory, "laptop", 0, 1, 2, text="word " * 5000)
    store(memory, call(memory, "summarize_messages"))
    assert still_due(memory) == ["laptop1", "laptop2"]


def test_a_batch_that_ends_inside_one_millisecond_covers_only_itself(memory):
    arrive(memory, "laptop", *[0] * 20)
    store(memory, call(memory, "summarize_messages", limit=8))
    assert len(still_due(memory)) == 12


def test_a_new_home_gives_the_same_summaries(memory, folder, tmp_path):
    arrive(memory, "laptop", 0, 1)
    saved = store(memory, call(memory, "summarize_messages"), "---\na: b\n---\nÉclipse")
    with Memory(folder, home=tmp_path / "other") as other:
        (hit,) = call(other, "search_summaries", query="éclip")["results"]
        assert (hit["source"], hit["content"]) == (
            f"summary:{saved['id']}",
            "---\na: b\n---\nÉclipse",
        )
        assert call(other, "summary_stats") == call(memory, "summary_stats")
        assert call(other, "get_recent_summaries", ns="work")["summaries"] == []


def test_a_hand_written_summary_counts_once_beside_its_conflict_copy(memory, folder):
    for name in ("mine", "mine.sync-conflict-20260310-120000-ABCDEFG"):
        write(folder, f"entities/personal/summaries/{name}.md", "---\nend_id: [x]\n---\nMy week")
    memory.index(vectors=False)
    (row,) = call(memory, "get_recent_summaries")["summaries"]
    assert row["summary_text"] == "My week"


def test_odd_covered_lines_hide_only_what_they_name(memory, folder):
    odd = [None, 7, {"a": "laptop1"}, [None, [], {}, "laptop0"], "{", True]
    lines = [
        {"t": NOON + n, "kind": "covered", "text": "", "job": "summary", "ids": ids, "until": ids}
        for n, ids in enumerate(odd)
    ]
    write(folder, "memory/log/by-hand.jsonl", jsonl(*lines))
    arrive(memory, "laptop", 0, 1)
    assert still_due(memory) == ["laptop1"]


def test_parallel_summaries_are_all_kept(memory):
    turn = memory.turns.add("hello")
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: memory.summaries.store(f"no. {n}", turn.id, turn.id), range(20)))
    assert len({summary.id for summary in memory.summaries.recent(limit=99)}) == 20


def test_a_range_of_another_namespace_or_backwards_is_refused(memory):
    turn = memory.turns.add("hello", ns="work")
    with pytest.raises(NotFound, match="summarize_messages"):
        memory.summaries.store("x", turn.id, turn.id)
    with pytest.raises(InvalidInput, match="earlier one first"):
        memory.summaries.store("x", turn.id, 1, ns="work")
