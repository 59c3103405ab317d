"""Each signal of the ranking, on a small invented conversation and the real model."""

from datetime import UTC, datetime

import pytest
from support import FakeClock, write

from pps_sync import Memory
from pps_sync.formats.query_dates import named_period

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


def test_the_real_cross_encoder_reranks(talks):
    hits = talks.search("what is wrong with the power supply?", 3, rerank=True, explain=True)
    assert len(hits) == 3
    assert hits[0].text == "The generator needs a new belt."
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert hits[0].explain["reranker"] > 0
