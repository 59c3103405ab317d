"""The catalog's merge, at its own level: no arrival order may change what is live."""

from contextlib import closing
from itertools import permutations

import pytest
from support import jsonl

from pps_sync.errors import IndexDamaged
from pps_sync.formats.events import parse_log
from pps_sync.formats.sessions import parse_session
from pps_sync.index.catalog import schema
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.updates import FileState, Update
from pps_sync.index.catalog.writer import Writer

T = 1_772_355_600_000


def said(id, text="kelp", t=0, kind="note"):
    return {"t": T + t, "kind": kind, "text": text} | ({"id": id} if id else {})


def removal(id, kind, target, t=0):
    return said(id, "", t, kind) | {"target": target}


def update(path, line):
    data = jsonl(line).encode()
    if "type" in line:
        return Update(FileState(path), parse_session(data, path=path, session="one"))
    return Update(FileState(path), parse_log(data, path=path))


@pytest.fixture
def catalog(tmp_path):
    schema.create(tmp_path / "catalog.sqlite")
    opened = Catalog(tmp_path / "catalog.sqlite")
    yield opened
    opened.close()


def commit(catalog, *updates):
    with closing(Writer(catalog.path)) as writer, writer.transaction() as batch:
        for each in updates:
            batch.apply(each)


def live(catalog):
    return [(record.kind, record.text) for record in catalog.select("1 ORDER BY kind, text")]


KELP, FORGET, RESTORE = ("note", "kelp"), ("forget", ""), ("restore", "")
CASES = {
    "equal ids keep the earliest": ([said("a"), said("a", "tide", 5)], [KELP]),
    "equal words under two ids are two events": ([said("a"), said("b")], [KELP, KELP]),
    "lines without an id are one": ([said(None), said(None)], [KELP]),
    "a line without an id repeats one with": ([said(None), said("a")], [KELP]),
    "a session repeats its meeting event": (
        [said("a", kind="meeting"), {"t": T + 7, "type": "final", "text": "kelp "}],
        [("meeting", "kelp")],
    ),
    "forgetting hides every copy": ([said("a"), said("a"), removal("f", "forget", "a")], [FORGET]),
    "restoring undoes it": (
        [said("a"), removal("f", "forget", "a"), removal("r", "restore", "f")],
        [KELP, RESTORE],
    ),
    "a later line that reuses an id cannot forget it": (
        [said("a"), removal("a", "forget", "a", 5)],
        [KELP],
    ),
    "reused ids cannot make removals go round in a circle": (
        [removal("f", "forget", "a"), said("a"), removal("a", "restore", "f", 5)],
        [FORGET],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_every_arrival_order_gives_one_outcome(catalog, case):
    lines, expected = CASES[case]
    updates = [update(f"{number}.jsonl", line) for number, line in enumerate(lines)]
    digests = set()
    for order in permutations(updates):
        for each in order:
            commit(catalog, each)
        assert live(catalog) == expected
        catalog.verify()  # counts the records, and compares that with the running tallies
        digests.add(catalog.digest())
        commit(catalog, *(Update.removal(each.state.path) for each in order))
    assert len(digests) == 1


@pytest.mark.parametrize("case", CASES)
def test_a_reader_sees_the_same_outcome_before_it_is_committed(catalog, case):
    lines, expected = CASES[case]
    updates = [update(f"{number}.jsonl", line) for number, line in enumerate(lines)]
    for order in permutations(updates):
        for committed in range(len(order)):
            commit(catalog, *order[:committed])
            catalog.show_uncommitted(list(order[committed:]))
            assert live(catalog) == expected
            commit(catalog, *(Update.removal(each.state.path) for each in order))


def test_deleting_the_kept_copy_brings_back_the_other(catalog):
    commit(catalog, update("1.jsonl", said("a", "tide")), update("2.jsonl", said("a", t=5)))
    catalog.show_uncommitted([Update.removal("1.jsonl")])
    assert live(catalog) == [KELP]
    catalog.show_uncommitted([])
    assert live(catalog) == [("note", "tide")]
    commit(catalog, Update.removal("1.jsonl"))
    assert live(catalog) == [KELP]


def test_a_changed_letter_in_a_stored_text_is_noticed(catalog):
    commit(catalog, update("1.jsonl", said("a")))
    catalog.query("UPDATE records SET text = 'help'")
    with pytest.raises(IndexDamaged):
        live(catalog)


def test_tallies_that_differ_from_the_records_are_damage(catalog):
    commit(catalog, update("1.jsonl", said("a")))
    catalog.query("UPDATE tallies SET count = 2")
    with pytest.raises(IndexDamaged):
        catalog.verify()


def test_no_index_makes_an_insert_call_a_function():
    """SQLite would then journal each statement, which slows a first index greatly."""
    with closing(schema.scratch()) as db:
        steps = {step[1] for step in db.execute("EXPLAIN INSERT INTO records (text) VALUES ('')")}
    assert "IdxInsert" in steps and not steps & {"Function", "PureFunc"}
