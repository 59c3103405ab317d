"""Finds the conversations that have ended, and from which no LLM has yet drawn lessons."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pps_sync.formats.records import Record
from pps_sync.reflect.lessons.condensing import USUAL_TOKENS, parts_of
from pps_sync.reflect.steps import Step, coverage_of
from pps_sync.store.coverage import DueConversation
from pps_sync.store.store import Store

IDLE_MS = 30 * 60_000  # a conversation that has been silent for so long counts as ended

# Estimated tokens of an LLM call apart from the conversation: the instructions, the existing
# lessons and the reply.
_TOKENS_BESIDES = 2_600
# Maps the author of a conversation's replies to its agent client. It is used when no
# `session_context` event names the client.
_CLIENTS = {
    "Claude": "claude-code",
    "Codex": "codex",
    "Gemini": "gemini-cli",
    "OpenCode": "opencode",
}


class Estimate(NamedTuple):
    conversations: int  # each costs one LLM call, unless it is very long
    tokens: int


def due_conversations(
    store: Store, namespaces: Iterable[str], since: int | None = None
) -> list[DueConversation]:
    """List the ended conversations from which lessons have yet to be drawn, the newest first."""
    now = store.clock()
    due = [
        one
        for ns in namespaces
        for one in coverage_of(store, ns, "lessons").due_conversations(since)
        if now - one.last >= IDLE_MS or store.turns.has_ended(ns, one.session, one.last)
    ]
    return sorted(due, key=lambda one: (-one.last, one.ns, one.session))


def estimate(due: list[DueConversation]) -> Estimate:
    """Estimate the LLM tokens that drawing lessons from these conversations would cost."""
    sizes = (min(one.characters // 4, USUAL_TOKENS) + _TOKENS_BESIDES for one in due)
    return Estimate(len(due), sum(sizes))


def client_of(store: Store, conversation: DueConversation) -> str:
    """Return the agent client, such as "codex", in which a conversation took place, or ""."""
    ns, session = conversation.ns, conversation.session
    if context := store.turns.contexts(ns, [session]).get(session):
        return str(context.get("client", ""))
    turns = store.turns.of_session(ns, session, conversation.project)
    authors = (str(turn.fields.get("author")) for turn in turns)
    return next((_CLIENTS[author] for author in authors if author in _CLIENTS), "")


def steps_of(store: Store, conversation: DueConversation, room: int) -> Iterator[Step]:
    """Split a conversation's new turns into batches of one LLM call each, earliest first."""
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
