"""Gives a conversation's turns the ids on which hooks and imports agree."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pps_sync.agents.capture import frozen
from pps_sync.agents.clients.records import Client, Said
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords, without_private

Name = tuple[str, str, int]  # of a turn: role, words, and which occurrence of them in the session


def concealed(text: str, role: str, passwords: Passwords) -> str:
    """Mask a conversation's next turn for storing. `passwords` learns those that it says."""
    plain = mask_credentials(text)
    if plain != text and role == "user":
        passwords.note_assigned(text)
    return passwords.mask(plain)


class Named(NamedTuple):
    """A turn as it may be stored, and the parts of its id."""

    said: Said  # without its private spans
    masked: str
    name: Name
    first_name: Name | None  # the same, as version 0.1 had it


def words_of(masked: str) -> str:
    return " ".join(masked.split())


def turn_id(client: Client, ns: str, session: str, name: Name) -> str:
    role, words, occurrence = name
    return derived_id(ns, client.name, session, role, words, str(occurrence))


def name_turns(turns: Sequence[Said], passwords: Passwords) -> list[Named]:
    """Number a conversation's turns, from its start. `passwords` learns those that are said.

    Names are made of masked text whatever the setting, so that devices agree and no id is a hash
    of a secret. A turn that version 0.1 read alike keeps its name, and others count on from those.
    """
    counts: Counter[tuple[str, str, str]] = Counter()

    def next_name(session: str, role: str, words: str) -> Name:
        counts[session, role, words] += 1
        return role, words, counts[session, role, words]

    read, old = [], frozen.Passwords(passwords.known)
    for turn in turns:
        text = without_private(turn.text)
        first_name = None
        if turn.first_read:
            role, then = turn.first_read
            words = words_of(frozen.mask_credentials(then))
            first_name = next_name(turn.session, role, words)
        read.append((turn._replace(text=text), concealed(text, turn.role, passwords), first_name))
    named = []
    for turn, masked, first_name in read:
        key = turn.role, words_of(old.mask_turn(turn.text, turn.role))
        name = first_name if first_name and first_name[:2] == key else next_name(turn.session, *key)
        named.append(Named(turn, masked, name, first_name))
    return named
