"""Gives a conversation's turns the ids on which hooks and imports agree.

A turn has two possible ids, and neither depends on today's masking rules. One hashes its words as
frozen.py masks them. The other hashes its outline: the text with all but common words blanked, so
that it holds no secret. A turn is stored under the first only if those words are exactly what is
stored, so an id cannot confirm a guess at what was masked. It counts as stored if the folder knows
either id, so a change of the rules neither doubles it nor brings it back after a purge.

A turn that is now parsed differently from how it once was (`Said.formerly`) has both pairs of ids.
The new pair is numbered apart, so that no id gets other content and no other turn's id moves.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pps_sync.agents.capture import frozen
from pps_sync.agents.clients.records import Client, Said
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords, without_private

Name = tuple[str, str, int]  # (role, words, occurrence number of this text in the session)

_LEFT_OUT = re.compile(r"\[(?:masked|purged)\]")


class Named(NamedTuple):
    """Holds a turn with its masked text, and the keys (`Name`) that are hashed into its ids."""

    said: Said  # the turn, without the spans that the user marked as private
    masked: str
    by_words: Name
    by_outline: Name
    as_first_read: Name | None  # the id key for the raw transcript line, `Said.first_read`
    former: "Named | None" = None  # the same turn as it was once parsed, `Said.formerly`
    masked_pasted: tuple[str, ...] = ()

    @property
    def name(self) -> Name:
        """Return the key that is hashed into the turn's id when the turn is first stored.

        It normally has the turn's words. If those still hold a secret, it has only the outline (the
        text with all but common words blanked), so that the id cannot confirm a guess.
        """
        return self.by_words if self.by_words[1] == words_of(self.masked) else self.by_outline


class Namer:
    """Masks one conversation's turns and computes their id keys, remembering its passwords."""

    def __init__(self) -> None:
        self.passwords, self._frozen = Passwords(), frozen.Passwords()

    @property
    def knows_passwords(self) -> bool:
        """Tell whether the turns so far gave a password, which later turns may repeat."""
        return bool(self.passwords.known or self._frozen.known)

    def name(self, turns: Sequence[Said]) -> list[Named]:
        """Compute the id keys of these turns, numbering the repeats of each text from 1.

        The setting `mask_credentials` is ignored, so that devices with different settings compute
        the same ids. Turns that are a transcript line of their own (`Said.first_read`) are numbered
        first, since stored ids depend on those numbers. Other turns with the same words get the
        following numbers.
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

        def one(turn: Said, role: str, rules: frozen.Passwords, first: Name | None) -> Named:
            text, pasted = without_private(turn.text), tuple(map(without_private, turn.pasted))
            key = role, words_of(rules.mask_turn(text, turn.role))
            by_words = first if first and first[:2] == key else numbered(turn.session, *key)
            by_outline = numbered(turn.session, *outline_key(role, text))
            masked, *pieces = map(self.passwords.mask, (text, *pasted))
            said = turn._replace(text=text, pasted=pasted)
            return Named(said, masked, by_words, by_outline, first, None, tuple(pieces))

        named = []
        for turn, first in zip(turns, [as_first_read(turn) for turn in turns], strict=True):
            if turn.formerly is None:
                named.append(one(turn, turn.role, self._frozen, first))
                continue
            role, text = turn.formerly
            former = one(turn._replace(role=role, text=text, pasted=()), role, self._frozen, first)
            # Use a copy, so that passwords learned here cannot change the ids of later turns.
            rules = frozen.Passwords(self._frozen.known)
            named.append(one(turn, f"{turn.role} reread", rules, None)._replace(former=former))
        return named


def words_of(text: str) -> str:
    return " ".join(text.split())


def outline_key(role: str, text: str) -> tuple[str, str]:
    """Return a turn's role and outline (all but common words blanked), for use in its id."""
    return f"{role} outline", frozen.outline(text)


def turn_id(client: Client, ns: str, session: str, name: Name) -> str:
    role, words, occurrence = name
    return derived_id(ns, client.name, session, role, words, str(occurrence))


def turn_ids(client: Client, ns: str, sessions: Iterable[str], names: Sequence[Name]) -> list[str]:
    return [turn_id(client, ns, session, name) for session in sessions for name in names]


def could_be(stored: str, said: str) -> bool:
    """Tell whether `stored` could be the text `said` with some parts masked or purged."""
    words = words_of(said)
    return all(piece in words for piece in _LEFT_OUT.split(words_of(stored)))
