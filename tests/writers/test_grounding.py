import json

import pytest

from pps_sync.errors import WriterFailed
from pps_sync.reflect.writers import replies
from pps_sync.reflect.writers.prompts import Line

TALK = [
    ("Ana", "I moved to Porthollow yesterday. The rent is 1,200 a month."),
    ("Bram", "Does your sister Ilse still keep bees?"),
    ("Ana", "Yes, three hives."),
    ("Bram", "We decided to use SQLite for the tide app, because it must work offline."),
    ("Ana", "Agreed. I will write the migration."),
    ("Bram", "Corin works at Gullwing Marine and can lend us a boat."),
    ("Ana", "Я переехала в Москву. 我喜欢喝绿茶。"),
]
LINES = [Line(f"Tue 2026-03-10 {who}", text, f"e{n}") for n, (who, text) in enumerate(TALK, 1)]


def fact(subject, value, line):
    return {"type": "topic", "subject": subject, "value": value, "lines": [line]}


def relation(subject, target, line, **more):
    return {"subject": subject, "predicate": "WORKS_AT", "object": target, "lines": [line], **more}


def read(facts=(), relations=()):
    return replies.read_findings(json.dumps({"facts": facts, "relations": relations}), LINES)


@pytest.mark.parametrize(
    "item",
    [
        fact("Ana", "Ana moved to Porthollow on Monday 9 March 2026.", 1),
        fact("Ana's rent", "Ana pays a rent of 1200 each month as of 2026-03-09.", 1),
        fact("Ilse", "Ilse, Ana's sister, keeps 3 hives of bees.", 3),
        fact("Tide app", "Bram and Ana chose SQLite so that the tide app works without a net.", 4),
        fact("Ana", "Ana живёт в Москве", 7),
        fact("Ana", "Ana喜欢绿茶", 7),
    ],
    ids=lambda item: ascii(item["value"]),
)
def test_a_fact_in_other_words_is_kept(item):
    assert [found.value for found in read([item]).facts] == [item["value"]]


@pytest.mark.parametrize(
    "item",
    [
        fact("Ana", "Ana is a dentist in Paris.", 1),
        fact("Ana", "Ana's rent is 1,500 a month.", 1),
        fact("Dagny", "Dagny moved to Porthollow.", 1),
        fact("Corin", "Corin can lend a boat.", 1),
        fact("Bram", "Yes", 3),
    ],
    ids=lambda item: item["value"],
)
def test_a_fact_that_its_lines_do_not_hold_is_left_out(item, caplog):
    assert len(read([item, fact("Ilse", "Ilse keeps bees.", 2)]).facts) == 1
    assert item["value"] in caplog.text
    with pytest.raises(WriterFailed, match="not in the lines"):
        read([item])


def test_a_relation_needs_both_of_its_ends_in_the_lines():
    sound = relation("Corin", "Gullwing Marine", 6, text="He is its founder and director.")
    (found,) = read(relations=[sound]).relations
    assert (found.text, found.events) == ("Corin works at Gullwing Marine", ("e6",))
    invented = [("Corin", "Acme Marine", 6), ("Corin", "Corin", 6), ("Ana", "Gullwing", 1)]
    for ends in [*invented, ("Ana", "Bram", 2)]:
        with pytest.raises(WriterFailed, match="not in the lines"):
            read(relations=[relation(*ends)])


@pytest.mark.parametrize("read", [replies.read_summary, replies.read_crystal])
@pytest.mark.parametrize(
    "text", ["I am sorry, but I cannot help with that.", "Ana.", "...", "A quarterly sales review."]
)
def test_prose_that_is_not_about_the_lines_is_a_bad_reply(read, text):
    with pytest.raises(WriterFailed):
        read(json.dumps({"summary": text, "Field State": text}), LINES)


def test_a_crystal_in_the_models_own_words_is_kept_without_its_filler():
    state = (
        "Ana has just settled in Porthollow and the mood is upbeat. She and Bram picked SQLite as "
        "storage for their tide app, since it has to run offline; the migration falls to her."
    )
    reply = json.dumps(
        {"Field State": state, "Key Conversations": "[10]", "Decisions Made": "None."}
    )
    assert replies.read_crystal(reply, LINES) == {"Field State": state}
