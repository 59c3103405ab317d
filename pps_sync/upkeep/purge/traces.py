"""Keeps salted hashes of purged words, which find a quotation in a file that arrives later.

They stay in this device's local directory and never sync, because a short text could be guessed
from them.
"""

import re
import secrets
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest

from pps_sync.formats.times import DAY_MS
from pps_sync.home.files import write_atomically
from pps_sync.home.state import State
from pps_sync.upkeep.purge.redaction import Needles, hash_of, phrases_in, redact_plain, runs_in

_KEPT_MS = 90 * DAY_MS


class Source(NamedTuple):
    """Holds the words of one purged record, or a text that was given to `--text`."""

    id: str
    t: int | None  # when the text was said; None if that is unknown
    ns: str | None
    texts: list[str]
    keys: Collection[str]
    exact: str = ""
    # True if another device's copy may have other words, as an edited or half-synced lesson does.
    may_differ: bool = False


class Trace(msgspec.Struct):
    t: int | None
    ns: str | None
    made: int  # when this device first handled the purge
    may_differ: bool = False
    hashes: set[int] = set()  # salted hashes of the purged text's phrases
    keys: set[int] = set()
    sizes: set[int] = set()


class Traces(msgspec.Struct, dict=True):
    salt: int
    events: dict[str, Trace]

    @staticmethod
    def load(state: State) -> "Traces":
        try:
            return msgspec.json.decode(state.purge_traces.read_bytes(), type=Traces)
        except (FileNotFoundError, msgspec.DecodeError):
            return Traces(secrets.randbits(63), {})

    @staticmethod
    def version(state: State) -> str:
        """Return a token that changes whenever the saved hashes do."""
        saved = state.purge_traces.read_bytes() if state.purge_traces.exists() else b""
        return f"hashes {xxh3_64_hexdigest(saved)}"

    def save(self, state: State) -> None:
        write_atomically(state.purge_traces, msgspec.json.encode(self, order="deterministic"))

    def update(self, sources: Iterable[Source], now: int) -> "Traces":
        """Add the hashes of newly purged texts, and erase hashes that are over 90 days old.

        An expired entry stays, empty, to show that this device once had the text.
        """
        for id, trace in self.events.items():
            if trace.made < now - _KEPT_MS:
                self.events[id] = Trace(trace.t, trace.ns, trace.made, trace.may_differ)
        for id, t, ns, texts, keys, exact, may_differ in sources:
            trace = self.events.setdefault(id, Trace(t, ns, now, may_differ))
            # Also match the text as Markdown would escape it.
            forms = {exact, re.sub(r"[\\`*<\[]", r"\\\g<0>", exact)} - {""}
            needles = [run for key in keys for run in runs_in(key)] + [f"={f}" for f in forms]
            trace.hashes |= {hash_of(p, self.salt) for text in texts for p in phrases_in(text)}
            trace.keys |= {hash_of(needle, self.salt) for needle in needles}
            trace.sizes |= {len(form) for form in forms}
        self._built.clear()
        return self

    @cached_property
    def _built(self) -> dict[frozenset[str], Needles]:
        return {}

    def needles(self, ids: Iterable[str]) -> Needles:
        """Return the hashes by which these purged records' words are found, cached for reuse."""
        if (wanted := frozenset(ids)) not in self._built:
            chosen = [(id, self.events[id]) for id in sorted(wanted & self.events.keys())]
            phrases = {hash: id for id, trace in chosen for hash in trace.hashes}
            keys = {hash: id for id, trace in chosen for hash in trace.keys}
            sizes = {size for _, trace in chosen for size in trace.sizes}
            self._built[wanted] = Needles(self.salt, phrases, keys, sizes)
        return self._built[wanted]

    def without_purged(self, text: str, t: int) -> str:
        """Redact purged words from a text that is about to be stored, and was said at time `t`.

        Password-like words and exact purged texts are always redacted. Ordinary phrases are
        redacted only if `t` is between a day before the purged event and the purge itself.
        """
        since = [id for id, one in self.events.items() if (one.t or 0) - DAY_MS <= t <= one.made]
        needles = self.needles(self.events)._replace(phrases=self.needles(since).phrases)
        return redact_plain(text, needles) if needles.keys or needles.phrases else text
