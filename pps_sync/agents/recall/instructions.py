"""Finds the lessons that a repository's own instruction file, such as CLAUDE.md, already gives."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import words_of

# By default Codex and Gemini CLI each read only their own instruction file. The other clients read
# the files in `_USUAL`.
_FILES = {"codex": ("AGENTS.md",), "gemini-cli": ("GEMINI.md",)}
_USUAL = ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_MOST_BYTES = 200_000
_ITEM = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+#]|\d+\.)\s)")
_NEGATION = re.compile(r"(?i)\b(?:never|not?|avoid)\b|n['’]t\b")


def already_given(lessons: Sequence[Lesson], root: str, client: str) -> set[str]:
    """Return the ids of the lessons that the instruction files in a project's root already state.

    A single paragraph or list item of such a file must contain every word of the lesson, since one
    word can reverse a meaning.
    """
    texts = []
    for file in (Path(root, name) for name in _FILES.get(client, _USUAL) if root and lessons):
        with suppress(OSError, ValueError):
            if file.is_file():
                with file.open(encoding="utf-8-sig", errors="replace") as stream:
                    texts += _ITEM.split(stream.read(_MOST_BYTES))
    given = [(words_of(text), text) for text in texts]

    def is_given(lesson: Lesson) -> bool:
        words, numbers = words_of(lesson.text), set(re.findall(r"\d+", lesson.text))
        return any(
            bool(words)
            and words <= its
            and numbers.issubset(re.findall(r"\d+", text))
            and bool(_NEGATION.search(text)) == bool(_NEGATION.search(lesson.text))
            for its, text in given
        )

    return {lesson.id for lesson in lessons if given and is_given(lesson)}
