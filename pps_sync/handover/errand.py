"""What the lower layers must know when a thread of the resident works for another process."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

Write = dict[str, Any]  # what is about to be written; store/settling.py reads it


@dataclass
class Errand:
    directory: str  # the caller's working directory
    environment: Mapping[str, str]
    ask_consent: Callable[[Write], bool]  # False if the caller has given up
    has_written: bool = False


class CallerGone(BaseException):
    """It does the work itself by now, so no handler of errors may catch this and go on."""


current: ContextVar[Errand | None] = ContextVar("errand", default=None)


def as_meant(path: str | os.PathLike[str]) -> str:
    """A path that a user gave. If it is relative, it starts from the caller's directory."""
    errand = current.get()
    return os.path.join(errand.directory if errand else "", os.path.expanduser(path))


def environment() -> Mapping[str, str]:
    errand = current.get()
    return errand.environment if errand else os.environ


@contextmanager
def writing(describe: Callable[[], Write]) -> Iterator[None]:
    """Surrounds a change to the folder, inside the lock that guards it.

    If the caller has given up, work that has not written yet ends here, and the rest is finished.
    """
    errand = current.get()
    if errand and not errand.ask_consent(describe()) and not errand.has_written:
        raise CallerGone
    yield
    if errand:
        errand.has_written = True
