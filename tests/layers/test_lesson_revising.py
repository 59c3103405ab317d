"""Confirming, editing, moving and dropping a lesson of each source, and undoing that."""

import pytest
from support import tree, write

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput
from pps_sync.formats.lessons import Header
from pps_sync.layers.lessons.saving import save_lesson

NS, RULE = "personal", "From now on, always run the linter before you commit."
RULES = "projects/orrery/rules.md"

pytestmark = pytest.mark.usefixtures("fake_model")


def standing(memory, project="orrery"):
    return memory.telling.standing(project=project)


def state(memory, folder):
    notes = {path: data for path, data in tree(folder).items() if path.endswith(".md")}
    return notes, standing(memory), standing(memory, "lantern")


def make(source, memory, folder):
    event = {"ns": NS, "text": RULE, "project": "orrery"}
    if source == "bullet":
        write(folder, RULES, f"# Rules\n\n- {RULE}\n")
    elif source == "own file":
        write(folder, "memory/lessons/lint.md", f"---\nproject: orrery\n---\n# Lint\n\n{RULE}\n")
    elif source == "learned":
        header = Header(writer="command:test")
        save_lesson(memory._store, RULE, header, project="orrery", ns=NS, t=1)
    elif source == "twins":
        write(folder, RULES, f"- {RULE}\n")
        write(folder, "projects/orrery/lessons/lint.md", RULE)
    elif source == "event":
        memory._store.events.append([event | {"kind": "remembered"}])
    else:
        memory._store.events.append([event | {"kind": "message", "role": "user", "sessionId": "s"}])
    memory.index(vectors=False)


@pytest.mark.parametrize("source", ["bullet", "own file", "learned", "twins", "event", "typed"])
def test_each_revision_holds_and_is_undone(source, memory, folder):
    make(source, memory, folder)
    revising, before = memory.lessons.revising, state(memory, folder)
    (lesson,) = standing(memory)
    for change, expected in [
        (lambda: revising.confirm(lesson, NS), [(RULE, "orrery")]),
        (lambda: revising.edit(lesson, "Lint last.", NS), [("Lint last.", "orrery")]),
        (lambda: revising.move(lesson, None, NS), [(RULE, None)]),
        (lambda: revising.drop(lesson), []),
    ]:
        revision = change()
        now = standing(memory)
        assert [(one.text, one.project) for one in now] == expected
        assert all(one.is_confirmed and one.id == revision.id for one in now)
        assert standing(memory, "lantern") == [one for one in now if one.project is None]
        revising.undo(revision)
        assert state(memory, folder) == before


@pytest.mark.parametrize(
    ("old", "edited", "dropped"),
    [
        ("\ufeff- A one\r\n- Old\r\n- B", "\ufeff- A one\r\n- New\r\n- B", "\ufeff- A one\r\n- B"),
        ("1. [ ] Old <!-- why -->\n\nProse\n", "1. [ ] New <!-- why -->\n\nProse\n", "\nProse\n"),
        ("* Old\n  goes on\n\n  and on\n  * B\n", "* New\n  * B\n", "  * B\n"),
        ("- Old\n  ```\n  - x\n  ```\n## B\n", "- New\n## B\n", "## B\n"),
        ("- In tests:\n  - Old\n  - B\n", "- In tests:\n  - New\n  - B\n", "- In tests:\n  - B\n"),
        ("- Old <private>a</private> words\n- B", "- New <private>a</private>\n- B", "- B"),
        ("- Old %% a %% words <!-- b -->\n- B", "- New %% a %% <!-- b -->\n- B", "- B"),
    ],
    ids=["line ends", "comment", "wrapped", "fence", "introduced", "private", "two comments"],
)
def test_only_that_bullet_changes(old, edited, dropped, memory, folder):
    file, revising = write(folder, RULES, old.encode()), memory.lessons.revising
    memory.index(vectors=False)
    (lesson,) = [one for one in standing(memory) if "Old" in one.text]
    revision = revising.edit(lesson, lesson.text.partition("Old")[0] + "New", NS)
    assert file.read_bytes() == edited.encode()
    assert len(memory.history.versions(RULES)) == 2
    revising.undo(revision)
    revising.drop(lesson)
    assert file.read_bytes() == dropped.encode()


