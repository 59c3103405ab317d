import io
import json

import import_sources as build
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from import_sources import ms
from import_support import counts, messages, reasons
from support import run_pps, write

from pps_sync import Memory
from pps_sync.errors import PpsError
from pps_sync.transfer.importers.reading.json_array import JsonArray

pytestmark = pytest.mark.usefixtures("fake_model")


def test_transcripts_line_by_line(memory, tmp_path):
    report = memory.import_from(build.claude_code(tmp_path / ".claude").parent)
    assert counts(report) == {"messages": (5, 5), "other lines": (5, 0), "other files": (1, 0)}
    assert report.kinds["other lines"].reasons[1].examples == ["-srv-dome/s1.jsonl:9"]
    t = ms("2025-03-01 23:30:00.500")
    assert messages(memory, "t", "role", "text") == [
        (t + 1000, "user", "Is the ferry running?"),
        (t + 4000, "assistant", "It sails at nine."),
        (t + 5000, "user", "yes"),
        (t + 5000, "user", "yes"),
        (t + 6000, "user", "use [masked]"),
    ]


def test_what_the_hook_captured_adds_nothing(memory, tmp_path):
    transcript = build.claude_code(tmp_path / ".claude") / "-srv-dome/s1.jsonl"
    call = {"hook_event_name": "Stop", "session_id": "s1", "transcript_path": str(transcript)}
    run_pps("hook", input=json.dumps(call), folder=memory.folder, home=memory.home)
    assert reasons(memory.import_from(transcript), "messages") == {"already in the folder": 5}


def test_with_masking_off_text_stays_as_it_is_under_the_same_ids(memory, tmp_path):
    sources = build.claude_code(tmp_path / ".claude"), build.pps_spec(tmp_path / "pps")
    run_pps("config", "mask_credentials", "off", folder=memory.folder, home=tmp_path / "plain")
    with Memory(memory.folder, home=tmp_path / "plain") as plain:
        for source in sources:
            plain.import_from(source)
    assert [memory.import_from(source).written for source in sources] == [0, 0]
    assert sum(build.KEY in text for (text,) in messages(memory, "text")) == 2


def test_a_claude_export_message_by_message(memory, tmp_path):
    report = memory.import_from(build.claude_export(tmp_path))
    assert counts(report) == {"messages": (5, 3), "attachments": (1, 0)}
    t = ms("2025-04-01 08:00:00")
    assert messages(memory, "t", "author", "text", "sessionId", "title") == [
        (t, "User", "How do I proof sourdough?", "c1", "Bread"),
        (t + 1, "Claude", "Slowly.\n\nKeep it cold \ufffd.", "c1", None),
        (t + 9000, "User", "And rye?", "c1", None),
    ]


def test_an_older_claude_export_has_no_parents_and_only_text(memory, tmp_path):
    said = [{"sender": "human", "text": "yes", "created_at": "2025-04-01T08:00:00Z"}] * 2
    memory.import_from(write(tmp_path, "renamed.json", json.dumps([{"chat_messages": said}])))
    assert messages(memory, "text") == [("yes",), ("yes",)]


@pytest.mark.parametrize(
    ("current", "reply"), [("n5", "Try a russet."), (None, "A regenerated reply")]
)
def test_chatgpt_follows_the_current_branch_or_else_the_newest(current, reply, memory, tmp_path):
    export = {
        "user": {},
        "conversations": [build.chatgpt_conversation() | {"current_node": current}],
    }
    report = memory.import_from(write(tmp_path, "conversations.json", json.dumps(export)))
    assert counts(report) == {"messages": (5, 2)}
    assert messages(memory, "role", "text") == [
        ("user", "Name a hardy apple"),
        ("assistant", reply),
    ]
    assert messages(memory, "t")[0] == (ms("2025-04-02 08:00:00.250"),)


def test_every_packaging_of_one_export_is_the_same_import(memory, tmp_path):
    both = [build.claude_conversation("c0"), build.claude_conversation("c1")]
    names = [f"conversations-00{n}" for n in (0, 1)]
    for name, one in zip(names, both, strict=True):
        build.zipped(tmp_path / f"zips/{name}.zip", {"conversations.json": [one]})
        write(tmp_path, f"unpacked/{name}/conversations.json", json.dumps([one]))
        write(tmp_path, f"loose/{name}.json", json.dumps([one], indent=2).encode("utf-8-sig"))
    listing = {"data_files": [{"filename": f"{n}.zip"} for n in ("projects-000", *names)]}
    manifest = write(tmp_path, "zips/manifest-1.json", json.dumps(listing))
    whole = write(tmp_path, "whole/conversations.json", json.dumps(both).encode("utf-16"))
    sources = [whole.parent, manifest, *(tmp_path / name for name in ("zips", "unpacked", "loose"))]
    found = [counts(memory.import_from(source))["messages"] for source in sources]
    assert found == [(10, 6), (10, 0), (10, 0), (10, 0), (10, 0)]


def test_odd_conversations_are_counted_and_stop_nothing(memory, tmp_path):
    looped = build.chatgpt_conversation("looped")
    looped["mapping"]["root"]["parent"] = "n5"
    huge = build.chatgpt_conversation("huge", "é" * (9 << 20))
    odd = [None, {"mapping": None}, {"mapping": {"a": 3}}, {"chat_messages": [7]}, looped, huge]
    source = write(tmp_path, "conversations.json", json.dumps(odd, ensure_ascii=False))
    report = memory.import_from(source)
    assert counts(report) == {"conversations": (1, 0), "messages": (11, 3)}
    assert reasons(report, "messages")["over the limits of a log line"] == 1


class Trickle(io.BytesIO):
    def read(self, size):
        return super().read(size if size <= 4 else 3)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(st.lists(JSON, max_size=4), st.booleans(), st.data())
def test_an_array_reads_alike_however_it_arrives_and_any_cut_is_noticed(values, escaped, data):
    encoded = json.dumps(values, ensure_ascii=escaped).encode()
    assert list(JsonArray(Trickle(encoded), "x", "items")) == values
    cut = data.draw(st.integers(1, len(encoded) - 1))
    with pytest.raises(PpsError, match="cut short"):
        list(JsonArray(Trickle(encoded[:cut]), "x", "items"))


@pytest.mark.parametrize("start", [b"[0.", b"[1e", b"[1.5e-"])
def test_a_cut_within_a_number_is_called_a_cut(start):
    with pytest.raises(PpsError, match="cut short"):
        list(JsonArray(Trickle(start), "x", "items"))
