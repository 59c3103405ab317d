import os
import signal
import threading

import pytest
from support import run_pps, tree, write

from pps_sync.errors import InvalidInput

pytestmark = pytest.mark.usefixtures("fake_model")


@pytest.fixture
def filled(memory, folder):
    turn = memory.turns.add("Is the ferry running?", author="Bram", channel="discord:#general")
    memory.turns.add("Yes", role="assistant", session_id="s1", ns="work")
    memory.turns.add_system_event("session_end", {"reason": "clear"})
    memory.summaries.store("About the ferry", turn.id, turn.id)
    write(folder, "entities/personal/inventory/clothing/coat.md", "Oilskin")
    write(folder, "entities/personal/memories/word_photos/dawn.md", "# Dawn\n\nFog.")
    memory.index(vectors=False)
    return memory


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT content FROM messages WHERE channel = 'terminal:s1' AND is_lyra;", "Yes"),
        ("SELECT COUNT(*) FROM Messages WHERE created_at > datetime('now', '-1 day');", 2),
        ("SELECT COUNT(*) FROM messages WHERE created_at < '2999'", 2),
        ("SELECT description FROM inventory WHERE category='clothing';", "Oilskin"),
        ("SELECT json_extract(details, '$.reason') FROM events", "clear"),
        ("SELECT value FROM summaries, json_each(channels)", "discord:#general"),
        ("SELECT author_name FROM messages m JOIN summaries ON m.id = start_id", "Bram"),
        ('SELECT title FROM "word_photos"', "Dawn"),
        ("SELECT name FROM sqlite_master LIMIT 1", "messages"),
        ("PRAGMA integrity_check;", "ok"),
    ],
)
def test_queries_as_people_write_them(filled, query, expected):
    assert [list(row.values()) for row in filled.sql(query)] == [[expected]]


def test_a_namespace_sees_only_its_rows(filled):
    assert filled.sql("SELECT content FROM messages", ns="work") == [{"content": "Yes"}]
    assert filled.sql("SELECT * FROM summaries", ns="work") == []


def test_nothing_can_be_written(filled, folder):
    before = tree(folder)
    for query in (
        "DELETE FROM messages",
        "CREATE TEMP TABLE t (a)",
        "PRAGMA query_only = OFF",
        f"ATTACH '{folder}/x.db' AS x",
        f"VACUUM INTO '{folder}/x.db'",
    ):
        with pytest.raises(InvalidInput, match="can only read"):
            filled.sql(query)
    assert tree(folder) == before


@pytest.mark.parametrize("query", ["SELECT * FROM records", "SELECT 1; SELECT 2", "SELECT \0"])
def test_a_mistake_lists_the_tables(memory, query):
    with pytest.raises(InvalidInput, match="the tables are messages"):
        memory.sql(query)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_an_endless_query(memory):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            memory.sql(endless)
    finally:
        signal.signal(signal.SIGINT, before)


def test_the_command_prints_a_table(filled, folder, home):
    printed = run_pps("sql", "PRAGMA table_info(events)", folder=folder, home=home).stdout
    assert printed.split()[:2] == ["cid", "name"]
    assert "event_type" in printed
