"""Running many small jobs on every core, so that Ctrl-C ends them cleanly."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress


def on_all_cores(job: Callable[[int], None], count: int) -> None:
    """Call `job` with each number below `count`. The first error abandons the rest.

    An executor would take locks in the caller's thread for each job, and Ctrl-C can break those.
    """
    waiting: deque[int] = deque()
    failures: list[BaseException] = []
    gate = threading.Lock()

    def work() -> None:
        while (number := _take(waiting)) is not None:
            job(number)

    def assist() -> None:
        with gate:
            pass
        try:
            work()
        except BaseException as error:
            failures.append(error)
            waiting.clear()

    helpers: list[threading.Thread] = []
    try:
        with gate:  # no job runs until every thread has started
            for _ in range(min(_cores(), count) - 1):
                helper = threading.Thread(target=assist, name="pps-embed")
                helper.start()
                helpers.append(helper)
            waiting.extend(range(count))
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if failures:
        raise failures[0]


def _take(waiting: deque[int]) -> int | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