def test_an_edit_keeps_the_comments_of_a_lessons_file(memory, folder):
    old = "# Lint\n\nOld %% why %% words\n\n<!-- ask\nAna -->\n"
    file = write(folder, "projects/orrery/lessons/lint.md", old)
    memory.index(vectors=False)
    memory.lessons.revising.edit(standing(memory)[0], "New", NS)
    assert file.read_text() == "# Lint\n\nNew\n\n%% why %%\n\n<!-- ask\nAna -->\n"
    assert [one.text for one in standing(memory)] == ["New"]


def test_an_edit_stops_the_old_words_being_quoted(memory):
    turn = memory.log.add("We ship on Monday", kind="message", session_id="s")["id"]
    header = Header(writer="command:test", evidence=[turn])
    id, _ = save_lesson(memory._store, "Ship on Monday.", header, project="orrery", ns=NS, t=1)
    revision = memory.lessons.revising.edit(standing(memory)[0], "Ship on Friday.", NS)
    assert memory.browsing.contents.corrections(NS) == {turn: [id]}
    assert [(one.id, one.from_, one.replaced) for one in standing(memory)] == [(id, [turn], [])]
    assert memory.status().problems == []
    memory.lessons.revising.undo(revision)
    assert memory.browsing.contents.corrections(NS) == {}


def test_a_decision_keeps_its_past_and_its_reason(memory, folder):
    memory.projects.decide("unit", "degrees", project="orrery", reasoning="the dial")
    revising, before = memory.lessons.revising, state(memory, folder)
    (lesson,) = standing(memory)
    revision = revising.edit(lesson, "unit: radians (the dial)", NS)
    (now,) = memory.projects.decisions(project="orrery")
    assert (now.value, now.reasoning, now.earlier[0].value) == ("radians", "the dial", "degrees")
    revising.undo(revision)
    revision = revising.drop(lesson)
    assert standing(memory) == []
    revising.undo(revision)
    assert state(memory, folder) == before


def test_nothing_unseen_is_overwritten_and_nothing_private_is_published(memory, folder):
    file, revising = write(folder, RULES, "- Use tabs\n"), memory.lessons.revising
    memory.index(vectors=False)
    (lesson,) = standing(memory)
    revision = revising.edit(lesson, "Use spaces", NS)
    file.write_text(text := "---\nprivate: true\n---\n- Use both\n")
    for refused in (lambda: revising.undo(revision), lambda: revising.drop(lesson)):
        with pytest.raises(FileChanged):
            refused()
    (lesson,) = standing(memory)
    with pytest.raises(InvalidInput, match="is private"):
        revising.move(lesson, None, NS)
    assert file.read_text() == text
    folder.rename(folder.with_name("away"))
    with pytest.raises(FolderUnavailable, match="mount"):
        revising.edit(lesson, "Use none", NS)


def test_undo_does_not_bring_back_what_was_purged_since(memory, folder):
    file = write(folder, RULES, "- The gate opens with gull7rope42.\n- Ship on Monday.\n")
    memory.log.add("The gate opens with gull7rope42.")
    memory.index(vectors=False)
    revising = memory.lessons.revising
    dropped = revising.drop(next(one for one in standing(memory) if "gate" in one.text))
    memory.forget(text="gull7rope42", purge=True)
    with pytest.raises(FileChanged, match="purged since"):
        revising.undo(dropped)
    assert "gull7rope42" not in file.read_text()
    revising.undo(revising.drop(*standing(memory)))  # a later change can still be undone
    assert "Ship on Monday" in file.read_text()
