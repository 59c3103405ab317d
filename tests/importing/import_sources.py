"""Builds each system's files as that system writes them. All content is fiction."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime

from support import jsonl, write

TOKEN = "7b1e6c52-0d3a-4f7e-9c11-5a2b8d4e6f90"
KEY = "sk-" + "a1" * 15
NOW = "DEFAULT CURRENT_TIMESTAMP"

SPEC_SCHEMA = """
CREATE TABLE messages (id INTEGER PRIMARY KEY, created_at TIMESTAMP, channel TEXT, author_id TEXT,
    author_name TEXT, content TEXT, is_lyra BOOLEAN, is_bot BOOLEAN, discord_message_id TEXT);
CREATE TABLE events (id INTEGER PRIMARY KEY, created_at TIMESTAMP, event_type TEXT,
    entity_path TEXT, details JSON);
CREATE TABLE summaries (id INTEGER PRIMARY KEY, summary_type TEXT, summary_text TEXT,
    start_id INTEGER, end_id INTEGER, channels TEXT, created_at TIMESTAMP);
CREATE TABLE inventory (id INTEGER PRIMARY KEY, category TEXT, subcategory TEXT, name TEXT,
    description TEXT, attributes JSON, created_at TIMESTAMP, entity_path TEXT);
CREATE TABLE word_photos (id INTEGER PRIMARY KEY, filename TEXT);
"""
CONVERSATIONS_SCHEMA = f"""
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, discord_message_id INTEGER UNIQUE,
    channel_id INTEGER NOT NULL DEFAULT 0, author_id INTEGER NOT NULL DEFAULT 0,
    author_name TEXT NOT NULL, content TEXT NOT NULL, is_lyra BOOLEAN NOT NULL DEFAULT 0,
    is_bot BOOLEAN NOT NULL DEFAULT 0, created_at TIMESTAMP {NOW}, channel TEXT);
ALTER TABLE messages ADD COLUMN summary_id INTEGER;
CREATE VIRTUAL TABLE messages_fts USING fts5(content, author_name, channel, content=messages);
CREATE TABLE message_summaries (id INTEGER PRIMARY KEY AUTOINCREMENT, summary_text TEXT NOT NULL,
    start_message_id INTEGER NOT NULL, end_message_id INTEGER NOT NULL, message_count INTEGER,
    channels TEXT, time_span_start TEXT, time_span_end TEXT, summary_type TEXT DEFAULT 'work',
    created_at TIMESTAMP {NOW});
CREATE TABLE terminal_sessions (id INTEGER PRIMARY KEY, session_id TEXT NOT NULL UNIQUE,
    started_at TIMESTAMP, ended_at TIMESTAMP, working_dir TEXT, command TEXT, metadata TEXT);
CREATE TABLE terminal_interactions (id INTEGER PRIMARY KEY, session_id TEXT, turn_number INTEGER,
    interaction_type TEXT, content TEXT, timestamp TIMESTAMP, metadata TEXT);
CREATE TABLE schema_version (version INTEGER);
INSERT INTO schema_version VALUES (1);
"""
INVENTORY_SCHEMA = f"""
CREATE TABLE inventory (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,
    category TEXT NOT NULL, subcategory TEXT, description TEXT, attributes TEXT,
    first_seen TIMESTAMP {NOW}, last_referenced TIMESTAMP {NOW}, reference_count INTEGER DEFAULT 1,
    has_word_photo BOOLEAN, graphiti_entity_id TEXT, UNIQUE (name, category));
CREATE TABLE spaces (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
    description TEXT, file_path TEXT, emotional_quality TEXT, last_visited TIMESTAMP,
    visit_count INTEGER DEFAULT 0);
"""
FRICTION_SCHEMA = """
CREATE TABLE friction (id TEXT PRIMARY KEY, date TEXT, severity TEXT, tags TEXT, problem TEXT,
    lesson TEXT, prevention TEXT, times_applied INTEGER, times_prevented INTEGER);
