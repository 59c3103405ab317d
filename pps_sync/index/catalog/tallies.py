"""Keeps running counts and checksum sums of live records, so that `status` need not scan them."""

import sqlite3
from typing import NamedTuple

# Sum the two halves of the checksums separately, since a sum of whole checksums would overflow.
_SUMS = "count(*), sum(checksum >> 32), sum(checksum & 0xFFFFFFFF)"
_OR_ADD = """ON CONFLICT DO UPDATE SET
    count = count + excluded.count, high = high + excluded.high, low = low + excluded.low"""

KEPT = "SELECT family, count, high, low FROM tallies WHERE count"


class Tally(NamedTuple):
    records: int = 0
    checksums: int = 0


def counting(rows: str) -> str:
    """Return SQL that computes from scratch the counts and checksum sums that the query `KEPT`
    reads. `rows` is a table with an optional WHERE.
    """
    return f"SELECT family, {_SUMS} FROM {rows} GROUP BY +family"


def install_triggers(db: sqlite3.Connection) -> None:
    """Install triggers that keep the running record counts and checksum sums (tallies) correct.

    They fire when an old row (see `follow_old_rows`) is deleted, or its `live` flag changes. Newer
    rows are counted by `add_new_rows`.
    """
    db.execute("CREATE TEMP TABLE last_old AS SELECT 0 AS row")
    for name, event, sign in (
        ("deleted", "DELETE", "-old.live"),
        ("flipped", "UPDATE OF live", "(new.live - old.live)"),
    ):
        db.execute(
            f"CREATE TEMP TRIGGER {name} AFTER {event} ON records"
            " WHEN old.row <= (SELECT row FROM last_old) BEGIN"
            f" INSERT INTO tallies VALUES (old.family, {sign}, {sign} * (old.checksum >> 32),"
            f" {sign} * (old.checksum & 0xFFFFFFFF)) {_OR_ADD}; END"
        )


def follow_old_rows(db: sqlite3.Connection, last: int) -> None:
    """Have the triggers count changes to the rows numbered up to `last`."""
    db.execute("UPDATE last_old SET row = ?", [last])


def add_new_rows(db: sqlite3.Connection, after: int) -> None:
    """Add a batch's new rows to the tallies in one pass, which is far quicker than a trigger."""
    new = counting("records WHERE live AND row > ?")
    db.execute(f"INSERT INTO tallies {new} {_OR_ADD}", [after])
