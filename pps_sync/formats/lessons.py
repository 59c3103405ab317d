"""Reads and writes lessons: short statements, such as rules and decisions, that agents are told in
later sessions. A lesson is a Markdown file, or one bullet of a `rules.md`.

Each lesson becomes one passage record that has the lesson's id. So it is searched like any
passage, and a `forget` event hides it like any event.
"""

import re
from collections.abc import Collection, Iterator
from hashlib import sha256
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.header_edit import new_note
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.links import scalars, stated_project
from pps_sync.formats.passages import Block, Passage
from pps_sync.formats.privacy import without_private
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso

LESSON_KINDS = ("rule", "decision", "cause", "howto", "fact")
# Values of a lesson's `writer` field when a person or an agent stated the lesson directly, as
# opposed to an LLM extracting it from a conversation.
PERSON, AGENT = "person", "agent"
ID_DIGITS = 10
RULES_FILE = "rules.md"

# Matches `<name>.<id>.<device tag>`. A sync tool's conflict copy may add `-HOST`, ` 2` or ` (1)`.
_ID_IN_NAME = LazyPattern(rf".+\.([0-9a-f]{{{ID_DIGITS}}})\.[\w-]+(?: \d+| \(.+\))*")
BULLET = LazyPattern(r"(\s*)(?:[-*+]\s+|[-•–・]\s*(?=\w)|•\s+|\d{1,3}[.)]\s+)(?:\[.\]\s+)?")
_STRUCK = LazyPattern(r"~~.+?~~")
_QUALIFIES = LazyPattern(
    r"(?i)\b(?:never|not?|don['’]?ts?|avoid|forbidden|banned|prohibited|only|unless|when|if"
    r"|nie(?:mals)?|nicht|verboten|nunca|não|prohibido|jamais|interdit|нельзя|никогда|не)\b"
    r"|禁止|ない|ダメ|不要|避免|금지"
)
_WORD = LazyPattern(r"[^\W\d]{2,}")
# The embedding model reads only the start of a lesson longer than this many characters, so the file
# of such a lesson is also indexed as ordinary passages.
_READ_WHOLE = 1_000
_COMMENT = LazyPattern(
    r"(?P<code>`[^`\n]+`)|<!--.*?-->|%%.*?%%|<private>.*?</private>", re.DOTALL | re.IGNORECASE
)
# A private span that is never closed ends with its line.
_PRIVATE = LazyPattern(r"(?is)(?P<code>`[^`\n]+`)|<private>(?:.*?</private>|[^\n]*)")