"""
IN_MEMORIA_SCHEMA = """
CREATE TABLE project_metadata (project_id TEXT PRIMARY KEY, project_path TEXT, project_name TEXT,
    language_primary TEXT, languages_detected TEXT, framework_detected TEXT, last_full_scan TEXT);
CREATE TABLE semantic_concepts (id TEXT PRIMARY KEY, concept_name TEXT, concept_type TEXT,
    confidence_score REAL, relationships TEXT, evolution_history TEXT, file_path TEXT,
    line_range TEXT, created_at DATETIME, updated_at DATETIME, embedding_vector BLOB);
CREATE TABLE developer_patterns (pattern_id TEXT PRIMARY KEY, pattern_type TEXT,
    pattern_content TEXT, frequency INTEGER, contexts TEXT, examples TEXT, confidence REAL,
    created_at DATETIME, last_seen DATETIME);
CREATE TABLE feature_map (id TEXT PRIMARY KEY, project_path TEXT, feature_name TEXT,
    primary_files TEXT, related_files TEXT, dependencies TEXT, status TEXT, created_at DATETIME);
CREATE TABLE entry_points (id TEXT PRIMARY KEY, project_path TEXT, entry_type TEXT, file_path TEXT,
    description TEXT, framework TEXT, created_at DATETIME);
CREATE TABLE key_directories (id TEXT PRIMARY KEY, project_path TEXT, directory_path TEXT,
    directory_type TEXT, file_count INTEGER, description TEXT, created_at DATETIME);
CREATE TABLE work_sessions (id TEXT PRIMARY KEY, project_path TEXT, session_start DATETIME,
    session_end DATETIME, last_feature TEXT, current_files TEXT, completed_tasks TEXT,
    pending_tasks TEXT, blockers TEXT, session_notes TEXT, last_updated DATETIME);
CREATE TABLE project_decisions (id TEXT PRIMARY KEY, project_path TEXT, decision_key TEXT,
    decision_value TEXT, reasoning TEXT, made_at DATETIME);
CREATE TABLE ai_insights (insight_id TEXT PRIMARY KEY, insight_type TEXT, insight_content TEXT,
    confidence_score REAL, source_agent TEXT, validation_status TEXT, impact_prediction TEXT,
    created_at DATETIME);
