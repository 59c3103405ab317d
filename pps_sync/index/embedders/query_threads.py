"""Embeds a query on another thread, while the caller searches by keyword."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")


class QueryThreads:
    """Keeps threads between searches, since on a busy machine starting and ending one can take
    longer than the search. It is safe to share between threads, and to use again after `close`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._executor: ThreadPoolExecutor | None = None

    def start(self, embed: Callable[[str], T], text: str) -> Callable[[], T]:
        """Start embedding a text, and return a function that gives the result.

        If no thread has begun the work by then, that function does it itself.
        """
        try:
            job = self._opened().submit(embed, text)
        except RuntimeError:  # An executor takes no work once the main thread has ended.
            return lambda: embed(text)
        return lambda: embed(text) if job.cancel() else job.result()

    def _opened(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor

        with self._lock:
            self._executor = self._executor or ThreadPoolExecutor(thread_name_prefix="pps-search")
            return self._executor

    def close(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown()
