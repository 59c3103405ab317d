"""Chooses the memories to give an agent when it runs a command or edits a file, or when a command
fails."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pps_sync.agents.recall.lines import Item, lesson_item
from pps_sync.agents.recall.listener import Listener
from pps_sync.agents.recall.relevance import shared_words
from pps_sync.agents.recall.remedies import remedy_for, signature_of
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.home.files import write_atomically
from pps_sync.home.triggers import names_command, names_file, table_path
from pps_sync.layers.lessons.lesson import Lesson

_OPENING = "From memory:"
_MOST_LESSONS = 2
# Once _OFTEN other conversations have edited a file, an edit alone does not trigger a lesson that
# an LLM wrote about the file. The lesson must also share words with the last _PROMPTS prompts.
_OFTEN, _PROMPTS = 2, 2
_ON_THE_SUBJECT = 0.27
_TABLES_KEPT = 200
_SHARE_OF_ERROR = 0.85  # the share of the words in a lesson's `error` that a failure must contain
_CODE = LazyPattern(r"`([^`\n]{2,100})`")
_FILE = LazyPattern(
    r"(?<![\w/.-])(?:[\w.\[\]*-]+/)*(?:[\w\[\]*-]+(?:\.[a-z]\w{0,9})+|\w+file\b|\.\w{3,})"
)
_PROGRAM = LazyPattern(
    r"\b(?:git|gh|npm|pnpm|yarn|bun|cargo|go|make|docker|kubectl|terraform|pip|uv|poetry)"
    r"(?: run| compose)? [a-z][\w:-]+(?: --?[a-z][\w-]*)*"
)


def with_action(listener: Listener, command: str, files: Sequence[str]) -> str:
    """Return the text that tells an agent the lessons about this command or the edited files."""
    files = [file.removeprefix(listener.place.root) for file in files]
    items = []
    for lesson in _candidates(listener):
        named = [one for one in commands_of(lesson) if names_command(one, command)]
        for one in files_of(lesson):
            if any(names_file(one, file) for file in files) and _is_apt(listener, lesson, one):
                named.append(one)
        items += [lesson_item(lesson, f"it names {one}") for one in named[:1]]
    return listener.tell("action", _OPENING, items[:_MOST_LESSONS])


def _is_apt(listener: Listener, lesson: Lesson, trigger: str) -> bool:
    """Return whether to give the agent a lesson because it is editing a file that the lesson names.

    Some files are edited for every sort of task. A lesson about such a file must also share rare
    words with the user's latest request.
    """
    if not lesson.is_learned or lesson.kind == "rule":
        return True
    sessions = {session for session, file in listener.edits if names_file(trigger, file)}
    if len(sessions - {listener.session}) < _OFTEN:
        return True
    asked = " ".join(listener.store.turns.last_prompts(listener.ns, listener.session, _PROMPTS))
    shares = shared_words(listener.lessons, asked)
    return shares[listener.lessons.index(lesson)] >= _ON_THE_SUBJECT


def after_failure(listener: Listener, command: str, error: str) -> str:
    """Return the lesson about an error or, failing that, the command that fixed it before."""
    if not listener.store.settings.prompt_characters:
        return ""
    return listener.tell("failure", _OPENING, for_error(listener, error, command))


def for_error(listener: Listener, error: str, command: str | None) -> list[Item]:
    """Find the lessons about an error or, failing that, an earlier fix for the error.

    With no `command`, `error` is a user's prompt, which may quote an error message.
    """
    text, words = " ".join(error.casefold().split()), signature_of(error)

    def is_about(lesson: Lesson) -> bool:
        if not lesson.error and lesson.source == "learned":
            return False
        own = signature_of(lesson.error)
        is_alike = len(own) > 2 and len(own & words) >= _SHARE_OF_ERROR * len(own)
        return is_alike or any(one.casefold() in text for one in _errors_of(lesson))

    if about := list(filter(is_about, listener.lessons)):
        untold = {lesson.id for lesson in listener.untold()}
        return [lesson_item(o, "it is about this error") for o in about if o.id in untold][
            :_MOST_LESSONS
        ]
    return remedy_for(listener, error, command)


def commands_of(lesson: Lesson) -> list[str]:
    """List the commands that trigger a lesson: from its header, or else named in its text.

    The text is not searched if an LLM wrote the lesson.
    """
    if lesson.commands or lesson.source == "learned":
        return lesson.commands
    spans = [span for span in _CODE.findall(lesson.text) if not _FILE.fullmatch(span)]
    return [*spans, *_PROGRAM.findall(_CODE.sub(" ", lesson.text))]


def files_of(lesson: Lesson) -> list[str]:
    """List the files that trigger a lesson: from its header, or else named in its text.

    The text is not searched if an LLM wrote the lesson.
    """
    if lesson.files or lesson.source == "learned":
        return lesson.files
    return [
        *_FILE.findall(lesson.text),
        *re.findall(r"(?<![\w/])((?:[\w.-]+/)+)(?![\w*\[])", lesson.text),
    ]


def write_table(listener: Listener) -> None:
    """Save the commands and files that would trigger a lesson the agent has not been given.

    home/triggers.py reads this table, so that most tool calls need not open the memory.
    """
    lessons = _candidates(listener)
    table = [
        sorted({one for lesson in lessons for one in of(lesson)}) for of in (commands_of, files_of)
    ]
    file = Path(table_path(str(listener.store.home.path), listener.session, listener.agent))
    data = json.dumps(table).encode()
    with suppress(OSError):  # without the table, hook calls are only slower
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            for old in sorted(file.parent.iterdir(), key=os.path.getmtime)[:-_TABLES_KEPT]:
                old.unlink()
        elif file.read_bytes() == data:
            file.touch()
            return
        write_atomically(file, data, durable=False)


def _candidates(listener: Listener) -> list[Lesson]:
    return listener.untold() if listener.store.settings.prompt_characters else []


def _errors_of(lesson: Lesson) -> list[str]:
    """List the error texts that trigger a lesson: from its header, or quoted in a person's text."""
    if lesson.error or lesson.source == "learned":
        return [" ".join(lesson.error.split())] * bool(lesson.error)
    quoted = re.findall(r"""(?<!\w)(["'`])([^"'`\n]{12,200})\1(?!\w)""", lesson.text)
    return [words for _, words in quoted if not _PROGRAM.match(words)]
