"""Reads and writes lessons: a Markdown file for each, or the bullets of a `rules.md`.

Each lesson becomes one passage record that has the lesson's id. So it is searched like any
passage, and a `forget` event hides it like any event.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.header_edit import new_note
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.links import scalars, stated_project
from pps_sync.formats.passages import Block, Passage
from pps_sync.formats.privacy import without_private
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso

LESSON_KINDS = ("rule", "decision", "cause", "howto", "fact")
PERSON, AGENT = "person", "agent"  # the writers that are no LLM of the lessons job
ID_DIGITS = 10
RULES_FILE = "rules.md"

# After the device's tag, a sync tool's copy may have `-HOST`, ` 2` or ` (1)`.
_ID_IN_NAME = re.compile(rf".+\.([0-9a-f]{{{ID_DIGITS}}})\.[\w-]+(?: \d+| \(.+\))*")
BULLET = re.compile(r"(\s*)(?:[-*+]\s+|[-•–・]\s*(?=\w)|•\s+|\d{1,3}[.)]\s+)(?:\[.\]\s+)?")
_STRUCK = re.compile(r"~~.+?~~")
_QUALIFIES = re.compile(
    r"(?i)\b(?:never|not?|don['’]?ts?|avoid|forbidden|banned|prohibited|only|unless|when|if"
    r"|nie(?:mals)?|nicht|verboten|nunca|não|prohibido|jamais|interdit|нельзя|никогда|не)\b"
    r"|禁止|ない|ダメ|不要|避免|금지"
)
_WORD = re.compile(r"[^\W\d]{2,}")
_READ_WHOLE = 1_000  # characters; the model reads only the start of a longer lesson
_COMMENT = re.compile(r"(?P<code>`[^`\n]+`)|<!--.*?-->|%%.*?%%", re.DOTALL)


class Header(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a lesson's file says besides its statement. A person may leave out any of it."""

    kind: str = "rule"
    weight: int = 2  # from 1, which seldom matters, to 3
    when: str = ""  # the situations in which it matters
    files: list[str] = []  # an edit of such a path brings it up
    commands: list[str] = []  # so does a command with these words
    error: str = ""  # and a failure with these
    quote: str = ""  # exact words of the first turn in `evidence`
    evidence: list[str] = msgspec.field(default=[], name="from")
    times: int = 0  # how many conversations had shown it when it was written
    replaces: list[str] = []
    writer: str = PERSON
    client: str = ""  # the agent client of whose own memory this is a copy
    checksum: str = ""  # of the statement as it was written, to tell that a person has edited it


class Statement(NamedTuple):
    line: int  # in the body, from 0
    text: str
    heading: str = ""


def render_lesson(text: str, header: Header, *, created: int, ns: str) -> bytes:
    """Make the bytes of a new lesson's file."""
    fields = {"kind": header.kind, **msgspec.to_builtins(header), "writer": header.writer}
    return new_note(fields | {"created": iso(created), "ns": ns}, f"{text}\n")


def checksum_of(text: str) -> str:
    """Hash a statement. The hash is short so that it is no means to guess the statement."""
    return _digest(" ".join(text.split()))[:3]


def id_in_name(path: str) -> str | None:
    """Give the id in the name of a lesson's file. One that a person named has none."""
    named = _ID_IN_NAME.fullmatch(PurePosixPath(path).stem)
    return named[1] if named else None


def is_as_learned(record: Record) -> bool:
    """Whether an LLM wrote this lesson's statement, and nobody has edited it."""
    header = header_of(record)
    return header.writer not in (PERSON, AGENT) and header.checksum == checksum_of(record.text)


def is_rules_file(path: str) -> bool:
    """Tell a project's or the folder's `rules.md` from a file that is one lesson."""
    parts = path.lower().split("/")
    return parts[-1] == RULES_FILE and "lessons" not in parts[len(parts) - 2 :]


def namespace_in(meta: dict[str, Any]) -> str | None:
    """Read the namespace from a lesson's header. Without one, it holds in all of them."""
    return _words(meta.get("ns")).lower() or None


def lesson_records(document: Record, original: str, body: str, blocks: list[Block]) -> list[Record]:
    """Make a record of each lesson in a file. `original` is the path that gives it its identity."""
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


def remainder(passages: list[Passage], lessons: list[Record]) -> list[Passage]:
    """Keep those of a file's passages that its lessons leave out, so that search finds them too."""
    stated = set(_WORD.findall(" ".join(f"{r.text} {r.fields['keywords']}" for r in lessons)))
    is_long = any(len(record.text) > _READ_WHOLE for record in lessons)
    return [p for p in passages if is_long or not stated.issuperset(_WORD.findall(p.text))]


def fault_in(path: str, records: list[Record]) -> str | None:
    """Say why a `rules.md` that has text gives no rule. `records` begins with its document."""
    if is_rules_file(path) and records[1:] and all(r.kind != LESSON for r in records[1:]):
        return 'has no list, so agents are told none of it; start each rule with "- "'
    return None


def header_of(record: Record) -> Header:
    """Give the header that `lesson_records` stored in a record."""
    return msgspec.convert(record.fields, Header)


def bullets(body: str, blocks: list[Block]) -> Iterator[Statement]:
    """Find the list items of a note, with the heading above each.

    An item that ends in a colon introduces those indented below it, so it is put before each.
    So is a heading such as "Never", without which an item would say the opposite.
    """
    items: list[tuple[int, Statement]] = []  # each after its indentation
    heading, body = "", _without_comments(body)
    for block in blocks:
        if block.level:  # the first level is the file's title, unless it qualifies the list
            heading = block.heading if block.level > 1 or _QUALIFIES.search(block.heading) else ""
        lines = body[block.start : block.end].splitlines() if block.kind != "heading" else []
        is_inside = bool(items and lines and lines[0][:1].isspace())
        for number, line in enumerate(lines, block.line):
            if block.kind == "prose" and (marker := BULLET.match(line)):
                item = Statement(number, line[marker.end() :].strip(), heading)
                items.append((len(marker[1].expandtabs(4)), item))
                is_inside = True
            elif is_inside and not line.lstrip().startswith(("```", "~~~")):
                depth, item = items[-1]
                items[-1] = depth, item._replace(text=f"{item.text} {line.strip()}".strip())
            elif block.kind == "prose" and line.rstrip("*_ ").endswith((":", "：")):
                heading = line.strip("*_:： ")
    above: list[tuple[int, str]] = []
    for at, (depth, item) in enumerate(items):
        above = [(its, text) for its, text in above if its < depth]
        has_children = at + 1 < len(items) and items[at + 1][0] > depth
        if has_children and item.text.rstrip("*_").endswith((":", "：")):
            above.append((depth, item.text))
        elif text := without_private(_STRUCK.sub("", item.text)).strip():
            lead = [f"{item.heading.rstrip(':：')}:"] if _QUALIFIES.search(item.heading) else []
            yield item._replace(text=" ".join([*lead, *(its for _, its in above), text]))


def _whole(body: str, blocks: list[Block], header: Header) -> Iterator[Statement]:
    """Take a file's body as one statement. A title above it says when it matters.

    A body that pps wrote and nobody has edited is plain text, whatever marks it has.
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


def _without_comments(body: str) -> str:
    """Blank out comments, leaving every other character in its place."""
    return _COMMENT.sub(lambda found: found["code"] or re.sub(r"[^\n]", " ", found[0]), body)


def _read_header(meta: dict[str, Any]) -> Header:
    """Read a header as people type it: one value for a list, a number in quotes, any case."""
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
