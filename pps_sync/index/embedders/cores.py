"""Runs a function on many inputs in parallel threads, one for each core, in a way that Ctrl-C ends
cleanly.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_is_low: ContextVar[bool] = ContextVar("is_low", default=False)


@contextmanager
def low_priority(is_wanted: bool) -> Iterator[None]:
    """Give low priority to the worker threads that this thread starts inside the block.

    The thread itself keeps its priority, since it holds locks that a search may wait for.
    """
    token = _is_low.set(is_wanted)
    try:
        yield
    finally:
        _is_low.reset(token)


def on_all_cores(job: Callable[[int], None], count: int) -> None:
    """Call `job` with each number below `count`. The calls run in parallel threads. If one raises,
    the calls not yet started are skipped and the error is raised here.

    ThreadPoolExecutor is not used, because it takes locks in the caller's thread for each job, and
    Ctrl-C can leave those locks in a broken state.
    """
    waiting: deque[int] = deque()
    failures: list[BaseException] = []
    gate, is_low = threading.Lock(), _is_low.get()

    def work() -> None:
        while (number := _take(waiting)) is not None:
            job(number)

    def assist() -> None:
        with gate:
            pass
        try:
            if is_low:
                _give_way()
            work()
        except BaseException as error:
            failures.append(error)
            waiting.clear()

    helpers: list[threading.Thread] = []
    try:
        with gate:  # no job runs until every thread has started
            for _ in range(min(_cores(), count) - (not is_low)):
                helper = threading.Thread(target=assist, name="pps-embed")
                helper.start()
                helpers.append(helper)
            waiting.extend(range(count))
        if is_low:
            for helper in helpers:
                helper.join()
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


def _give_way() -> None:
    """Lower this thread's priority permanently. If the system refuses, carry on regardless."""
    with suppress(OSError):
        if sys.platform == "win32":
            import ctypes

            kernel, this_thread, lowest = ctypes.windll.kernel32, ctypes.c_void_p(-2), -2
            kernel.SetThreadPriority(this_thread, lowest)
        elif sys.platform == "darwin":
            # 3 and 0x1000 are PRIO_DARWIN_THREAD and PRIO_DARWIN_BG, which Python names only from
            # 3.12.
            os.setpriority(3, 0, 0x1000)
        elif sys.platform == "linux":
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), min(os.nice(0) + 10, 19))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
