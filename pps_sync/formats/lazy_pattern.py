"""Defines a regular expression that is compiled when it is first used.

Every hook call imports modules that define many patterns, and uses few of them. Compiling them all
would take longer than Python takes to start.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, AnyStr, Generic


class LazyPattern(Generic[AnyStr]):
    """Matches as the result of `re.compile` does, but puts off compiling until the first match."""

    def __init__(self, pattern: AnyStr, flags: int = 0) -> None:
        self.pattern: AnyStr = pattern
        self._flags = flags

    @cached_property
    def _compiled(self) -> re.Pattern[AnyStr]:
        return re.compile(self.pattern, self._flags)

    def search(self, text: AnyStr, pos: int = 0, end: int = sys.maxsize) -> re.Match[AnyStr] | None:
        return self._compiled.search(text, pos, end)

    def match(self, text: AnyStr, pos: int = 0, end: int = sys.maxsize) -> re.Match[AnyStr] | None:
        return self._compiled.match(text, pos, end)

    def fullmatch(
        self, text: AnyStr, pos: int = 0, end: int = sys.maxsize
    ) -> re.Match[AnyStr] | None:
        return self._compiled.fullmatch(text, pos, end)

    def finditer(
        self, text: AnyStr, pos: int = 0, end: int = sys.maxsize
    ) -> Iterator[re.Match[AnyStr]]:
        return self._compiled.finditer(text, pos, end)

    def findall(self, text: AnyStr, pos: int = 0, end: int = sys.maxsize) -> list[Any]:
        return self._compiled.findall(text, pos, end)

    def split(self, text: AnyStr, maxsplit: int = 0) -> list[AnyStr | Any]:
        return self._compiled.split(text, maxsplit)

    def sub(
        self, new: AnyStr | Callable[[re.Match[AnyStr]], AnyStr], text: AnyStr, count: int = 0
    ) -> AnyStr:
        return self._compiled.sub(new, text, count)
