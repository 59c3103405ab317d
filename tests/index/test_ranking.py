"""Each signal of the ranking, on a small invented conversation and the real model."""

import subprocess
import sys
import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FakeClock, write

from pps_sync import Memory
from pps_sync.formats.pieces import count_pieces, pieces_of
from pps_sync.formats.query_dates import named_period
from pps_sync.index.keywords import bm25

NOW = FakeClock().now  # Tuesday, 10 March 2026


def days(query):
    period = named_period(query, NOW)
    edges = (period.start, period.end - 1) if period else ()
    return tuple(datetime.fromtimestamp(t / 1000, UTC).date().isoformat() for t in edges)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what broke in May 2023?", ("2023-05-01", "2023-05-31")),
        ("on 3rd June, 2024", ("2024-06-03", "2024-06-03")),
        ("on Oct 13, 2023", ("2023-10-13", "2023-10-13")),
        ("on 02.01.2024", ("2024-01-02", "2024-01-02")),
        ("the 2025-02-11 storm", ("2025-02-11", "2025-02-11")),
        ("in December", ("2025-12-01", "2025-12-31")),
        ("during 2022", ("2022-01-01", "2022-12-31")),
        ("summer of 2024", ("2024-06-01", "2024-08-31")),
        ("yesterday", ("2026-03-09", "2026-03-09")),
        ("last week", ("2026-03-02", "2026-03-08")),
        ("last month", ("2026-02-01", "2026-02-28")),
        ("last Friday", ("2026-03-06", "2026-03-06")),
        ("three days ago", ("2026-03-07", "2026-03-07")),
        ("may I march in 31 February boots", ()),
        ("port 2024 is closed", ()),
    ],
)
def test_the_period_that_a_query_names(query, expected):
    assert days(query) == expected


@pytest.fixture(scope="module")
def talks(tmp_path_factory):
    root = tmp_path_factory.mktemp("talks")
    write(
        root / "folder", "Telescope.md", "# Telescope\n\nThe mirror is rinsed with distilled water."
    )
    sessions = {
        "2025-05-04": [
            ("Bram", "What did you name the new kitten?"),
            ("Ana", "Biscuit, after the tin that she sleeps in."),
            ("Bram", "I went sailing with my brother."),
        ],
        "2026-03-04": [
            ("Ana", "I went sailing with my brother."),
            ("Bram", "The generator needs a new belt."),
            ("Ana", "I will order one."),
        ],
    }
    with Memory(root / "folder", home=root / "home", clock=FakeClock()) as memory:
        for day, turns in sessions.items():
            for author, text in turns:
                memory.log.add(text, kind="message", author=author, session_id=day, t=day)
        memory.index()
        yield memory


def test_an_answer_is_found_through_its_question(talks):
    hits = talks.search("What is Ana's kitten called?", limit=2, explain=True)
    (answer,) = [hit for hit in hits if "Biscuit" in hit.text]
    assert answer.explain["answers a match"] > 0
    assert sum(answer.explain.values()) == pytest.approx(answer.score, abs=0.001)
    assert all("kitten" in hit.text for hit in talks.search("kitten", mode="keyword"))


@pytest.mark.parametrize(
    ("query", "author"),
    [
        ("Who did Bram go sailing with?", "Bram"),
        ("Who did Ana go sailing with?", "Ana"),
        ("who went sailing in May 2025?", "Bram"),
        ("who went sailing last week?", "Ana"),
    ],
)
def test_a_named_author_or_date_tells_equal_turns_apart(talks, query, author):
    best = talks.search(query)[0]
    assert (best.title, best.text) == (author, "I went sailing with my brother.")


def test_context_does_not_lift_turns_above_the_right_note(talks):
    assert talks.search("how does Ana clean the mirror?")[0].path == "Telescope.md"


def test_neighbours_keep_to_the_filters_and_to_a_phrase(talks):
    assert {hit.t for hit in talks.search("kitten", until="2025-12-31")} <= {
        event["t"] for event in talks.log.show()[:3]
    }
    assert [hit.title for hit in talks.search('"new belt"')] == ["Bram"]


def test_token_matching_reranks(talks):
    hits = talks.search("what is wrong with the power supply?", 3, rerank=True, explain=True)
    assert len(hits) == 3
    assert hits[0].text == "The generator needs a new belt."
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert hits[0].explain["reranker"] > 0


FILLER = "I went through the build settings and the checklist once more, and nothing stood out. "


