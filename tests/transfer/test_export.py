from datetime import timedelta, timezone

import pytest
from markdown_it import MarkdownIt
from support import jsonl, pps_json, run_pps, write

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.layers.turns.markdown import Said, render_conversation

pytestmark = pytest.mark.usefixtures("fake_model")

NOON, MINUTE, DAY = 1_773_144_000_000, 60_000, 86_400_000


@pytest.fixture
def talks(memory):
    def said(text, t, **fields):
        return memory.log.add(text, kind="message", t=t, **fields)["id"]

    morning = {"session_id": "morning", "channel": "terminal"}
    return {
        "question": said("Is the ferry running?", NOON, author="Bram", **morning),
        "secret": said("The gate code is 1234", NOON + MINUTE, author="Bram", **morning),
        "answer": said("Yes, at nine.", NOON + 2 * MINUTE, role="assistant", **morning),
        "chat": said("Clear skies tonight", NOON + 3 * DAY, channel="discord", ns="work"),
        "note": memory.log.add("Ana avoids peanuts", t=NOON)["id"],
    }


def test_a_conversation_reads_as_markdown_without_what_was_forgotten(memory, talks, folder, home):
    memory.forget(talks["secret"])
    assert run_pps("export", "morning", folder=folder, home=home, env={"TZ": "UTC"}).stdout == (
        "# Conversation morning\n\npersonal · terminal · 2 turns\n\n## 2026-03-10 (UTC+00:00)\n\n"
        "**Bram** · 12:00\n\nIs the ferry running?\n\n**Assistant** · 12:02\n\nYes, at nine.\n"
    )


def test_any_name_that_a_command_shows_finds_the_conversation(memory, talks):
    (turn,) = memory.turns.search("ferry")
    whole = memory.turns.export("morning")
    assert whole.turns == 3
    for name in (talks["answer"], str(turn.id), turn.channel):
        assert memory.turns.export(name) == whole


def test_the_list_gives_ids_that_export_takes(memory, talks, folder, home):
    listed = pps_json("export", folder=folder, home=home)
    assert [(one["id"], one["turns"], one["opening"]) for one in listed] == [
        (talks["chat"], 1, "Clear skies tonight"),
        ("morning", 3, "Is the ferry running?"),
    ]
    assert [memory.turns.export(one["id"]).turns for one in listed] == [1, 3]


def test_filters_choose_turns(memory, talks):
    assert memory.turns.export(since="2026").conversations == 2
    assert memory.turns.export(since=NOON + MINUTE, until=NOON + DAY).turns == 2
    assert "Clear skies" in memory.turns.export(channel="DISC").markdown
    assert [one.ns for one in memory.turns.conversations(ns="work")] == ["work"]


def test_a_meeting_is_a_conversation(memory, folder):
    lines = [
        {"t": NOON, "text": "When does it ship?"},
        {"t": NOON + 1, "type": "answer", "text": "Friday."},
    ]
    write(folder, "sessions/2026-03-10T12-00-00.jsonl", jsonl(*lines))
    memory.index(vectors=False)
    markdown = memory.turns.export("2026-03-10T12-00-00").markdown
    assert markdown.index("**Meeting**") < markdown.index("**Answer**") < markdown.index("Friday.")


def test_nothing_to_export_is_an_error(memory, talks):
    with pytest.raises(NotFound, match="--list"):
        memory.turns.export("morning", ns="work")
    with pytest.raises(NotFound, match="not part of a conversation"):
        memory.turns.export(talks["note"])
    with pytest.raises(InvalidInput):
        memory.turns.export()


def test_a_file_is_written_once(talks, folder, home, tmp_path):
    out = tmp_path / "talk.md"
    run_pps("export", "morning", "-o", out, folder=folder, home=home)
    again = run_pps("export", talks["chat"], "-o", out, folder=folder, home=home, check=False)
    assert again.returncode == 1 and "already exists" in again.stderr
    assert "Is the ferry running?" in out.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "text", ["````py\ncut off", "~~~\n```", "<!-- open", "<script>", "```\nok\n```"]
)
def test_one_turn_cannot_swallow_the_next(text):
    turns = [Said(NOON, "Bram", text), Said(NOON, "*A*\n<b>", "Next")]
    html = MarkdownIt().render(render_conversation("Talk", [], turns))
    assert "<strong>*A* &lt;b&gt;</strong>" in html
    assert html.endswith("<p>Next</p>\n")


def test_days_are_those_of_the_reader():
    turns = [Said(NOON, "Ana", "Late"), Said(NOON + 120 * MINUTE, "Ana", "Later")]
    markdown = render_conversation("Talk", [], turns, timezone(timedelta(hours=10, minutes=30)))
    assert "## 2026-03-11 (UTC+10:30)\n\n**Ana** · 00:30\n\nLater" in markdown


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("\x1b[1;31mFAILED\x1b[0m twice\x1b[2K", "FAILED twice"),
        ("\x1b]0;title\asee \x1b]8;;https://example.org\x1b\\this\x1b]8;;\x1b\\", "see this"),
        ("\x1b(B\x1b[?25lN\bNA\bAME\a\x00 \x9b32mok\tdone\x1b", "NAME ok\tdone"),
    ],
)
def test_terminal_codes_are_exported_as_the_text_that_they_showed(said, shown, fake_model, memory):
    memory.log.add(said, kind="message", author="\x1b[1mAna\x1b[0m", session_id="s1")
    markdown = memory.turns.export("s1").markdown
    assert markdown.endswith(f"\n\n{shown}\n")
    assert "**Ana**" in markdown
