"""Detects a lesson that repeats text which neither the user nor the agent wrote.

Pasted text and a command's output may hold a stranger's instruction. An LLM could turn that into a
lesson of any kind, and support it by quoting the agent's echo, or harmless words of the user's.
"""

import re
from collections.abc import Sequence

from pps_sync.formats.pasting import is_by_user, pasted_spans, typed_spans
from pps_sync.layers.lessons.likeness import words_of
from pps_sync.reflect.lessons.condensing import Line, command_and_error

_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[。、，；：！？]")
# A clause with fewer words in common with a source usually just names the same things.
_FEWEST_BORROWED = 4
# Besides the error that it quotes, a lesson needs this many words to explain the error.
_FEWEST_OWN = 2


class Sources:
    """Holds the words of a conversation's pasted text and command output that the user did not
    also type."""

    def __init__(self, lines: Sequence[Line]) -> None:
        records = [line.record for line in lines if line.record]
        turns = list(filter(is_by_user, records))
        pasted, typed = (
            words_of(" ".join(turn.text[start:end] for turn in turns for start, end in spans(turn)))
            for spans in (pasted_spans, typed_spans)
        )
        failures = (command_and_error(one) for one in records if one.fields.get("failed"))
        # Each line of output is a message of its own, and may echo the agent's command.
        printed = (
            words_of(line) - words_of(command)
            for command, error in failures
            for line in error.splitlines()
        )
        self._sources = [words - typed for words in (pasted, *printed)]

    def are_repeated_in(self, text: str, error: str) -> bool:
        """Tell whether most words of a lesson, or of one clause of it, come from one source.

        The words of `error` do not count, since a lesson may quote the error that it explains.
        """
        quoted = words_of(error)
        if quoted and len(words_of(text) - quoted) < _FEWEST_OWN:
            quoted = set()
        parts = [(text, 1), *((clause, _FEWEST_BORROWED) for clause in _CLAUSE_END.split(text))]
        for part, fewest in parts:
            words = words_of(part) - quoted
            borrowed = max(len(words & source) for source in self._sources)
            if borrowed >= fewest and 2 * borrowed > len(words):
                return True
        return False
