"""`redact` cuts the needles and nothing else, from a body and from a header."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from purge_support import SAID, SECRET

from pps_sync.upkeep.purge.redaction import find, keys_in, may_be_in_header, redact
from pps_sync.upkeep.purge.traces import Source, Traces

DAY = 86_400_000


def needles_of(said="", exact=""):
    source = Source("id", 0, None, [said], keys_in(said), exact)
    return Traces(7, {}).update([source], 0).needles(["id"])


PIECES = [
    *SAID.split(),
    "[purged]",
    "purge",
    "[",
    "]",
    "*",
    "“",
    "”",
    " ",
    " ",
    "\n",
    "---\n",
    ": ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["", "urge", "d] t", "r p"]))
def test_redacting_keeps_every_line_and_doing_it_again_changes_nothing(text, exact):
    needles = needles_of(SAID, exact)
    once = redact(text, needles)
    assert redact(once, needles) == once
    assert once.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("text", "exact", "left"),
    [
        ("mysql -phunter2 |hunter2|", "hunter2", "mysql -p[purged] |[purged]|"),
        ("Plan C is !!c!!", "!!c!!", "Plan C is [purged]"),
        (r"It is ab\*cd.", "ab*cd", "It is [purged]."),
        ("[purged] urge", "urge", "[purged] [purged]"),
    ],
)
def test_an_exact_text_goes_wherever_it_stands_and_takes_no_neighbour(text, exact, left):
    assert redact(text, needles_of(exact=exact)) == left


def test_a_short_sentence_goes_only_where_it_is_a_whole_quote():
    text = "- Ana: “Pin 4471.”\nPin 4471."
    assert redact(text, needles_of("Hello. Pin 4471.")) == "- Ana: “[purged]”\nPin 4471."


@pytest.mark.parametrize("style", [None, "'", '"', "|", ">"])
@pytest.mark.parametrize("quote", [SAID, f'{SECRET}: it\'s "ours"\n# really', "Pin 4471."])
def test_a_header_stays_valid_yaml_and_keeps_its_other_fields(style, quote):
    kept = {"created": "2026-03-04T09:00:00.000Z", "from": [SECRET], "tags": ["ferry"]}
    fields = {"created": "", "quote": quote, **kept}
    header = yaml.safe_dump(fields, default_style=style, width=30, sort_keys=False)
    text = f"---\n{header}---\nThe router has a password.\n"
    _, after, body = redact(text, needles_of(f"{SAID} Pin 4471.")).split("---\n")
    meta = yaml.safe_load(after)
    assert meta.pop("quote") == (
        "[purged]" if quote[-1] == "." else quote.replace(SECRET, "[purged]")
    )
    assert (meta, body) == (kept, "The router has a password.\n")


def test_a_headers_comment_and_number_are_cut_but_not_its_dates_and_ids():
    text = "---\ncreated: 2026-03-04\nstart_id: 172026\npin: {} # was {}\n---\n"
    after = redact(text.format(2026, 2026), needles_of(exact="2026"))
    assert after == text.format('"[purged]"', "[purged]")


def test_a_new_text_loses_keys_at_any_time_and_phrases_only_until_the_purge():
    traces = Traces(7, {}).update([Source("id", 5 * DAY, None, [SAID], [SECRET])], 9 * DAY)
    assert traces.without_purged(SAID, 6 * DAY) == "[purged]."
    for t in (DAY, 10 * DAY):
        assert traces.without_purged(SAID, t) == SAID.replace(SECRET, "[purged]")
    assert traces.update([], 100 * DAY).without_purged(SAID, 6 * DAY) == SAID


@pytest.mark.parametrize(
    ("line", "exact"),
    [
        (r'when: "\x6belp7gull9rope"', ""),
        ("quote: Pin 4471", ""),
        ("when: 'it''s'", "it's"),
        ("when: a\n  bc", "a bc"),
    ],
)
def test_words_that_only_a_parsed_header_shows_are_noticed(line, exact):
    text, needles = f"---\n{line}\n---\n", needles_of(f"{SAID} Pin 4471.", exact)
    assert not any(find(text, needles))
    assert may_be_in_header(text, needles) and redact(text, needles) != text
    assert not may_be_in_header("---\nwhen: at sea\n---\n", needles)
