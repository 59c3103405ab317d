"""Parses and checks an LLM's reply. The result is only ever stored as text, never acted on."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from pps_sync.formats.json_lines import scrubbed
from pps_sync.home.keys import quotable
from pps_sync.reflect.writers.backends.base import BadReply, TooLong
from pps_sync.reflect.writers.base import (
    CRYSTAL_SECTIONS,
    FACT_TYPES,
    Findings,
    FoundFact,
    FoundRelation,
)
from pps_sync.reflect.writers.grounding import Source
from pps_sync.reflect.writers.prompts import Line

_MOST_CHARACTERS = 200_000
_MOST_PROSE = 20_000  # the most characters in a summary, or in one section of a rolling summary
_WORD = re.compile(r"[^\W_]")
_FENCED = re.compile(r"^ *```\w*\s*(\{.*\})\s*```", re.DOTALL | re.MULTILINE)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff]")
_INDENT = re.compile(r"(?>(?:[\s>]|[-*+]\s|\d{1,9}[.)]\s)*)")
_RULE_OR_FENCE = re.compile(r"[-=+*_\s]+$|```[^`]*$|~~~")

_Name = Annotated[str, Meta(max_length=200, pattern=_WORD.pattern)]
_Sentence = Annotated[str, Meta(max_length=1_000, pattern=_WORD.pattern)]
_Kind = Annotated[str, Meta(max_length=60)]
_Items = Annotated[list[Any], Meta(max_length=200)]

Shape = TypeVar("Shape")

log = logging.getLogger("pps_sync")


class _Unsupported(BadReply):
    """Signals an LLM reply that is well formed, but states something that the input lines do not
    support."""


class _Fact(msgspec.Struct):
    type: str
    subject: _Name
    value: _Sentence
    lines: list[int] | int
    replaces: list[int] | int | None = None
    everywhere: bool | None = None


class _Relation(msgspec.Struct):
    subject: _Name
    predicate: Annotated[str, Meta(max_length=60, pattern=_WORD.pattern)]
    object: _Name
    lines: list[int] | int
    text: Annotated[str, Meta(max_length=1_000)] | None = None
    subject_type: _Kind | None = None
    object_type: _Kind | None = None
    replaces: list[int] | int | None = None
    everywhere: bool | None = None


class _Findings(msgspec.Struct):
    facts: _Items
    relations: _Items = []


def read_findings(reply: str, lines: Sequence[Line], earlier: Sequence[Line] = ()) -> Findings:
    """Parse the facts and relations in an LLM's reply, and check them against the input `lines`.

    Malformed or unsupported items are left out, so that one bad item cannot block a whole day's
    facts for ever. Raises BadReply if over a quarter are malformed, or over half are bad in either
    way.
    """
    given, source = _checked(json_object(reply), _Findings), Source(lines)
    faults: list[BadReply] = []

    def sound(
        items: list[Any], read: Callable[[Any, Sequence[Line], Source, Sequence[Line]], Shape]
    ) -> list[Shape]:
        kept = []
        for item in items:
            try:
                kept.append(read(item, lines, source, earlier))
            except BadReply as fault:
                faults.append(fault)
        return kept

    found = Findings(sound(given.facts, _fact), sound(given.relations, _relation))
    total = len(given.facts) + len(given.relations)
    malformed = sum(not isinstance(fault, _Unsupported) for fault in faults)
    if 4 * malformed > total or 2 * len(faults) > total:
        raise faults[0]
    if faults:
        log.warning("left out %d of the writer's %d findings: %s", len(faults), total, faults[0])
    return found


def read_summary(reply: str, lines: Sequence[Line], earlier: Sequence[Line] = ()) -> str:
    if summary := _prose(json_object(reply).get("summary")):
        return _grounded(summary, Source([*earlier, *lines]))
    raise BadReply('the reply has no "summary"')


def read_crystal(reply: str, lines: Sequence[Line], earlier: Sequence[Line] = ()) -> dict[str, str]:
    given = {key.replace("_", " ").title(): text for key, text in json_object(reply).items()}
    sections = {title: text for title in CRYSTAL_SECTIONS if (text := _prose(given.get(title)))}
    if not sections:
        raise BadReply("the reply has none of a crystal's sections")
    source = Source([*earlier, *lines])
    _grounded("\n".join(sections.values()), source)
    return {title: text for title, text in sections.items() if source.is_touched_on(text)}


def _grounded(prose: str, source: Source) -> str:
    if not source.supports_prose(prose):
        raise _Unsupported(f"the reply has little to do with the lines ({quotable(prose)[:80]})")
    return prose


def json_object(reply: str) -> dict[str, Any]:
    """Read the JSON object that a reply is, or that it has in a code fence."""
    if len(reply) > _MOST_CHARACTERS:
        raise BadReply("the reply is far longer than was asked for")
    text = reply.strip()
    if text.startswith("<think>"):  # local reasoning models put this before the answer
        text = text.partition("</think>")[2].strip()
    if not text:
        raise BadReply("the reply is empty")
    fenced = _FENCED.search(text)
    for candidate in (text, fenced[1]) if fenced else (text,):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(candidate, strict=False), dict):
                return dict(scrubbed(value))
    if re.match(r"(?:```\w*\s*)?\{", text) and text.count("{") > text.count("}"):
        # A command-line LLM has no other way to signal a truncated reply.
        raise TooLong("the reply was cut off")
    raise BadReply(f"the reply is not a JSON object ({quotable(text)[:80]})")


def _checked(value: object, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadReply(f"the reply is not in the form asked for: {error}") from None


def _fact(
    item: object, lines: Sequence[Line], source: Source, earlier: Sequence[Line]
) -> FoundFact:
    fact = _checked(item, _Fact)
    kind = fact.type.strip().lower()
    if kind not in FACT_TYPES:
        raise BadReply(f"a fact's type is not one of {', '.join(FACT_TYPES)}")
    subject, value, cited = flat(fact.subject), flat(fact.value), _cited(fact.lines, lines)
    old = _replaced(fact.replaces, earlier)
    # Let the new fact use words from the facts that it replaces, since a correction ("make that 8
    # minutes") seldom repeats its subject.
    if not source.supports_fact(subject, value, cited, [line.text for line in old]):
        raise _Unsupported(f"a fact is not in the lines that it cites ({quotable(value)[:80]})")
    return FoundFact(
        kind,
        subject,
        value,
        _events(cited, lines),
        tuple(line.event for line in old),
        bool(fact.everywhere),
    )


def _relation(
    item: object, lines: Sequence[Line], source: Source, earlier: Sequence[Line]
) -> FoundRelation:
    one = _checked(item, _Relation)
    subject, predicate, target = flat(one.subject), flat(one.predicate), flat(one.object)
    plain = f"{subject} {predicate.replace('_', ' ').lower()} {target}"
    text, cited = flat(one.text), _cited(one.lines, lines)
    if not source.supports_relation(subject, predicate, target, cited):
        raise _Unsupported(f"a relation is not in the lines that it cites ({quotable(plain)[:80]})")
    if not source.supports_fact(subject, text, cited):
        text = plain
    kinds = flat(one.subject_type).lower() or None, flat(one.object_type).lower() or None
    old = tuple(line.event for line in _replaced(one.replaces, earlier))
    events, is_everywhere = _events(cited, lines), bool(one.everywhere)
    return FoundRelation(subject, predicate, target, text, events, *kinds, old, is_everywhere)


def _replaced(numbers: list[int] | int | None, earlier: Sequence[Line]) -> list[Line]:
    given = [numbers] if isinstance(numbers, int) else numbers or []
    return [earlier[n - 1] for n in dict.fromkeys(given) if 1 <= n <= len(earlier)]


def _cited(numbers: list[int] | int, lines: Sequence[Line]) -> list[int]:
    given = [numbers] if isinstance(numbers, int) else numbers
    if positions := [n - 1 for n in given if 1 <= n <= len(lines)]:
        return positions
    raise BadReply("a finding cites no line that was given")


def _events(positions: list[int], lines: Sequence[Line]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lines[n].event for n in positions))


def flat(text: str | None) -> str:
    """Put a text on one line, without control characters."""
    return " ".join(_CONTROLS.sub(" ", text or "").split())


def _prose(value: object) -> str:
    """Sanitise an LLM's text for one section of a Markdown summary, so that it cannot start a new
    section or load an image. Returns "" if the text has no word.
    """
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(f"- {flat(item).removeprefix('- ')}" for item in value if item.strip())
    if value is None:
        return ""
    if not isinstance(value, str):
        raise BadReply("the reply has something else where text was asked for")
    if len(value) > _MOST_PROSE:
        raise BadReply("the reply is far longer than was asked for")
    text = "\n".join(_contained(_CONTROLS.sub("", line)) for line in value.splitlines())
    # A viewer would fetch an image from any address that the model wrote.
    text = re.sub(r"<(?=img\b)", "&lt;", text.replace("![", "!\\["), flags=re.IGNORECASE)
    return re.sub(r"\n{3,}", "\n\n", text).strip() if _WORD.search(text) else ""


def _contained(line: str) -> str:
    """Rewrite a line so that it cannot start a heading, front matter, a fence or HTML."""
    rest = _INDENT.sub("", line, count=1)
    indent = line[: len(line) - len(rest)]
    if not rest or _RULE_OR_FENCE.match(rest):
        return ""
    if heading := re.match(r"#+(?:\s+|$)", rest):
        title = rest[heading.end() :].strip("#* \t")
        return f"{indent}**{title}**" if title else ""
    return f"{indent}\\{rest}" if rest.startswith("<") else line.rstrip()
