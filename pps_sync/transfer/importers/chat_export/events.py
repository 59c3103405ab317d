"""Converts a conversation from a Claude or ChatGPT export into `message` events, in the order of
the conversation.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from pps_sync.agents.capture import frozen
from pps_sync.agents.capture.frozen import both_ids
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importers.chat_export.conversation import Conversation, Message
from pps_sync.transfer.importers.entries import NO_TEXT, NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importers.stage import ALREADY_THERE

_SECOND = 1000


class _Form(NamedTuple):
    """Holds the fields of an event that can differ between versions of this importer."""

    t: int
    text: str
    title: str


def entries(conversation: Conversation, where: str, context: Context) -> Found:
    yield Skip("messages", "on a branch that was edited away", rows=conversation.off_branch)
    yield Skip("attachments", "only pasted text is imported", rows=conversation.attachments)
    ns, channel, session = context.ns, conversation.channel, conversation.id
    is_masking, passwords = context.store.settings.mask_credentials, Passwords()
    first_forms, dropped = (
        dict(_as_first_read(conversation)),
        _documents_to_skip(conversation, context),
    )
    last, title, start = None, conversation.title, stored_time(conversation.t)
    is_own = not any(message.opens_branch for message in conversation.messages)
    at_branch = False
    for message in conversation.messages:
        at_branch |= message.opens_branch
        is_own |= at_branch and message.role == "user"
        t = _after(last, stored_time(message.t), start)
        if message.role is None:
            yield Skip("messages", "tool use, thinking or instructions")
        elif not message.text.strip():
            yield Skip("messages", NO_TEXT)
        elif t is None:
            yield Skip("messages", NO_TIME, where)
        else:
            named, title = (title, "") if is_own else ("", title)
            masked = passwords.mask(message.text)
            form = _Form(t, masked, passwords.mask(named))
            ids_in = partial(_ids, conversation, message)
            plain, revised, *_ = aliases = ids_in(ns)
            event = {
                "t": t,
                "kind": "message",
                "ns": ns,
                "text": form.text if is_masking else message.text,
                "id": plain if first_forms.get(message.id, form) == form else revised,
                "author": "User" if message.role == "user" else conversation.assistant,
                "channel": channel,
                "role": message.role,
                "sessionId": session,
            }
            if named:
                event["title"] = form.title if is_masking else named
            last, elsewhere = t, context.elsewhere(ids_in)
            if reason := dropped.get(message.id):
                yield Skip("messages", reason)
            else:
                yield Entry(
                    "messages",
                    [event],
                    where=where,
                    aliases=aliases,
                    elsewhere=elsewhere,
                    is_masked=True,
                )


def _ids(conversation: Conversation, message: Message, ns: str) -> list[str]:
    """Return the event ids that a message may be stored under: its two possible ids in this
    conversation, then its ids in the branches that share it.
    """
    sessions = dict.fromkeys([conversation.id, *conversation.branched_from, *message.also_in])
    firsts = (derived_id(ns, conversation.channel, session, message.id) for session in sessions)
    return [id for first in firsts for id in both_ids(ns, first)]


def _after(last: int | None, t: int | None, start: int | None) -> int | None:
    """Return the timestamp to store for a message whose exported time is `t`, so that it sorts
    after the previous message's, `last`. A first message with no time gets the conversation's
    `start`.

    Exported times can be missing, or out of order because prompts and replies are timed by
    different clocks.
    """
    if last is None:
        return start if t is None else t
    return last + 1 if t is None or t <= last else t


def _as_first_read(conversation: Conversation) -> Iterator[tuple[str, _Form]]:
    """Yield each message's id, with the time, text and title that version 0.1 of pps-sync stored
    when it imported that message.

    One event id must never stand for two different contents. So if the current importer gives a
    message a different form, the caller stores it under a second id.
    """
    last, title = None, frozen.mask_credentials(conversation.title)
    for message in conversation.messages:
        stamp = stored_time(message.t)
        is_far_back = last is not None and stamp is not None and stamp <= last - _SECOND
        t = stamp if is_far_back else _after(last, stamp, stored_time(conversation.t))
        if message.role and message.exported.strip() and t is not None:
            yield message.id, _Form(t, frozen.mask_credentials(message.exported), title)
            last, title = t, ""


def _documents_to_skip(conversation: Conversation, context: Context) -> dict[str, str]:
    """Decide which of a conversation's documents (canvases, artifacts and long pastes) not to
    import, and return the reason for each by message id.

    A document is skipped if the assistant only repeated text that the conversation already has, or
    if the user has had pps-sync forget the turn that the document came with.
    """
    said = [message for message in conversation.messages if message.role and message.text.strip()]
    if all(message.exported for message in said):
        return {}
    ns, channel, session = context.ns, conversation.channel, conversation.id
    ids = {m.id: both_ids(ns, derived_id(ns, channel, session, m.id)) for m in said if m.exported}
    removed = context.store.events.removed([id for both in ids.values() for id in both])
    texts = {message.text.strip() for message in said if message.exported}
    reasons = {}
    turn: Message | None = next((message for message in said if message.exported), None)
    for message in said:
        if message.exported:
            turn = message
        elif turn and not removed.isdisjoint(ids[turn.id]):
            reasons[message.id] = ALREADY_THERE
        elif message.role == "assistant" and message.text.strip() in texts:
            reasons[message.id] = "a second copy of a document"
        texts.add(message.text.strip())
    return reasons