CREATE TABLE migrations (version INTEGER PRIMARY KEY, name TEXT, applied_at DATETIME);
INSERT INTO migrations VALUES (7, 'latest', NULL);
"""

# Row 5 was bulk-imported later than it was said; rows 2 and 3 are equal and share a second.
MESSAGES = "id created_at channel author_name content is_lyra", [
    (1, "2025-03-01 23:30:00", "terminal:s1", "Bram", "Is the ferry running?", 0),
    (2, "2025-03-01 23:30:05", "discord:#dome", "Ana", "yes", 0),
    (3, "2025-03-01 23:30:05", "discord:#dome", "Ana", "yes", 0),
    (4, "2025-03-01 23:30:05", "terminal:s1", "Wick", "It sails at nine.", 1),
    (5, "2024-12-24 08:00:00", "email:dome", "Suzu", "流星 tonight\u2028bring tea", 0),
    (6, "2025-03-02 10:00:00", "terminal", "Bram", "  ", 0),
    (7, "soon", "terminal", "Bram", "undated", 0),
    (8, "2025-03-02T12:00:00+02:00", "terminal", "Bram", f"the barometer takes {KEY}", 0),
]  # fmt: skip


def ms(text):
    return round(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def insert(db, table, columns, rows):
    names = columns.split()
    sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    plain = [[json.dumps(v) if isinstance(v, dict | list) else v for v in row] for row in rows]
    db.executemany(sql, plain)


def database(path, schema, *, in_wal=False, **tables):
    """With `in_wal`, the files of a running server: the rows are only in the WAL."""
    path.parent.mkdir(parents=True, exist_ok=True)
    live = path.with_name("live")
    with closing(sqlite3.connect(live)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; {schema} PRAGMA wal_checkpoint(TRUNCATE);")
        for table, (columns, rows) in tables.items():
            insert(db, table, columns, rows)
        db.commit()
        if in_wal:
            shutil.copy(f"{live}-wal", f"{path}-wal")
        else:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(live, path)
    live.unlink()
    return path


def pps_spec(top):
    owner, day = "/srv/entities/wick/", "2025-03-02 09:00:00"
    return database(
        top / "pps.db",
        SPEC_SCHEMA,
        messages=MESSAGES,
        events=(
            "created_at event_type entity_path details",
            [(day, "session_end", owner, {"n": 4})],
        ),
        summaries=(
            "summary_type summary_text start_id end_id channels created_at",
            [("social", "The timetable was settled.", 1, 4, ["terminal"], day)],
        ),
        inventory=(
            "category subcategory name description attributes created_at entity_path",
            [("clothing", "coats", "Oilskin: long", "Smells of tar.", {"size": 3}, day, owner)],
        ),
        word_photos=("filename", [("first.md",)]),
    )


def pps_entity(entity):
    day = "2025-03-02 09:00:00"
    database(
        entity / "data/conversations.db",
        CONVERSATIONS_SCHEMA,
        in_wal=True,
        messages=MESSAGES,
        message_summaries=(
            "summary_text start_message_id end_message_id channels created_at",
            [("The timetable was settled.", 1, 4, ["terminal"], day)],
        ),
        terminal_sessions=("session_id started_at ended_at", [("s0", day, day)]),
        terminal_interactions=(
            "session_id interaction_type content timestamp",
            [("s0", "user_input", "Oil the shutter", day), ("s0", "tool_invocation", "ls", day)],
        ),
    )
    database(
        entity / "data/inventory.db",
        INVENTORY_SCHEMA,
        in_wal=True,
        inventory=(
            "name category description attributes first_seen",
            [
                ("Sextant", "artifacts", "Brass.", {"age": 90}, day),
                ("sextant", "artifacts", "Dented.", None, day),
                ("Galley", "spaces", "Narrow.", None, day),
            ],
        ),
        spaces=(
            "name description emotional_quality last_visited visit_count",
            [("Galley", "Narrow.", "warm: busy", day, 3), ("Attic", "Dusty.", None, None, 0)],
        ),
    )
    lesson = ("FRIC-001", "2025-03-02", "high", "git,sync", "Lost a draft", "Commit sooner")
    columns = "id date severity tags problem lesson"
    database(entity / "data/friction.db", FRICTION_SCHEMA, friction=(columns, [lesson]))
    entry = {"timestamp": "2025-03-02T04:00:00.250000+00:00", "response": "Counted the gannets."}
    for name, text in {
        ".entity_token": f"{TOKEN}\n",
        "identity.md": "# Wick\r\n\r\nI keep the logbook.\r\n",
        "memories/word_photos/2025-03-01_green_flash.md": "---\nlocation: roof\n---\n\nA flash.",
        "crystals/current/crystal_002.md": "# Crystal 2\n\nThe thaw.",
        "crystals/archive/crystal_001.md": "# Crystal 1\n\nThe frost.",
        "journals/reflection/reflection_2025-03-02_040000.txt": "A quiet watch.",
        "journals/reflection/2025-03-02.jsonl": jsonl(entry) + '{"timestamp": "20',
        "inventory_mirror/artifacts/sextant.md": "---\nname: Sextant\nfirst_seen: x\n---\n\nBrass.",
        "config/settings.json": json.dumps({"token": TOKEN}),
    }.items():
        write(entity, name, text)
    return entity


def pps_install(top):
    pps_entity(top / "entities/wick")
    write(top, "entities/.master_token", TOKEN)
    write(top, "entities/_template/identity.md", "# Your name")
    write(top, "entities/_template/current_scene.md", "Nowhere yet.")
    edges = [
        {"rel_type": "RELATES_TO", "fact": "Ana tends the hives", "other_entity": "Hives"},
        {"rel_type": "RELATES_TO", "fact": "", "other_entity": "Bram", "is_outgoing": False},
        {"rel_type": "RELATES_TO", "fact": "Dangling", "other_entity": None},
    ]
    edges = [{"is_outgoing": True} | edge for edge in edges]
    export = {"entity": "Ana", "edge_count": 3, "edges": edges}
    write(top, "work/entity_edges_ana.json", json.dumps(export))
    return top


def unseen(top):
    t = ms("2025-06-15 15:00:00")
    spoken = {"t": t, "kind": "meeting", "ns": "personal", "text": "The mirror ships on Friday."}
    note = {"t": t + 9, "kind": "note", "ns": "work", "text": "Order\u2028solder", "app": "Notes"}
    only_in_copy = {"t": t + 50, "kind": "dictation", "ns": "personal", "text": "Buy paraffin"}
    write(top, "memory/log/2025-06-15.jsonl", jsonl(spoken, note, {"text": "undated"}) + '{"t": 1')
    write(top, "memory/log/2025-06-15 2.jsonl", jsonl(spoken, only_in_copy))
    for day, seen in (("2025-06-15", t), ("2025-06-16", t + 86_400_000)):
        fact = {"id": "person|ana|keeps bees", "type": "person", "subject": "Ana"}
        fact |= {"value": "Keeps bees", "firstSeen": seen, "lastSeen": seen, "sources": 1}
        write(top, f"memory/facts/work/{day}.json", json.dumps([fact], indent=2))
    write(top, "memory/facts/work/2025-06-15.lock", '{"device":"dome","t":1}')
    final = {"t": t - 40, "type": "final", "text": spoken["text"], "speaker": 0}
    answer = {"t": t + 900, "type": "answer", "text": "Then it lands on Monday."}
    write(top, "sessions/2025-06-15T15-00-00.jsonl", jsonl(final, answer))
    write(top, "knowledge/radio.txt", "Channel sixteen.")
    write(top, "secrets.json", json.dumps({"key": TOKEN}))
    return top


def in_memoria(top):
    root, day = "C:\\Users\\bram\\orrery", "2025-05-01 10:00:00"
    gears, lines = f"{root}\\src\\gears.ts", {"start": 3, "end": 9}
    return database(
        top / "orrery/in-memoria.db",
        IN_MEMORIA_SCHEMA,
        project_metadata=(
            "project_path language_primary framework_detected last_full_scan",
            [(root, "typescript", ["express"], "2025-05-02T10:00:00.000Z")],
        ),
        semantic_concepts=(
            "id concept_name concept_type relationships file_path line_range created_at",
            [
                ("concept_1", "GearTrain", "class", {}, gears, lines, day),
                ("concept_2", "GearTrain", "class", {}, gears, lines, day),
                ("concept_3", "turnCrank", "function", {"calls": ["concept_1"]}, gears, None, day),
            ],
        ),
        developer_patterns=(
            "pattern_id pattern_type pattern_content frequency contexts examples",
            [("p1", "naming", {"case": "camelCase"}, 7, ["function"], [{"code": "turnCrank()"}])],
        ),
        feature_map=("project_path feature_name primary_files", [(root, "api", ["src\\api.ts"])]),
        entry_points=("project_path entry_type file_path", [(root, "api", "server.js")]),
        key_directories=("directory_path directory_type file_count", [("src", "source", 2)]),
        work_sessions=(
            "id session_start last_feature current_files pending_tasks completed_tasks blockers",
            [("w1", day, "Moons", [gears], ["Add Titan"], ["Count teeth"], ["No brass"])],
        ),
        project_decisions=(
            "decision_key decision_value reasoning made_at",
            [("angle_unit", "Radians", "The library takes them.", day)],
        ),
        ai_insights=(
            "insight_id insight_type insight_content confidence_score validation_status created_at",
            [("insight_1_ab", "bug_pattern", {"description": "Ratios drift"}, 0.8, "pending", day)],
        ),
    )


def transcript_line(number, role, content, **more):
    line = {"parentUuid": None, "type": role, "uuid": f"u{number}", "sessionId": "s1"}
    line |= {"timestamp": f"2025-03-01T23:30:{number:02}.500Z"}
    return line | {"message": {"role": role, "content": content}} | more


def claude_code(top):
    lines = [
        {"type": "file-history-snapshot", "snapshot": {}},
        transcript_line(1, "user", "Is the ferry running?"),
        transcript_line(2, "assistant", [{"type": "thinking", "thinking": "Hmm"}]),
        transcript_line(3, "user", [{"type": "tool_result", "content": "timetable.txt"}]),
        transcript_line(4, "assistant", [{"type": "text", "text": "It sails at nine."}]),
        transcript_line(5, "user", "yes"),
        transcript_line(5, "user", "yes", uuid="another"),
        transcript_line(6, "user", f"use {KEY}"),
    ]
    project = top / "projects/-srv-dome"
    write(project, "s1.jsonl", jsonl(*lines) + '{"type": "assis')
    aside = transcript_line(7, "user", "Look for the timetable", isSidechain=True)
    write(project, "s1/subagents/agent-1.jsonl", jsonl(aside))
    write(project, "s1/tool-results/a.txt", "A note.")
    return top / "projects"


def claude_conversation(id="c1"):
    def message(uuid, parent, sender, second, *content, **more):
        stamp = {"created_at": f"2025-04-01T08:00:{second:02}.000000Z"}
        blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
        head = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": "[tool]"}
        return head | stamp | {"content": blocks} | more

    root, tool = "00000000-0000-4000-8000-000000000000", {"type": "tool_use", "name": "search"}
    messages = [
        message("m1", root, "human", 0, "How do I proof sourdough?", attachments=[{}]),
        message("m2", "m1", "assistant", 0, "Slowly.", tool, "Keep it cold \ud83d."),
        message("m3", "m2", "human", 5, "A first wording"),
        message("m4", "m2", "human", 9, "And rye?"),
        message("m5", "m4", "assistant", 10, tool),
    ]
    return {"uuid": id, "name": "Bread", "chat_messages": messages}


def chatgpt_conversation(id="g1", text="Name a hardy apple", day=0):
    t = ms("2025-04-02 08:00:00") / 1000 + day * 86_400

    def node(parent, role, time, *parts, type="text", **more):
        content = {"content_type": type, "parts": list(parts)}
        message = {"author": {"role": role}, "create_time": time, "content": content}
        return {"parent": parent, "message": message | {"recipient": "all"} | more}

    mapping = {
        "root": {"parent": None, "message": None},
        "n1": node("root", "system", None, "Be brief"),
        "n2": node("n1", "user", t + 0.25, {"asset_pointer": "x"}, text, type="multimodal_text"),
        "n3": node("n2", "assistant", t + 60, "A regenerated reply"),
        "n4": node("n2", "assistant", t + 1, "search('apples')", recipient="web"),
        "n5": node("n4", "assistant", None, "Try a russet."),
    }
    return {"id": id, "title": None, "create_time": t, "current_node": "n5", "mapping": mapping}


def zipped(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return path


def claude_export(top):
    return zipped(
        top / "data.zip", {"conversations.json": [claude_conversation()], "users.json": []}
    )


def chatgpt_export(top):
    shards = {f"x/conversations-00{n}.json": [chatgpt_conversation(f"g{n}")] for n in (0, 1)}
    return zipped(top / "export.zip", shards)


def mcp_memory(top):
    ana = {"type": "entity", "name": "Ana", "entityType": "person"}
    lines = jsonl(
        ana | {"observations": ["Avoids peanuts", "avoids  peanuts", ""]},
        {"type": "entity", "name": "Dome", "entityType": "place", "observations": []},
        {"type": "relation", "from": "Ana", "to": "Dome", "relationType": "works_at"},
        {"type": "relation", "from": "Ana", "to": "", "relationType": "knows"},
    )
    return write(top, "memory.jsonl", lines + '{"type":"ent')


def markdown(top):
    for name, content in {
        "Home.md": b"\xef\xbb\xbf# Home\r\nSee [[people/Ana]].\r\n",
        "people/Ana.md": "Ana plays the concertina.",
        "list.txt": "Candles",
        "photo.png": b"\x89PNG",
        "broken.md": bytes(range(1, 8)) * 9,
        ".obsidian/app.json": "{}",
    }.items():
        write(top / "Vault", name, content)
    return top / "Vault"
