"""Gives a conversation's turns the ids on which hooks and imports agree.

A turn has two possible ids, and neither depends on today's masking rules. One hashes its words as
frozen.py masks them. The other hashes its outline, which holds no word that could be a secret.
A turn is stored under the first only if those words are exactly what is stored, so an id cannot
confirm a guess at what was masked. It counts as stored if the folder knows either id, so a change
of the rules neither doubles it nor brings it back after a purge.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pps_sync.agents.capture import frozen
from pps_sync.agents.clients.records import Client, Said
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords, without_private

Name = tuple[str, str, int]  # a role, words, and which occurrence of them in the session

_LEFT_OUT = re.compile(r"\[(?:masked|purged)\]")


class Named(NamedTuple):
    """A turn as it may be stored, and the names that its ids are made of."""

    said: Said  # without its private spans
    masked: str
    by_words: Name
    by_outline: Name
    as_first_read: Name | None  # from `Said.first_read`

    @property
    def name(self) -> Name:
        """The name under which the turn is stored, if it is new."""
        return self.by_words if self.by_words[1] == words_of(self.masked) else self.by_outline


class Namer:
    """Masks and names the turns of one conversation, and remembers the passwords said in it."""

    def __init__(self) -> None:
        self.passwords, self._frozen = Passwords(), frozen.Passwords()

    def name(self, turns: Sequence[Said]) -> list[Named]:
        """Name these turns, numbering repeats from the first of them.

        The setting `mask_credentials` plays no part, so that devices agree. First readings are
        numbered first, and other turns with the same words count on from them.
        """
        counts: Counter[tuple[str, str, str]] = Counter()

        def numbered(session: str, role: str, words: str) -> Name:
            counts[session, role, words] += 1
            return role, words, counts[session, role, words]

        def as_first_read(turn: Said) -> Name | None:
            if not turn.first_read:
                return None
            role, text = turn.first_read
            return numbered(turn.session, role, words_of(frozen.mask_credentials(text)))

        named = []
        for turn, first in zip(turns, [as_first_read(turn) for turn in turns], strict=True):
            text = without_private(turn.text)
            key = turn.role, words_of(self._frozen.mask_turn(text, turn.role))
            by_words = first if first and first[:2] == key else numbered(turn.session, *key)
            by_outline = numbered(turn.session, *outline_key(turn.role, text))
            masked = self.passwords.mask(text)
            named.append(Named(turn._replace(text=text), masked, by_words, by_outline, first))
        return named


def words_of(text: str) -> str:
    return " ".join(text.split())


def outline_key(role: str, text: str) -> tuple[str, str]:
    """Return the first two parts of a turn's name by outline."""
    return f"{role} outline", frozen.outline(text)


def turn_id(client: Client, ns: str, session: str, name: Name) -> str:
    role, words, occurrence = name
    return derived_id(ns, client.name, session, role, words, str(occurrence))


def turn_ids(client: Client, ns: str, sessions: Iterable[str], names: Sequence[Name]) -> list[str]:
    return [turn_id(client, ns, session, name) for session in sessions for name in names]


def could_be(stored: str, said: str) -> bool:
    """Tell whether a stored text could be `said`, under any masking rules."""
    words = words_of(said)
    return all(piece in words for piece in _LEFT_OUT.split(words_of(stored)))
