"""A change of the masking rules doubles no turn and revives none, and no id gives a secret away."""

import pytest
from support import jsonl, write
from test_capture import call, claude, stored, texts, user

from pps_sync import Memory
from pps_sync.agents.capture import actions, candidates, recording
from pps_sync.agents.clients.records import Action, Client, Transcript
from pps_sync.formats.credentials import MASK
from pps_sync.formats.privacy import Passwords

pytestmark = pytest.mark.usefixtures("fake_model")

SECRET, OTHER = "marmot", "wombat"  # words that no real rule masks


@pytest.fixture
def rules(monkeypatch):
    """Replace the masking rules with ones that mask just these words."""

    def use(*words):
        def mask(text, *_):
            for word in words:
                text = text.replace(word, MASK)
            return text

        monkeypatch.setattr(Passwords, "mask", lambda _, text: mask(text))
        for module in (actions, candidates):
            monkeypatch.setattr(module, "masked_command", mask)

    return use


@pytest.fixture
def transcript(tmp_path):
    def make(rows, session="s"):
        lines = (
            {"uuid": f"u{n}", "sessionId": session, "timestamp": f"2026-03-02T10:00:{n:02}Z", **row}
            for n, row in enumerate(rows)
        )
        return write(tmp_path, f"projects/tides/{session}.jsonl", jsonl(*lines))

    return make


def talk(secret=SECRET):
    said = [user(f"open it with {secret} {OTHER}"), claude(f"{secret} worked")]
    return [user("hello"), claude("Hello."), *said, user("open it with a crowbar"), claude("No.")]


CHANGES = [((), (SECRET,)), ((SECRET,), ()), ((SECRET,), (SECRET, OTHER)), ((SECRET,), (OTHER,))]


@pytest.mark.parametrize(("before", "after"), CHANGES)
@pytest.mark.parametrize("is_purged", [False, True])
def test_other_rules_add_no_turn(memory, transcript, rules, before, after, is_purged):
    rules(*before)
    memory.import_from(path := transcript(talk()))
    if is_purged:
        memory.forget(stored(memory)[2]["id"], purge=True)
    held = stored(memory)
    assert len(held) == 6 - is_purged
    rules(*after)
    memory.import_from(path)
    memory.capture.replies("No.", session="s", transcript=path)
    assert stored(memory) == held


def test_the_rules_that_ids_were_made_with_may_be_dropped(memory, transcript, rules):
    memory.import_from(path := transcript([user("the password is tulip42"), claude("tulip42?")]))
    rules()
    assert memory.import_from(path).written == 0


def test_an_id_is_the_same_whatever_was_masked(memory, transcript, rules, tmp_path):
    rules(SECRET, "badger")
    memory.import_from(transcript(talk()))
    Memory.init(tmp_path / "other", home=tmp_path / "other-home")
    with Memory(tmp_path / "other", home=tmp_path / "other-home") as other:
        other.import_from(transcript(talk("badger")))
        assert stored(other) == stored(memory)


def test_so_is_that_of_a_command_without_a_call_id(memory, rules):
    rules(SECRET, "badger")

    def event(secret):
        command = f"./login {secret}"
        action = Action("s", ("s", command, "1"), "command", command, t=1, has_call_id=False)
        read = Transcript(Client("cursor", "Cursor", "Cursor"), "s", [action])
        return recording.Recorder(memory._store, "personal").record(read).new[0]

    assert event(SECRET) == event("badger")


@pytest.mark.parametrize("lag", [0, 1, 2, 99])
@pytest.mark.parametrize("has_prompt_ids", [False, True])
def test_hooks_agree_with_an_import_however_late_the_transcript(
    memory, transcript, rules, lag, has_prompt_ids
):
    rules(SECRET, OTHER)
    said = ["try north", f"try {SECRET}", "try south", f"try {OTHER}", f"try {SECRET}", "try west"]
    rows = []
    for n, text in enumerate(said):
        asked = f"p{n}" if has_prompt_ids else None
        rows.append(user(text, promptId=asked))
        where = {"session": "s", "prompt_id": asked}
        for _ in range(2):  # a hook may fire twice
            memory.capture.prompt(
                text, transcript=transcript(rows[: max(len(rows) - lag, 0)]), **where
            )
        rows.append(claude(f"Tried {n}."))
        path = transcript(rows[: max(len(rows) - lag, 0)])
        memory.capture.replies(f"Tried {n}.", transcript=path, **where)
    held = stored(memory)
    assert len(held) == len(rows)
    memory.import_from(transcript(rows))
    assert stored(memory) == held


@pytest.mark.parametrize("own", ["try north", f"try {SECRET}!"])
def test_a_fork_keeps_its_own_turn_that_has_the_same_outline(memory, transcript, rules, own):
    rules(SECRET)
    opening = [user("hello there"), claude("Hello.")]
    memory.import_from(transcript([*opening, user(f"try {SECRET}?")]))
    memory.import_from(transcript([*opening, user(own)], session="fork"))
    assert sorted(texts(memory)) == sorted(
        ["hello there", "Hello.", f"try {MASK}?", own.replace(SECRET, MASK)]
    )


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize("by_hook", [False, True])
def test_what_was_forgotten_stays_out_of_other_namespaces(memory, transcript, purge, by_hook):
    path = transcript([user("hello"), user("pin 4471"), *call("Bash", command="open 9931")])
    memory.capture.replies(session="s", transcript=path, ns="work")
    for event in stored(memory)[1:]:
        memory.forget(event["id"], purge=purge)
    if by_hook:
        memory.capture.replies(session="s", transcript=path)
    else:
        memory.import_from(path)
    assert sorted((e["ns"], e["text"]) for e in stored(memory)) == [
        ("personal", "hello"),
        ("work", "hello"),
    ]


@pytest.mark.parametrize("device", ["the purging one", "a new one"])
@pytest.mark.parametrize("ns", ["personal", "work"])
def test_a_purged_key_does_not_return_in_an_action(memory, transcript, tmp_path, device, ns):
    key = "skerry" + "7Kp2w9"
    rows = [user("hello"), claude("Hello."), user(f"use {key} please")]
    memory.import_from(transcript(rows))
    memory.forget(stored(memory)[2]["id"], purge=True)
    rows += call("Bash", f"Error: {key} is refused", True, command=f"./moor {key}")
    with Memory(memory.folder, home=tmp_path / "new-home") as new:
        reader = new if device == "a new one" else memory
        reader.import_from(transcript(rows), ns=ns)
        assert texts(reader, "action") == []


def test_nor_does_a_purged_text_in_another_conversation(memory, transcript):
    memory.log.add("The door code is 4471.")
    memory.forget(text="4471", purge=True)
    memory.import_from(transcript([user("open up"), *call("Bash", command="./door 4471")]))
    assert texts(memory, "action") == []