class Header(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Holds the header fields of a lesson's file. Every field is optional."""

    kind: str = "rule"
    weight: int = 2  # importance, from 1 (seldom matters) to 3
    when: str = ""  # the situations in which the lesson applies
    files: list[str] = []  # editing a matching path triggers the lesson
    commands: list[str] = []  # running a command with these words triggers the lesson
    error: str = ""  # a failure with these words triggers the lesson
    quote: str = ""  # exact words from the first conversation turn listed in `evidence`
    evidence: list[str] = msgspec.field(default=[], name="from")
    times: int = 0  # how many conversations supported the lesson when it was written
    replaces: list[str] = []
    writer: str = PERSON
    client: str = ""  # set if the lesson was copied from this agent client's own memory
    # a hash of the lesson's text as first written; a mismatch shows that a person edited the text
    checksum: str = ""


class Statement(NamedTuple):
    line: int  # the line of the note's body on which it starts, counted from 0
    text: str
    heading: str = ""


def render_lesson(text: str, header: Header, *, created: int, ns: str) -> bytes:
    """Make the bytes of a new lesson's file."""
    fields = {"kind": header.kind, **msgspec.to_builtins(header), "writer": header.writer}
    return new_note(fields | {"created": iso(created), "ns": ns}, f"{text}\n")


def checksum_of(text: str) -> str:
    """Hash a lesson's text, so that a later edit by a person can be detected. The hash has only
    three digits, so that it cannot be used to recover the text.
    """
    return _digest(" ".join(text.split()))[:3]


def id_in_name(path: str) -> str | None:
    """Return the lesson id in a file's name, or None, as for a file that a person named."""
    named = _ID_IN_NAME.fullmatch(PurePosixPath(path).stem)
    return named[1] if named else None


def is_as_learned(record: Record) -> bool:
    """Return whether an LLM wrote this lesson's statement and nobody has edited it."""
    header = header_of(record)
    return header.writer not in (PERSON, AGENT) and header.checksum == checksum_of(record.text)


def is_rules_file(path: str) -> bool:
    """Return whether a path is a `rules.md` list, as opposed to a file that holds one lesson."""
    parts = path.lower().split("/")
    return parts[-1] == RULES_FILE and "lessons" not in parts[len(parts) - 2 :]


def namespace_in(meta: dict[str, Any]) -> str | None:
    """Return the namespace in a lesson's header, or None if it applies to all namespaces."""
    return _words(meta.get("ns")).lower() or None


def lesson_records(document: Record, original: str, body: str, blocks: list[Block]) -> list[Record]:
    """Make a record for each lesson in a file.

    Ids derive from `original`: the file's path or, for a conflict copy, the original's path.
    """
    meta = {key.lower(): value for key, value in document.fields["meta"].items()}
    header, is_list = _read_header(meta), is_rules_file(original)
    records = {}
    for line, text, heading in bullets(body, blocks) if is_list else _whole(body, blocks, header):
        id = id_in_name(original) or _digest(original.lower(), text)[:ID_DIGITS]
        own = msgspec.structs.replace(header, when=header.when or heading)
        fields = msgspec.to_builtins(own) | {
            "trail": [own.when] if own.when else [],
            "keywords": " ".join([own.when, own.error, *own.files, *own.commands]),
        }
        if project := stated_project(meta):
            fields["project"] = project
        at = document.fields["body_line"] + line
        records[id] = Record(id, "passage", LESSON, document.ns, document.t, "", text, fields, at)
    return list(records.values())


def other_text(original: str, body: str, blocks: list[Block]) -> str:
    """Return the text of a lesson's file from which to cut ordinary passages, line for line.

    Private spans are left out. So are the items of a `rules.md`, since a passage would go on
    showing an item after it was forgotten or replaced.
    """
    listed = _list_items(body, blocks)[1] if is_rules_file(original) else set()
    # An item's line may open or close a private span, so remove the spans first.
    lines = enumerate(without_private_spans(body).split("\n"))
    return "\n".join("" if number in listed else line for number, line in lines)


def without_items(text: str, starts: Collection[int]) -> str:
    """Blank the list items that start on these lines, counted from 1, and keep all other lines."""
    kept, is_inside = [], False
    for number, line in enumerate(text.split("\n"), 1):
        continues = bool(line.strip()) and not BULLET.match(line) and not line.startswith("#")
        is_inside = number in starts or (is_inside and continues)
        kept.append("" if is_inside else line)
    return "\n".join(kept)


def without_private_spans(text: str) -> str:
    """Remove the `<private>` spans from a lesson's file, leaving the other text on its lines."""
    return _PRIVATE.sub(lambda found: found["code"] or "\n" * found[0].count("\n"), text)


def remainder(passages: list[Passage], lessons: list[Record]) -> list[Passage]:
    """Return the passages of a lesson file that have words outside its lessons, so that this other
    text can be searched too."""
    stated = set(_WORD.findall(" ".join(f"{r.text} {r.fields['keywords']}" for r in lessons)))
    is_long = any(len(record.text) > _READ_WHOLE for record in lessons)
    return [p for p in passages if is_long or not stated.issuperset(_WORD.findall(p.text))]


def rules_warning(path: str, records: list[Record]) -> str | None:
    """Return a warning if a `rules.md` has text but no bullets, and so yields no rules. `records`
    are the records parsed from the file, of which the first is the whole document.
    """
    if is_rules_file(path) and records[1:] and all(r.kind != LESSON for r in records[1:]):
        return 'has no list, so agents are told none of it; start each rule with "- "'
    return None


def header_of(record: Record) -> Header:
    """Return a lesson's header fields, which `lesson_records` stored in the lesson's record."""
    return msgspec.convert(record.fields, Header)


def bullets(body: str, blocks: list[Block]) -> Iterator[Statement]:
    """Yield the list items of a note, each with the heading above it.

    An item that ends in a colon is prefixed to each item indented below it. A heading such as
    "Never" is prefixed too, since without it the item would say the opposite.
    """
    items, _ = _list_items(body, blocks)
    above: list[tuple[int, str]] = []
    for at, (depth, item) in enumerate(items):
        above = [(its, text) for its, text in above if its < depth]
        has_children = at + 1 < len(items) and items[at + 1][0] > depth
        if has_children and item.text.rstrip("*_").endswith((":", "：")):
            above.append((depth, item.text))
        elif text := without_private(_STRUCK.sub("", item.text)).strip():
            lead = [f"{item.heading.rstrip(':：')}:"] if _QUALIFIES.search(item.heading) else []
            yield item._replace(text=" ".join([*lead, *(its for _, its in above), text]))


def _list_items(body: str, blocks: list[Block]) -> tuple[list[tuple[int, Statement]], set[int]]:
    """Return each list item with its indentation, and the numbers of the lines that they fill."""
    items: list[tuple[int, Statement]] = []
    taken: set[int] = set()
    heading, body = "", _without_comments(body)
    for block in blocks:
        # a level-1 heading is only the file's title, unless it is a word such as "Never"
        if block.level:
            heading = block.heading if block.level > 1 or _QUALIFIES.search(block.heading) else ""
        text = body[block.start : block.end] if block.kind != "heading" else ""
        lines = text.splitlines()
        # `splitlines` also breaks at form feeds and the like, which start no new line of the file.
        breaks = (line.count("\n") for line in text.splitlines(keepends=True))
        numbers = accumulate(breaks, initial=block.line)
        is_inside = bool(items and lines and lines[0][:1].isspace())
        for number, line in zip(numbers, lines, strict=False):
            if block.kind == "prose" and (marker := BULLET.match(line)):
                item = Statement(number, line[marker.end() :].strip(), heading)
                items.append((len(marker[1].expandtabs(4)), item))
                is_inside = True
            elif is_inside and not line.lstrip().startswith(("```", "~~~")):
                depth, item = items[-1]
                items[-1] = depth, item._replace(text=f"{item.text} {line.strip()}".strip())
            elif block.kind == "prose" and line.rstrip("*_ ").endswith((":", "：")):
                heading = line.strip("*_:： ")
            if is_inside:
                taken.add(number)
    return items, taken


def _whole(body: str, blocks: list[Block], header: Header) -> Iterator[Statement]:
    """Yield a file's whole body as one statement, with any title as its heading.

    If the checksum shows that pps wrote the body and nobody edited it, it is taken literally and
    not parsed as Markdown.
    """
    if body.strip() and header.checksum == checksum_of(body):
        yield Statement(0, body.strip())
        return
    has_title = len(blocks) > 1 and blocks[0].level == 1 and not body[: blocks[0].start].strip()
    first = blocks[has_title] if blocks else Block("prose", 0, 0, 0)
    text = _without_comments(body)[first.start if has_title else 0 :].strip()
    if len(blocks) == 1 and first.heading:
        text = first.heading
    if text:
        yield Statement(first.line, text, blocks[0].heading if has_title else "")


def comments_in(text: str) -> list[str]:
    """List a text's HTML and Obsidian comments and private spans, which no lesson includes."""
    return [found[0] for found in _COMMENT.finditer(text) if not found["code"]]


def _without_comments(body: str) -> str:
    """Blank out comments and private spans, leaving every other character in its place."""
    return _COMMENT.sub(lambda found: found["code"] or re.sub(r"[^\n]", " ", found[0]), body)


def _read_header(meta: dict[str, Any]) -> Header:
    """Parse a lesson's header leniently, accepting a single value for a list or a quoted number."""
    kind, weight, times = (_words(meta.get(key)).lower() for key in ("kind", "weight", "times"))
    lists = {key: _listed(meta.get(key)) for key in ("files", "commands", "from", "replaces")}
    texts = {key: _words(meta.get(key)) for key in ("when", "error", "quote", "client", "checksum")}
    numbers = {
        "weight": int(weight) if weight in ("1", "2", "3") else 2,
        "times": int(times) if re.fullmatch(r"[0-9]{1,6}", times) else 0,
    }
    named = {
        "kind": kind if kind in LESSON_KINDS else "fact" if kind else "rule",
        "writer": _words(meta.get("writer")) or PERSON,
    }
    return msgspec.convert(lists | texts | numbers | named, Header)


def _words(value: Any) -> str:
    return " ".join(scalars(value)).strip()


def _listed(value: Any) -> list[str]:
    parts = value.split(",") if isinstance(value, str) else scalars(value)
    return [part.strip() for part in parts if part.strip()]


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()
