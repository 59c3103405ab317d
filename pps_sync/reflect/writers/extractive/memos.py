"""Caches the analysis of sentences, since summaries and facts are made from the same turns."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_MOST = 30_000
_clearers: list[Callable[[], None]] = []


def memoised(function: Callable[[K], T]) -> Callable[[K], T]:
    cached = lru_cache(_MOST)(function)
    _clearers.append(cached.cache_clear)
    return cached


def clear_memos() -> None:
    for clear in _clearers:
        clear()
