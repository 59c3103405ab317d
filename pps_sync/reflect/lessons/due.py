"""Finds the conversations that have ended and have not been learned from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pps_sync.formats.records import Record
from pps_sync.reflect.lessons.condensing import USUAL_TOKENS, parts_of
from pps_sync.reflect.steps import Step, coverage_of
from pps_sync.store.coverage import DueConversation
from pps_sync.store.store import Store

IDLE_MS = 30 * 60_000  # a conversation that has been silent for so long counts as ended

_TOKENS_BESIDES = 2_600  # of a call: instructions, standing lessons and the reply
# For conversations that were stored with no `session_context`, by the author of their replies.
_CLIENTS = {
    "Claude": "claude-code",
    "Codex": "codex",
    "Gemini": "gemini-cli",
    "OpenCode": "opencode",
}


class Estimate(NamedTuple):
    conversations: int  # each takes one call, unless it is very long
    tokens: int


def due_conversations(
    store: Store, namespaces: Iterable[str], since: int | None = None
) -> list[DueConversation]:
    """List the conversations that wait for the lessons job, the newest first."""
    now = store.clock()
    due = [
        one
        for ns in namespaces
        for one in coverage_of(store, ns, "lessons").due_conversations(since)
        if now - one.last >= IDLE_MS or store.turns.has_ended(ns, one.session, one.last)
    ]
    return sorted(due, key=lambda one: (-one.last, one.ns, one.session))


def estimate(due: list[DueConversation]) -> Estimate:
    """Say about what learning from these conversations would cost."""
    sizes = (min(one.characters // 4, USUAL_TOKENS) + _TOKENS_BESIDES for one in due)
    return Estimate(len(due), sum(sizes))


def client_of(store: Store, conversation: DueConversation) -> str:
    """Name the client in which a conversation took place. Empty if that is not known."""
    ns, session = conversation.ns, conversation.session
    if context := store.turns.contexts(ns, [session]).get(session):
        return str(context.get("client", ""))
    turns = store.turns.of_session(ns, session, conversation.project)
    authors = (str(turn.fields.get("author")) for turn in turns)
    return next((_CLIENTS[author] for author in authors if author in _CLIENTS), "")


def steps_of(store: Store, conversation: DueConversation, room: int) -> Iterator[Step]:
    """Split what is new in a conversation into steps of one call each, the earliest first."""
    turns = coverage_of(store, conversation.ns, "lessons").due_in(conversation)
    if not turns:
        return
    actions = store.turns.actions_of(conversation.ns, conversation.session, _span(turns))
    records = sorted([*turns, *actions], key=lambda record: record.t or 0)
    for part in parts_of(records, room):
        said = [record for record in part if record.kind == "message"]
        if said:
            yield Step("lessons", conversation.ns, said, part)


def _span(turns: list[Record]) -> tuple[int, int]:
    return turns[0].t or 0, (turns[-1].t or 0) + IDLE_MS
