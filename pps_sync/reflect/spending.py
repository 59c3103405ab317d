"""Counts what reflection has sent to an LLM from this device, so that a day's cap can hold."""

from contextlib import suppress

import msgspec

from pps_sync.formats.times import local_day
from pps_sync.formats.tokens import count_tokens
from pps_sync.home.files import write_atomically
from pps_sync.reflect.writers.backends.base import Backend, Prompt
from pps_sync.store.store import Store


class Spent(msgspec.Struct, frozen=True):
    calls: int = 0
    tokens: int = 0  # of prompts and replies, by our estimate


def spent_today(store: Store) -> Spent:
    """Give what this device has spent since its midnight."""
    return _by_day(store).get(local_day(store.clock()), Spent())


def spent_in_all(store: Store) -> Spent:
    """Give what this device has ever spent on this folder."""
    days = _by_day(store).values()
    return Spent(sum(day.calls for day in days), sum(day.tokens for day in days))


def calls_left_today(store: Store) -> int:
    """Count the calls that the day's cap still allows."""
    return max(store.settings.reflect_daily_calls - spent_today(store).calls, 0)


class Metered:
    """A back end that records each call. It does so beforehand, so that a crash hides none."""

    def __init__(self, backend: Backend, store: Store) -> None:
        self._backend, self._store = backend, store
        self.name, self.destination = backend.name, backend.destination
        self.usual_context_tokens = backend.usual_context_tokens

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        self._add(1, count_tokens(prompt.instructions + prompt.material))
        reply = self._backend.complete(prompt, most_tokens)
        self._add(0, count_tokens(reply))
        return reply

    def _add(self, calls: int, tokens: int) -> None:
        store, today = self._store, spent_today(self._store)
        now = Spent(today.calls + calls, today.tokens + tokens)
        days = _by_day(store) | {local_day(store.clock()): now}
        with store.folder.reporting_home():
            write_atomically(store.state.spending, msgspec.json.encode(days))


def _by_day(store: Store) -> dict[str, Spent]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(store.state.spending.read_bytes(), type=dict[str, Spent])
    return {}