@pytest.mark.parametrize("query", ["Pemberton", "who is mending the roof?"])
@pytest.mark.parametrize("before", [0, 20, 40])
def test_any_part_of_a_long_turn_is_found_and_shown(query, before, memory, folder):
    for name in ("Pembroke castle", "Pemmican recipe", "Mending nets", "Attic insulation"):
        write(folder, f"{name}.md", f"# {name}\n\nA few words about {name.lower()}.")
    said = "By the way, the roofing contractor is called Pemberton. "
    turn = memory.turns.add(FILLER * before + said + FILLER * (40 - before), role="assistant")
    best = memory.search(query)[0]
    assert (best.id, best.text) == (turn.event_id, turn.text)
    assert said.strip() in best.excerpt and len(best.excerpt) < 1000


def test_a_quotation_ranks_below_the_turn_that_it_quotes(memory, folder):
    said = "The spare impeller is kept in the locker under the chart table."
    turn = memory.turns.add(said, author="Ana")
    for number in range(3):
        write(
            folder,
            f"entities/personal/summaries/{number}.md",
            f"- Ana (2026-03-0{number + 1}): {said}",
        )
    write(folder, "Engine.md", "# Engine\n\nOrder a spare impeller each spring.")
    memory.index()
    hits = memory.search("where is the spare impeller?", explain=True)
    assert hits[0].id == turn.event_id
    assert all(hit.explain["quotes a turn"] < 0 for hit in hits if hit.kind == "summary")


def test_user_and_the_assistant_are_words_and_not_speakers(memory):
    memory.turns.add("Lunch was soup.", author="User", role="user", session_id="a")
    memory.turns.add("Lunch was late.", author="Claude", role="assistant", session_id="b")
    wanted = memory.turns.add("The user table lacks a claude column.", author="Bo", session_id="c")
    for query in ("user table", "claude column"):
        hits = memory.search(query, explain=True)
        assert hits[0].id == wanted.event_id
        assert not any("author" in hit.explain for hit in hits)


@given(st.text(" \n.aé東", max_size=3000))
def test_pieces_are_the_whole_text_in_order(text):
    pieces = pieces_of(text)
    assert ("".join(pieces), len(pieces)) == (text, count_pieces(text))


def test_a_search_gives_the_same_hits_when_its_records_do_not_fit_the_cache(
    fake_model, memory, monkeypatch
):
    for number in range(12):
        memory.log.add(f"The ferry leaves pier {number} " + "soon " * number)
    memory.index()
    monkeypatch.setattr(bm25, "_CACHED_CHARACTERS", 3_000)
    few = [memory.search("ferry soon", explain=True) for _ in range(2)]
    assert len(memory._engine.read(lambda indices: indices.analyses._kept)) == 3
    monkeypatch.setattr(bm25, "_CACHED_CHARACTERS", 10**6)
    assert few == [memory.search("ferry soon", explain=True)] * 2 and len(few[0]) == 10


def test_closing_ends_the_threads_that_embed_queries(fake_model, memory):
    memory.log.add("the ferry leaves at dawn")
    before = set(threading.enumerate())
    for _ in range(2):  # it can be used again
        assert memory.search("ferry")
        memory.close()
        assert not [t for t in set(threading.enumerate()) - before if t.name.startswith("pps")]


def test_a_thread_can_search_after_the_main_thread_has_ended(memory, folder, home):
    memory.log.add("the ferry leaves at dawn")
    memory.index()
    program = """if True:
        import sys, threading
        from pps_sync import Memory
        memory = Memory(sys.argv[1], home=sys.argv[2])
        memory.search("boat")
        def search():
            threading.main_thread().join()
            print(memory.search("boat")[0].text)
        threading.Thread(target=search).start()
    """
    done = subprocess.run([sys.executable, "-c", program, folder, home], capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"the ferry leaves at dawn", b"")


def test_one_long_note_does_not_crowd_out_the_others(memory, folder):
    step = (
        "## Step {0}\n\nFeed the sourdough starter, batch {0}. Keep the sourdough starter warm.\n\n"
    )
    write(folder, "handbook.md", "# Sourdough handbook\n\n" + "".join(map(step.format, range(30))))
    write(folder, "trip.md", "Ask Ilse to feed the sourdough starter while we are away.\n")
    memory.index()
    assert "trip.md" in [hit.path for hit in memory.search("feed the sourdough starter")]
