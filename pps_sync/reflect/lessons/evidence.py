"""Checks the lessons that an LLM drew from a conversation, and keeps only the lessons that the
conversation supports.

The LLM is not trusted to quote truly, to know who spoke, or to know which statement is the newer.
"""

import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.everywhere import EVERYWHERE
from pps_sync.formats.lessons import LESSON_KINDS, Header
from pps_sync.formats.pasting import is_by_user, typed_spans
from pps_sync.formats.records import Record
from pps_sync.formats.tokens import count_tokens, cut_to_tokens
from pps_sync.home.keys import quotable
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import words_of
from pps_sync.reflect.lessons.borrowing import Sources
from pps_sync.reflect.lessons.condensing import Line
from pps_sync.reflect.lessons.prompt import Cited, Proposal, Reply
from pps_sync.reflect.writers.backends.base import BadReply
from pps_sync.reflect.writers.replies import flat, json_object

_MOST_LESSONS, _MOST_CITED, _MOST_TRIGGERS = 20, 4, 6
_LONGEST_LESSON = 1_000  # characters
# A quote must have this many tokens to support a lesson, unless it is a whole message.
_SHORTEST_QUOTE = 3
_REMOTE_IMAGE = re.compile(r"!(?=\[.*//)|<(?=img\b.*//)", re.IGNORECASE)
_EVERYWHERE = re.compile(rf"{EVERYWHERE.pattern}|\b(?:everywhere|globally)\b", re.IGNORECASE)

log = logging.getLogger("pps_sync")


class Evidence(NamedTuple):
    # The turns that the lesson cites; the first turn contains the lesson's quote.
    records: list[Record]
    quote: str

    @property
    def ids(self) -> list[str]:
        return [record.id for record in self.records]

    @property
    def t(self) -> int:
        return max(record.t or 0 for record in self.records)

    @property
    def is_typed(self) -> bool:
        """Tell whether the quote that supports the lesson was typed by the user, not the agent."""
        return is_by_user(self.records[0])

    @property
    def says_everywhere(self) -> bool:
        """Tell whether the user typed, in the quoted turn, that the lesson is for all projects."""
        turn = self.records[0]
        return any(_EVERYWHERE.search(turn.text, *span) for span in typed_spans(turn))


class Draft(NamedTuple):
    """Holds a lesson that has been checked against the turns that it cites, ready to be saved."""

    text: str
    header: Header
    t: int
    is_everywhere: bool
    replaces: list[Lesson]  # existing lessons that the new one makes untrue
    absorbs: list[Lesson]  # existing lessons that are merged into the new one


class Learned(NamedTuple):
    title: str
    outcome: str
    state: str
    drafts: list[Draft]
    confirmed: list[tuple[Lesson, Evidence]]
    # Pairs of existing lessons that say the same thing. The second of each replaces the first.
    duplicates: list[tuple[Lesson, Lesson]]


class _Unfounded(Exception):
    """Signals that the conversation does not support an item of the reply, and says why."""


def read_reply(text: str, lines: Sequence[Line], standing: Sequence[Lesson]) -> Learned:
    """Parse and check the LLM's reply about a conversation.

    Raises BadReply if it is malformed, or if the conversation fails to support most of its lessons.
    """
    try:
        reply = msgspec.convert(_without_nulls(json_object(text)), Reply, strict=False)
    except msgspec.ValidationError as error:
        raise BadReply(f"the reply is not in the form asked for: {error}") from None
    drafts, confirmed, faults = [], [], []
    sources = Sources(lines)
    for proposal in reply.lessons[:_MOST_LESSONS]:
        try:
            drafts += _drafts(proposal, lines, standing, sources)
        except _Unfounded as fault:
            faults.append(str(fault))
    for confirmation in reply.confirms:
        for lesson in _numbered(confirmation.lesson, standing):
            try:
                confirmed.append((lesson, _evidence(confirmation, lines, lesson.kind)))
            except _Unfounded as fault:
                faults.append(str(fault))
    if 2 * len(faults) > len(reply.lessons) + len(reply.confirms):
        raise BadReply(faults[0])
    if faults:
        log.warning("left out %d of the writer's lessons: %s", len(faults), faults[0])
    pairs = (_numbered(pair, standing) for pair in reply.duplicates)
    duplicates = [_older_first(*pair) for pair in pairs if len(pair) == 2 and _may_merge(*pair)]
    title, outcome = cut_to_tokens(_clean(reply.title), 30), _clean(reply.outcome)
    return Learned(title, cut_to_tokens(outcome, 90), reply.state, drafts, confirmed, duplicates)


