"""Picks which occurrence of a record is live (shown to readers) when several files hold it.

The outcome never depends on the order in which the files arrived.
"""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

# The Unseen app writes a spoken line twice: in the meeting's transcript and as a `meeting` event.
# Their times may differ by this much and still count as one line.
ECHO_MS = 30_000


def _repeats(anonymous: str, other: str) -> str:
    """Return an SQL condition that a line which was written without an id duplicates an event.

    `anonymous` and `other` are the table aliases of the line and the event.
    """
    return f"""
        {anonymous}.anonymous AND {other}.family = 'event'
        AND {anonymous}.kind = {other}.kind AND {anonymous}.text = {other}.text
        AND ({anonymous}.family = 'transcript'
             OR (NOT {other}.anonymous AND {anonymous}.t = {other}.t))
    """


def _near(inner: str, outer: str) -> str:
    slack = f"({outer}.kind = 'meeting') * {ECHO_MS}"
    return f"{inner}.t BETWEEN {outer}.t - {slack} AND {outer}.t + {slack}"


_IS_REPEATED = f"""EXISTS (
    SELECT 1 FROM records AS event INDEXED BY events_by_time
    WHERE {_near("event", "r")} AND {_repeats("r", "event")}
)"""
_REPEATERS = f"""
    SELECT line.key FROM records AS r CROSS JOIN records AS line INDEXED BY anonymous_by_time
    WHERE {_near("line", "r")} AND {_repeats("line", "r")}
"""
# Holds for a row that a removal event hides. A `forget` event can hide any kind except `forget` and
# `restore`, and a `restore` can hide only a `forget`. So removals cannot form a cycle.
_IS_REMOVED = """EXISTS (
    SELECT 1 FROM records AS removal WHERE removal.target = r.key AND removal.live
    AND removal.kind = CASE r.kind WHEN 'forget' THEN 'restore' WHEN 'restore' THEN '' ELSE 'forget' END
)"""  # noqa: E501


class _Occurrence(NamedTuple):
    row: int
    live: int
    id: str
    target: int | None
    is_removed: int
    is_repeat: int


def affected_by_deleting(db: sqlite3.Connection, rows: list[int]) -> set[int]:
    """Return the keys of the records for which deleting `rows` may change which copy readers see
    (the live row). Call this before deleting.
    """
    chosen = "r.row IN (SELECT value FROM json_each(?1))"
    sql = f"""
        SELECT key FROM records AS r WHERE {chosen} AND EXISTS (
            SELECT 1 FROM records AS other WHERE other.key = r.key AND other.row != r.row)
        UNION SELECT target FROM records AS r WHERE {chosen} AND target IS NOT NULL
        UNION {_REPEATERS} AND {chosen}
    """
    return {key for (key,) in db.execute(sql, [str(rows)])}


def affected_by_new_rows(db: sqlite3.Connection, after: int) -> set[int]:
    """Return the keys of the records for which the rows added since `after` may change which copy
    readers see (the live row).

    New rows are inserted as live, which in a bulk load is right for nearly all of them.
    """
    queries = [
        """SELECT key FROM records AS r WHERE row > ?1 AND EXISTS (
            SELECT 1 FROM records AS other WHERE other.key = r.key AND other.row != r.row)"""
    ]
    if db.execute("SELECT 1 FROM records WHERE target IS NOT NULL LIMIT 1").fetchone():
        queries.append("SELECT +target FROM records WHERE row > ?1 AND +target IS NOT NULL")
        queries.append(f"SELECT key FROM records AS r WHERE row > ?1 AND {_IS_REMOVED}")
    if db.execute("SELECT 1 FROM records WHERE anonymous LIMIT 1").fetchone():
        queries.append(
            f"SELECT key FROM records AS r WHERE row > ?1 AND +anonymous AND {_IS_REPEATED}"
        )
        queries.append(f"{_REPEATERS} AND r.row > ?1")
    return {key for sql in queries for (key,) in db.execute(sql, [after])}


def settle(db: sqlite3.Connection, keys: Iterable[int]) -> set[int]:
    """For each of these record keys, choose the one copy that readers see and mark its row as live.
    Return the rows that changed.
    """
    sql = f"""
        SELECT row, live, r.id, target, {_IS_REMOVED}, anonymous AND {_IS_REPEATED}
        FROM records AS r JOIN files ON files.id = file WHERE key = ?
        ORDER BY CASE family WHEN 'fact' THEN -t ELSE t END,
                 CASE family WHEN 'passage' THEN 0 ELSE checksum END,
                 original IS NOT NULL, path, line
    """
    changed: set[int] = set()
    queue = list(keys)
    while queue:
        taken: set[str] = set()
        for found in map(_Occurrence._make, db.execute(sql, [queue.pop()]).fetchall()):
            # If the best copy of a record has been forgotten, no other copy takes its place.
            # Otherwise a copy stored under another kind could escape the `forget`.
            is_best = not found.is_repeat and found.id not in taken
            if is_best:
                taken.add(found.id)
            live = is_best and not found.is_removed
            if live != found.live:
                db.execute("UPDATE records SET live = ? WHERE row = ?", [live, found.row])
                changed.add(found.row)
                if found.target is not None:
                    queue.append(found.target)
    return changed
