"""What the person saw is imported wherever the export keeps it: in order, clean, and once."""

import json
from pathlib import Path

import import_sources as build
import pytest
import whole_exports as whole
from import_support import counts, messages
from support import jsonl, run_pps, tree, write
from whole_exports import call, chatgpt, claude, export, research, said, tool, turn

from pps_sync.errors import PpsError

pytestmark = pytest.mark.usefixtures("fake_model")

FIRST_IMPORT = json.loads((Path(__file__).parent / "first_import.json").read_bytes())


@pytest.fixture
def imported(memory, tmp_path):
    def texts(*conversations):
        counts(memory.import_from(export(tmp_path, *conversations)))
        return [text for (text,) in messages(memory, "text")]

    return texts


def widget(*parts):
    return "\ue200" + "\ue202".join(parts) + "\ue201"


@pytest.mark.parametrize("seconds", [(10, 7, 60, 57), (9000, 5, 4, None), (None, 3, 3, 3)])
def test_the_threads_order_wins_over_the_clocks(seconds, imported):
    roles = ("user", "assistant") * 2
    thread = [said(*each) for each in zip(roles, "abcd", seconds, strict=True)]
    assert imported(chatgpt(*thread)) == list("abcd")


@pytest.mark.parametrize(
    ("exported", "shown"),
    [
        (f"In May. {widget('cite', 'turn0search3', 'turn1view0')} Go.", "In May. Go."),
        (f"See it.{widget('filecite', 'turn0file1', 'L4-L9')}", "See it."),
        ("Try " + widget("entity", '["city","Bergen",0]') + ".", "Try Bergen."),
        ("Buy " + widget("product_entity", '["turn0product2","Oilskin"]'), "Buy Oilskin"),
        (widget("products", '{"selections":[["t","Oar"],["t","Mop"]]}'), "Oar, Mop"),
        (widget("url", "Tides", "https://example.org"), "[Tides](https://example.org)"),
        (widget("image_group", '{"query":["fjord"]}') + "Fjords.", "Fjords."),
        ("\ue203Calm.\ue204 \ue200cite\ue202turn0sea", "Calm."),
        ("Deep【12†L3-L9】【4:0†chart.pdf】 water 【注意】", "Deep water 【注意】"),
        ("Salt :contentReference[oaicite:0]{index=0}. citeturn0search1", "Salt."),
        (':::writing{variant="email" subject="Dues"}\nPlease pay.\n:::', "Dues\n\nPlease pay."),
    ],
)
def test_a_reply_has_no_citation_codes(exported, shown, imported):
    assert imported(chatgpt(said("assistant", exported, 1))) == [shown]


def test_what_chatgpt_keeps_outside_its_replies(imported):
    report = f"Copper lasts.{widget('cite', 'turn0search1')}"
    thread = chatgpt(
        said("user", "Draft rules", 1),
        call("canmore.create_textdoc", name="Rules", type="document", content="Scrub monthly."),
        said("tool", "Successfully created text document"),
        call("canmore.update_textdoc", updates=[{"pattern": ".*", "replacement": "Scrub weekly."}]),
        said("assistant", '{"name": "Cut", "content": "Half a', recipient="canmore.create_textdoc"),
        said("assistant", "User keeps a ketch.", recipient="bio"),
        call("web.run", search_query="paint"),
        research(report),
        research(report),
        research("Tin is banned."),
        said("assistant", "Tin is banned."),
    )
    assert imported(thread) == [
        *("Draft rules", "Rules\n\nScrub monthly.", "Scrub weekly.", "Cut\n\nHalf a"),
        *("User keeps a ketch.", "Copper lasts.", "Tin is banned."),
    ]


def test_what_claude_keeps_outside_its_replies(imported, memory):
    files = [
        {"file_name": "paste-2.txt", "extracted_content": "We bought a dredger."},
        {"file_name": "manual.pdf", "extracted_content": "Someone else's words."},
    ]
    old = '<antThinking>Hm.</antThinking>\n<antArtifact title="Song">\nHeave ho\n</antArtifact>'
    thread = claude(
        turn("human", "Sum up", attachments=files),
        turn("assistant", "Here.", tool("artifacts", title="Summary", content="One dredger.")),
        turn("assistant", tool("artifacts", command="update", old_str="One", new_str="Two")),
        turn("assistant", tool("create_file", path="/out/log.md", file_text="Fog."), tool("ls")),
        turn("assistant", tool("message_compose_v1", variants=[{"subject": "Hi", "body": "Pay."}])),
        turn("assistant", old),
    )
    assert imported(thread) == [
        *("Sum up", "We bought a dredger.", "Here.", "Summary\n\nOne dredger.", "Two"),
        *("log.md\n\nFog.", "Hi\n\nPay.", "Song\n\nHeave ho"),
    ]
    assert messages(memory, "role")[1:4] == [("user",), ("assistant",), ("assistant",)]


