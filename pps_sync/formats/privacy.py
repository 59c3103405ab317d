"""Removes `<private>` spans and masks secrets, with their repeats, in turns, events and notes."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from pps_sync.formats.credentials import Secret, find_secrets, is_distinctive, mask_places
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.text import decode_text, encode_raw

_PRIVATE_TAG = LazyPattern(r"(?<!`)<(/?)private>|<(/?)private>(?!`)", re.IGNORECASE)
# Matches the positions at which a known secret may be repeated: at the start of a word, or straight
# after a short option as in `mysql -pX`.
WORD_START = LazyPattern(r"(?<![A-Za-z0-9])\S|(?<= -[A-Za-z])\S")
_HEADER = LazyPattern(r"\A\s*---[ \t]*\r?\n.*?^---", re.DOTALL | re.MULTILINE)
_OPENS_WITH_MASK = LazyPattern(r"^( *(?:- |\w[^:\n]{0,80}: +))(\[masked\][^\r\n]*)", re.MULTILINE)
# Known secrets are looked up by this many of their first characters. Every secret whose repeats are
# masked is at least this long.
_PREFIX = 5
_IDENTIFYING = {"id", "ids", "kind", "ns", "target", "events", "sessionId", "project"}


def without_private(text: str) -> str:
    """Remove the `<private>` spans from a text. An unclosed span runs to the end of the text."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text) if "<" in text else ():
        if not (tag[1] or tag[2]):
            if not depth:
                kept.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth, start = depth - 1, tag.end()
    return "".join([*kept, "" if depth else text[start:]]).strip()


@lru_cache(maxsize=1024)
def _secrets_in(text: str) -> tuple[Secret, ...]:
    """Find a text's secrets. The result is cached, because each hook call masks the whole
    conversation again.
    """
    return tuple(find_secrets(text))


class Passwords:
    """Masks the secrets in the texts of one conversation, and remembers them so that it can also
    mask them where they are repeated without a label.

    A secret that could be an ordinary word, such as "tulip", is not remembered. It is masked only
    where a label such as `password:` marks it.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.known = set(known)
        self._indexed: set[str] = set()
        # maps a prefix to the lengths of the secrets that start with it
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)

    def mask(self, text: str) -> str:
        """Mask the secrets in this text, and repeats of secrets from earlier texts of the
        conversation.
        """
        return mask_places(text, self.find(text))

    def mask_echoes(self, text: str) -> str:
        """Mask only repeats of secrets that were found earlier, without looking for new secrets."""
        return mask_places(text, self._echoes(text))

    def find(self, text: str) -> list[Secret]:
        """Remember the secrets in this text, and return the spans that `mask` would mask."""
        found = _secrets_in(text)
        values = {text[start:end] for start, end in found}
        # a final "!" may be punctuation and not part of the secret
        values |= {value.rstrip("!") for value in values}
        self.known.update(filter(is_distinctive, values - self.known))
        return [*found, *self._echoes(text)]

    def _echoes(self, text: str) -> Iterator[Secret]:
        if len(self._indexed) != len(self.known):
            for secret in self.known - self._indexed:
                self._lengths[secret[:_PREFIX]].add(len(secret))
                self._indexed.add(secret)
        for word in WORD_START.finditer(text) if self.known else ():
            start = word.start()
            for length in self._lengths.get(text[start : start + _PREFIX], ()):
                following = text[start + length : start + length + 1]
                is_whole = not (following.isascii() and following.isalnum())
                if is_whole and (repeat := text[start : start + length]) in self.known:
                    yield Secret(start, start + len(repeat))


@lru_cache(maxsize=16)
def passwords_in(text: str) -> frozenset[str]:
    """Return the secrets in a text that must also be masked where they are repeated bare."""
    passwords = Passwords()
    passwords.find(text)
    return frozenset(passwords.known)


def mask_note(data: bytes, before: bytes) -> bytes:
    """Mask the secrets that an edit adds to a note. A secret that the note already contained in
    `before` is left unmasked wherever it occurs.
    """
    note = decode_text(data)
    if not (found := Passwords().find(note.raw)):
        return data
    old = decode_text(before).raw
    held = {old[start:end] for start, end in find_secrets(old)}
    values = {note.raw[start:end] for start, end in found} - held
    new = {value for value in values if value not in old}
    places = [place for place in found if note.raw[place.start : place.end] in new]
    if not places:
        return data
    return encode_raw(_HEADER.sub(_quote_masks, mask_places(note.raw, places)), note)


def _quote_masks(header: re.Match[str]) -> str:
    """Put quotes around the values of a YAML header that begin with `[masked]`, because YAML would
    read the `[` as the start of a list.
    """
    return _OPENS_WITH_MASK.sub(lambda m: m[1] + json.dumps(m[2], ensure_ascii=False), header[0])


def mask_fields(record: dict[str, Any], known: Iterable[str] = ()) -> dict[str, Any]:
    """Mask the secrets in the strings of an event or a fact, except in identifying fields such as
    `id`.

    The `text` field is masked first, so that a secret found there is also masked where another
    field repeats it. So are the `known` secrets.
    """
    passwords = Passwords(known)

    def masked(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: masked(one, str(key)) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return [masked(one, name) for one in value]
        if not isinstance(value, str):
            return value
        if name:  # the key may label its value as a secret, as in {"password": ...}
            passwords.find(f"{name}: {value}")
        return passwords.mask(value)

    names = sorted(record.keys() - _IDENTIFYING, key=lambda name: (name != "text", name))
    return record | {name: masked(record[name]) for name in names}