def _drafts(
    proposal: Proposal, lines: Sequence[Line], standing: Sequence[Lesson], sources: Sources
) -> list[Draft]:
    """Check a lesson that the LLM proposed against the turns that it cites, and return the lesson
    as a draft to save.

    Returns [] if the lesson would replace a lesson that is newer than the cited turns.
    """
    kind, text = proposal.kind.strip().lower(), _clean(proposal.text)
    if kind not in LESSON_KINDS or not 0 < len(text) <= _LONGEST_LESSON:
        raise _Unfounded("a lesson has an unknown kind, or its text is empty or too long")
    evidence = _evidence(proposal, lines, kind)
    is_everywhere = proposal.everywhere and evidence.says_everywhere
    error = _clean(proposal.error)
    if not any(error.casefold() in line.text.casefold() for line in lines):
        error = ""
    is_binding = kind == "rule" or is_everywhere
    # The user may adopt a quotation, as in 'make the motto "…"'. The typed words then name the
    # lesson's subject. Asking why something failed adopts nothing, so a cause is always checked.
    is_adopted = evidence.is_typed and not words_of(evidence.quote).isdisjoint(words_of(text))
    is_checked = is_binding or kind == "cause" or not is_adopted
    if is_checked and sources.are_repeated_in(text, "" if is_binding else error):
        raise _Unfounded("a lesson says what was pasted, not what the user typed")
    outdated = _numbered(proposal.replaces, standing)
    if any((old.t or 0) > evidence.t for old in outdated):
        return []

    def may_change(old: Lesson) -> bool:
        """Tell whether the new lesson may replace the existing lesson `old`, or be merged with it.

        A project's lesson cannot replace one that holds everywhere, and only the user's own words
        can replace a rule or a confirmed lesson.
        """
        is_users = old.kind == "rule" or old.is_confirmed
        return (is_everywhere or old.project is not None) and (evidence.is_typed or not is_users)

    replaces = list(filter(may_change, outdated))
    absorbs = [
        old
        for old in _numbered(proposal.absorbs, standing)
        if old.is_learned and old not in outdated and may_change(old)
        # Never merge a project's lesson into a global lesson.
        if (old.project is None) == is_everywhere
    ]
    when = proposal.when if isinstance(proposal.when, str) else "; ".join(proposal.when)
    header = Header(
        kind=kind,
        weight=min(max(proposal.weight, 1), 3),
        when=cut_to_tokens(_clean(when), 80),
        files=_triggers(proposal.files, *(old.files for old in absorbs)),
        commands=_triggers(proposal.commands, *(old.commands for old in absorbs)),
        error=error or next((o.error for o in absorbs if o.error), ""),
        quote=evidence.quote,
        evidence=evidence.ids,
    )
    t = max([evidence.t, *(old.t or 0 for old in absorbs)])
    return [Draft(text, header, t, is_everywhere, replaces, absorbs)]


def _evidence(item: Cited, lines: Sequence[Line], kind: str) -> Evidence:
    """Find the LLM's supporting quote in the messages that it cites for a lesson.

    Text that the user pasted is not searched, and a rule must quote the user. Raises _Unfounded if
    the quote is not found, or is too short to show anything.
    """
    cited = [line.record for line in _numbered(item.lines, lines) if line.record]
    words = item.quote.strip(" …").split()
    quote = re.compile(r"\s+".join(map(re.escape, words)))
    for record in sorted(cited, key=lambda record: not is_by_user(record)) if words else ():
        own = typed_spans(record) if is_by_user(record) else [(0, len(record.text))]
        found = next(filter(None, (quote.search(record.text, *span) for span in own)), None)
        if found and (is_by_user(record) or kind != "rule"):
            is_telling = (
                count_tokens(found[0]) >= _SHORTEST_QUOTE or found[0] == record.text.strip()
            )
            if is_telling:
                others = [other for other in cited if other is not record]
                return Evidence([record, *others][:_MOST_CITED], found[0])
    whose = "words that the user typed in" if kind == "rule" else "exact words of"
    raise _Unfounded(f'"{quotable(item.quote)[:80]}" is not {whose} a line that is cited')


def _numbered(numbers: list[int] | int, items: Sequence[Any]) -> list[Any]:
    given = [numbers] if isinstance(numbers, int) else dict.fromkeys(numbers)
    return [items[number - 1] for number in given if 1 <= number <= len(items)]


def _may_merge(one: Lesson, other: Lesson) -> bool:
    return one.is_learned and other.is_learned and one.project == other.project


def _older_first(one: Lesson, other: Lesson) -> tuple[Lesson, Lesson]:
    """Order two duplicate lessons by age, the same way on every device.

    The older one gets hidden. If two devices chose differently, both lessons would be hidden.
    """
    first, second = sorted((one, other), key=lambda lesson: (lesson.t or 0, lesson.id))
    return first, second


def _triggers(*lists: list[str]) -> list[str]:
    given = (_clean(trigger) for triggers in lists for trigger in triggers)
    return list(dict.fromkeys(one for one in given if 0 < len(one) <= 200))[:_MOST_TRIGGERS]


def _clean(text: str) -> str:
    """Make text from the LLM safe to store: put it on one line, mask credentials, and break links
    to remote images, which a Markdown viewer would fetch.
    """
    return _REMOTE_IMAGE.sub(r"\g<0> ", mask_credentials(flat(text)))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return [_without_nulls(part) for part in value] if isinstance(value, list) else value