def test_a_branch_in_a_new_chat_repeats_nothing_and_is_found_by_its_title(imported, memory):
    shared = [said("user", "How much rope?", 1), said("assistant", "Forty metres.", 2)]
    own = said("user", "And chain?", 90, metadata={"branching_from_conversation_id": "g1"})
    branch = chatgpt(*shared, own, id="g2", title="Ground tackle", start=whole.START + 80)
    first = chatgpt(*shared, title="Anchorage planning")
    assert imported(branch, first) == ["How much rope?", "Forty metres.", "And chain?"]
    assert messages(memory, "sessionId") == [("g1",), ("g1",), ("g2",)]
    for word, text in (("anchorage", "How much rope?"), ("tackle", "And chain?")):
        assert [hit.text for hit in memory.search(word, mode="keyword")] == [text]
    assert [one.title for one in memory.turns.conversations()] == [
        *("Ground tackle", "Anchorage planning")
    ]
    assert memory.turns.export("g2").markdown.startswith("# Ground tackle\n")


def test_spoken_passwords_and_their_echoes_reach_no_file(memory, tmp_path):
    for source in (whole.chats(tmp_path), whole.entity(tmp_path)):
        memory.import_from(source)
    stored = b"".join(tree(memory.folder).values())
    assert [word for word in (b"heron42", b"99-tern", b"gull77") if word in stored] == []
    assert b"Sail north with [masked]." in stored
    assert memory.summaries.due(ns="wick").turns == []


def test_a_session_that_the_hook_masked_adds_nothing_from_pps(memory, tmp_path):
    lines = [
        build.transcript_line(1, "user", "The password is heron42"),
        build.transcript_line(2, "assistant", [{"type": "text", "text": "I typed heron42."}]),
    ]
    memory.import_from(write(tmp_path, "s1.jsonl", jsonl(*lines)), ns="wick")
    assert counts(memory.import_from(whole.entity(tmp_path)))["messages"] == (5, 3)


def test_an_older_install_and_an_entity_that_is_not_lyra(memory, tmp_path):
    memory.import_from(whole.entity(tmp_path, "lyra_conversations.db").parent)
    assert messages(memory, "ns", "author", "role")[2:] == [
        ("wick", "Bram", "user"),
        ("wick", "Wick", "assistant"),
        ("wick", "Bram", "user"),
    ]


def as_the_release_left_it(memory):
    write(memory.folder, "memory/log/2026-01-01.jsonl", jsonl(*FIRST_IMPORT["events"]))
    for path, text in FIRST_IMPORT["files"].items():
        write(memory.folder, path, text)


def test_over_the_releases_import_only_what_it_left_out_is_added(memory, tmp_path):
    as_the_release_left_it(memory)
    for source in (whole.chats(tmp_path), whole.entity(tmp_path)):
        memory.import_from(source)
    known = {event["id"] for event in FIRST_IMPORT["events"]}
    added = [event["text"] for event in memory.log.show(limit=99) if event["id"] not in known]
    assert added == ["Plan\n\nSail north with [masked].", "We bought a dredger."]
    assert len(memory.summaries.recent(ns="wick")) == 2


def test_no_id_or_path_of_the_releases_gets_other_content(memory, tmp_path):
    for source in (whole.chats(tmp_path), whole.entity(tmp_path)):
        memory.import_from(source)
    theirs = {event["id"]: event for event in FIRST_IMPORT["events"]}
    shared = [event for event in memory.log.show(limit=99) if event["id"] in theirs]
    assert shared == [theirs[event["id"]] for event in shared]
    assert [event["text"] for event in shared] == ["So do I.", "Write it down", "Written."]
    assert not any((memory.folder / path).exists() for path in FIRST_IMPORT["files"])


def test_a_forgotten_conversations_documents_stay_out(memory, tmp_path):
    as_the_release_left_it(memory)
    for session in ("g1", "c1"):
        run_pps("forget", "--session", session, folder=memory.folder, home=memory.home)
    assert memory.import_from(whole.chats(tmp_path)).written == 0


def test_the_privacy_portals_zip_within_a_zip(memory, tmp_path):
    inside = "User Online Activity/Conversations__a1-chatgpt-000{}.zip".format
    portal, members = tmp_path / "portal", {"report.html": b"<p>"}
    contents = [
        {f"conversations-00{n}.json": [build.chatgpt_conversation(f"g{n}")]} for n in (0, 1)
    ]
    for number, content in enumerate([*contents, {"photo.png": b"PNG"}], 1):
        members[inside(number)] = build.zipped(portal / inside(number), content).read_bytes()
    outer = build.zipped(tmp_path / "OpenAI-export.zip", members)
    assert [memory.import_from(source).written for source in (outer, portal)] == [4, 0]

    members[inside(2)] = members[inside(2)][:-30]
    with pytest.raises(PpsError, match=r"export.zip/User .*0002.zip is a zip that is cut short"):
        memory.import_from(build.zipped(outer, members))


@pytest.mark.parametrize("key", [None, "_type"])
def test_the_memory_file_of_a_derived_server(key, memory, tmp_path):
    lines = {
        "entity": {"name": "Kim", "entityType": "person", "observations": ["Sails a yawl"]},
        "relation": {"from": "Kim", "to": "Club", "relationType": "chairs"},
    }
    text = jsonl(*(line | ({key: type} if key else {}) for type, line in lines.items()))
    report = memory.import_from(write(tmp_path, "memory.jsonl", text))
    assert counts(report) == dict.fromkeys(("entities", "observations", "relations"), (1, 1))
