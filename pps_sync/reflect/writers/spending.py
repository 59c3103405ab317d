"""Counts the LLM calls and tokens that reflection uses on this device, for the daily limit."""

from contextlib import suppress
from functools import cached_property

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.times import local_day
from pps_sync.formats.tokens import count_tokens
from pps_sync.home.files import write_atomically
from pps_sync.reflect.writers.backends.base import Backend, Prompt
from pps_sync.store.store import Store

# The most batches of events that one reflection run processes without an LLM.
_MOST_OFFLINE_STEPS = 500


class Spent(msgspec.Struct, frozen=True):
    calls: int = 0
    tokens: int = 0  # of prompts and replies, by our estimate


def spent_today(store: Store) -> Spent:
    """Return the LLM calls and tokens that this device has used since local midnight."""
    return _by_day(store).get(local_day(store.clock()), Spent())


def spent_in_all(store: Store) -> Spent:
    """Return the LLM calls and tokens that this device has ever used for this folder."""
    days = _by_day(store).values()
    return Spent(sum(day.calls for day in days), sum(day.tokens for day in days))


def calls_left_today(store: Store) -> int:
    """Count the LLM calls that the daily limit still allows today."""
    return max(store.settings.reflect_daily_calls - spent_today(store).calls, 0)


class Budget:
    """Limits how much work one run of reflection does.

    LLM calls are limited for each run and for each day, by the settings `reflect_calls` and
    `reflect_daily_calls`. Batches of events that are processed without an LLM cost nothing, so they
    count only toward a separate limit, `_MOST_OFFLINE_STEPS`. If `calls` is given, it replaces all
    these limits.
    """

    def __init__(self, store: Store, calls: int | None) -> None:
        if calls is not None and calls < 1:
            raise InvalidInput(f"a pass needs at least 1 call, not {calls}")
        self._store, self._given = store, calls
        self._calls = self._offline_steps = 0
        self.is_capped = False  # True once the daily limit on LLM calls has stopped some work

    @cached_property
    def _left_today(self) -> int:
        """Return how many LLM calls the daily limit allowed when this run first checked.

        The number is cached, since this run counts its own calls, and the reflection lock keeps out
        other runs.
        """
        return calls_left_today(self._store)

    def spend(self, calls: int, *, is_offline: bool) -> None:
        """Count work toward this run's limits: `calls` LLM calls or, with `is_offline`, that many
        batches of events processed without an LLM.
        """
        if is_offline:
            self._offline_steps += calls
        else:
            self._calls += calls

    def is_spent(self, *, is_offline: bool) -> bool:
        """Tell whether this reflection run has reached its limit, and must start no more work."""
        if is_offline:
            return self._offline_steps >= (self._given or _MOST_OFFLINE_STEPS)
        if self._given:
            return self._calls >= self._given
        self.is_capped = self._calls >= self._left_today
        return self.is_capped or self._calls >= self._store.settings.reflect_calls


class Metered:
    """Wraps an LLM back end, and adds its calls and tokens to this device's daily totals.

    Each call is recorded before it is made, so that it counts toward the daily limit even after a
    crash.
    """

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
