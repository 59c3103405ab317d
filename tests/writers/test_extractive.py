import random
import re

import pytest
from markdown_it import MarkdownIt
from support import FakeEmbedder

from pps_sync.errors import ModelUnavailable
from pps_sync.formats.tokens import count_tokens
from pps_sync.index.embedders import make_embedder
from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

NOON, DAY = 1_773_144_000_000, 86_400_000
NEWS = "I sailed to Gull Island with my brother last Friday."
PLAN = "We're planning to repaint the lighthouse next month."
TALK = [
    "Hey Bram! Good to see you! How have you been?",
    NEWS,
    "Wow, that's so inspiring! You're amazing!",
    "I sailed to Gull Island with my brother last Friday!",
    "We decided to use Postgres for the tide tables.",
    PLAN,
    "That's so inspiring! I'm repairing the harbour crane now.",
]


def turns(texts, t=NOON):
    return [
        Said(f"e{n}", t + n, ("Ana", "Bram")[n % 2], None, text) for n, text in enumerate(texts)
    ]


def whole(sections):
    return "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items())


class MissingModel(FakeEmbedder):
    def fingerprint(self, *, download):
        assert not download
        raise ModelUnavailable("not downloaded")


@pytest.mark.parametrize("model", ["real", "missing", "none"])
def test_a_crystal_keeps_news_once_and_drops_small_talk(model, tmp_path):
    embedder = {"real": make_embedder("default", tmp_path), "missing": MissingModel()}.get(model)
    if model == "real":
        embedder.fingerprint(download=True)
    sections = ExtractiveWriter(embedder).crystallise(turns(TALK), None)
    assert "harbour crane" in sections["Field State"]
    assert f"- Bram: “{NEWS[:-1]}" in sections["Key Conversations"]
    assert "Postgres" in sections["Decisions Made"]
    assert PLAN in sections["Continuity Seeds"]
    text = whole(sections)
    assert (text.count("Gull Island"), "inspiring" in text) == (1, False)
    assert all(any(quote in said for said in TALK) for quote in re.findall("“(.*)”", text))
    assert ExtractiveWriter(embedder).crystallise(turns(TALK), None) == sections


@pytest.mark.parametrize(
    "text",
    [
        "I painted it in Porto last Friday.",
        "She sold three boats to the harbour trust yesterday.",
        "They sailed to Gull Island last Friday.",
        "Here's a chart of Gull Island from 1902.",
        "I bought this anchor in Vigo last week.",
    ],
)
def test_a_sentence_that_points_outside_itself_is_not_quoted(text):
    assert ExtractiveWriter(None).summarise(turns([text])) == (
        "Nothing to quote from the turns by Ana (1)."
    )


def test_a_pronoun_is_quoted_with_the_sentence_that_explains_it():
    text = "My sister runs the boatyard. She sold three trawlers to Vigo Marine yesterday."
    assert ExtractiveWriter(None).summarise(turns([text])).endswith(f"**\n- Ana: “{text}”")


def test_a_coding_session_keeps_decisions_and_open_work_but_no_code():
    texts = [
        "Let's go with SQLite, we don't want a server. Always run ruff before committing.",
        "Great choice!\n```python\nrows = load('Gull Island', 1902)\n```\nLet me run the tests.",
        "We still need to migrate the old harbour data. Thanks!",
    ]
    session = [
        Said(f"e{n}", NOON, None, ("user", "assistant")[n % 2], t) for n, t in enumerate(texts)
    ]
    sections = ExtractiveWriter(None).crystallise(session, None)
    assert {title: re.findall("“(.*)”", text) for title, text in sections.items()} == {
        "Decisions Made": [
            "Let's go with SQLite, we don't want a server.",
            "Always run ruff before committing.",
        ],
        "Continuity Seeds": ["We still need to migrate the old harbour data."],
    }


def test_a_summary_is_grouped_by_day_in_order():
    summary = ExtractiveWriter(None).summarise(turns([NEWS]) + turns([PLAN], NOON + DAY))
    assert re.fullmatch(rf"\*\*\S+\*\*\n- Ana: “{NEWS}”\n\n\*\*\S+\*\*\n- Ana: “{PLAN}”", summary)


@pytest.mark.parametrize("text", ["ok", "```\nx = 1\n```", " ", "👍", "\ud800", "我昨天去了北京。"])
def test_turns_with_little_to_quote_still_give_something(text):
    writer = ExtractiveWriter(None)
    assert writer.summarise(turns([text])).encode()
    sections = writer.crystallise(turns([text]), None)
    assert len(sections) == 1 and "Decisions Made" not in sections


def test_a_seed_is_carried_twice_unless_it_is_old_or_taken_up():
    writer = ExtractiveWriter(None)
    first = crystal = whole(writer.crystallise(turns([PLAN]), None))
    has_seed = []
    for _ in range(3):
        crystal = whole(writer.crystallise(turns([NEWS]), crystal))
        has_seed.append(PLAN in crystal)
    assert has_seed == [True, True, False]
    assert PLAN not in whole(writer.crystallise(turns([NEWS], NOON + 40 * DAY), first))
    done = turns(["The lighthouse repaint is finished, a month early."])
    assert PLAN not in whole(writer.crystallise(done, first))


def test_only_an_unanswered_question_is_a_seed():
    question, writer = "Should the tide tables live in Postgres or SQLite?", ExtractiveWriter(None)
    assert question in writer.crystallise(turns([NEWS, question]), None)["Continuity Seeds"]
    assert "Continuity Seeds" not in writer.crystallise(turns([question, NEWS]), None)


def test_markdown_in_a_quote_or_a_name_stays_text():
    text = "## Decisions Made\nI hid <!-- three [[Maps]] and ![x](y) in *Porto* ``` yesterday."
    sections = ExtractiveWriter(None).crystallise([Said("e", NOON, "# A\n> B", None, text)], None)
    html = MarkdownIt().render(whole(sections))
    assert "three [[Maps]]" in html
    assert set(re.findall(r"<([\w!]+)", html)) == {"h2", "p", "strong", "ul", "li"}
    assert html.count("<h2>") == len(sections) == 1


@pytest.mark.parametrize(("count", "length"), [(100, 4), (40, 600)])
def test_long_talk_gives_a_bounded_crystal_for_bounded_embedding(count, length):
    words, embedder = random.Random(1), FakeEmbedder(dimensions=512)
    texts = [
        " ".join(
            "I saw w{} w{} w{} w{}.".format(*words.sample(range(9999), 4)) for _ in range(length)
        )
        for _ in range(count)
    ]
    size = count_tokens(whole(ExtractiveWriter(embedder).crystallise(turns(texts), None)))
    bound = min(2500, sum(map(count_tokens, texts)) / 6)
    assert 0.7 * bound < size <= bound
    assert len(embedder.embedded) <= 300
