"""Parses a Markdown or text file into one document record and its passage records."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from pps_sync.errors import InvalidInput
from pps_sync.formats import lessons, logseq
from pps_sync.formats.embedded_data import without_embedded_data
from pps_sync.formats.front_matter import FrontMatter, split_front_matter
from pps_sync.formats.git_markers import blanked, first_marker
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.links import (
    Marks,
    find_marks,
    header_links,
    plain_text,
    scalars,
    stated_project,
)
from pps_sync.formats.machine_text import searchable_header, searchable_name
from pps_sync.formats.passages import (
    MAX_HEADING_CHARS,
    Block,
    Passage,
    cut_passages,
    markdown_blocks,
    plain_blocks,
)
from pps_sync.formats.placeholders import has_placeholder
from pps_sync.formats.records import ZONELESS, Parsed, Problem, Record
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text, scrub
from pps_sync.formats.times import DAY_MS, iso
from pps_sync.formats.typed_dates import TypedDate, day_named, read_date, read_name

_HAS_MARKERS = "git left conflict markers here; keep the text you want and delete the markers"

_DATE_LINE = re.compile(r"^[-*_> ]{0,6}date[*_]{0,2}:[*_ \t]*(.+)", re.IGNORECASE | re.MULTILINE)
_DATE_LINES = 12
_HOUR = re.compile(r"\d\d?(?::\d\d| ?[ap]\.?m\b)", re.IGNORECASE)
_PLUGINS_KEYS = ("date created", "date_created", "created_at", "created-at", "creation date")


def parse_note(
    data: bytes,
    *,
    path: str,
    original: str,
    kind: str,
    ns: str | None,
    fits: Callable[[str], bool] | None = None,
) -> Parsed:
    """Parse a note into records. Bad content is returned as error reports (`Problem`), never
    raised.

    `path` names the file in those reports. `original` gives the note its identity, and differs from
    `path` only for a conflict copy. A passage for which `fits` returns False is cut smaller.
    """
    if len(data) > MAX_NOTE_BYTES:
        message = f"is over {MAX_NOTE_BYTES >> 20} MiB; split it or list it in .ppsignore"
        return Parsed([], [Problem(path, None, message)])
    try:
        decoded = decode_text(data)
    except InvalidInput as error:
        return Parsed([], [Problem(path, None, str(error))])
    identity = unicodedata.normalize("NFC", scrub(original))
    stem = PurePosixPath(identity).stem
    text = decoded.text
    is_plain = identity.lower().endswith(".txt")
    if is_plain:
        front, blocks, marks = FrontMatter({}, text), plain_blocks(text), Marks([], [], {})
    else:
        front = split_front_matter(text)
        blocks = markdown_blocks(front.body)
        marks = find_marks(front.body, blocks, front.body_line)
    meta = {key.lower(): value for key, value in front.meta.items()}
    if kind == LESSON:
        ns = lessons.namespace_in(meta)
    fields = _document_fields(text, front, meta, blocks, marks)
    if markers := first_marker(text):
        fields["conflict_markers"] = markers
    if not is_plain:
        fields |= _with_properties(fields, front, blocks)
        meta = {key.lower(): value for key, value in fields["meta"].items()}
    given_title = _title(meta, front.body, blocks)
    if not given_title or (has_placeholder(given_title) and kind == "note"):
        given_title = logseq.page_name(identity) or ""
    dated, date_fault = _date_of(meta, front.body, stem)
    t, on_the_clock = dated and dated.t, {ZONELESS: True} if dated and dated.is_zoneless else {}
    fields |= on_the_clock
    document = Record(document_id(path), "document", kind, ns, t, given_title or stem, text, fields)
    records = [document]

    name = searchable_name(stem, kind)
    feature = " ".join(scalars(meta.get("feature"))) if kind == "work" else ""
    title = given_title or name or feature[:MAX_HEADING_CHARS]
    if t is not None and t % DAY_MS and (day := day_named(stem)) is not None:
        # a daily note is dated by its day, whatever the hour at which it was created
        t, on_the_clock = day, {}

    body = blanked(front.body) if markers else front.body
    body = without_embedded_data(body, is_drawing="excalidraw-plugin" in meta)
    if body != front.body:
        blocks = (plain_blocks if is_plain else markdown_blocks)(body)
    if kind == LESSON:
        records += lessons.lesson_records(document, identity, body, blocks)
        if (other := lessons.other_text(identity, body, blocks)) != body:
            body, blocks = other, markdown_blocks(other)
    passages = list(cut_passages(body, blocks, fits))
    if kind == LESSON:
        passages, kind = lessons.remainder(passages, records[1:]), "note"
    elif not passages and front.meta:
        passages = _header_passage(text, front, fits)
    occurrences: Counter[tuple[str, ...]] = Counter()
    for passage in passages:
        key = (*passage.trail, passage.text)
        occurrences[key] += 1
        passage_id = "p" + _digest(identity, *key, str(occurrences[key]))
        heading = " > ".join(_distinct([title, *map(_readable, passage.trail)]))
        own: dict[str, Any] = {"trail": list(passage.trail), **on_the_clock}
        if passage is passages[0]:
            own["keywords"] = _keywords(name, title, searchable_header(meta, kind), fields["tags"])
        if project := stated_project(meta):
            own["project"] = project
        line = front.body_line + passage.line
        records.append(Record(passage_id, "passage", kind, ns, t, heading, passage.text, own, line))
    warnings = [
        (None, decoded.warning),
        (1, front.warning),
        (None, date_fault),
        (None, lessons.rules_warning(identity, records) if document.kind == LESSON else None),
        (markers, _HAS_MARKERS if markers else None),
    ]
    return Parsed(records, [Problem(path, at, warning) for at, warning in warnings if warning])


def with_text(file: Record, text: str) -> Record:
    """Return a note's document record as it would be if the file held `text`."""
    parsed = parse_note(
        text.encode(), path=file.path, original=file.original, kind=file.kind, ns=file.ns
    )
    read = parsed.records[0] if parsed.records else file
    return replace(file, t=read.t, title=read.title, text=text, fields=file.fields | read.fields)


def document_id(path: str) -> str:
    return "d" + _digest(unicodedata.normalize("NFC", scrub(path)))


def _document_fields(
    text: str, front: FrontMatter, meta: dict[str, Any], blocks: list[Block], marks: Marks
) -> dict[str, Any]:
    header = text[: len(text) - len(front.body)]
    tags = [
        tag.lstrip("#")
        for value in scalars([meta.get("tags"), meta.get("tag")])
        for tag in re.split(r"[,\s]+", value)
    ]
    aliases = meta.get("aliases") or meta.get("alias")
    if isinstance(aliases, str):
        aliases = aliases.split(",")
    return {
        "meta": front.meta,
        "body_line": front.body_line,
        "aliases": _distinct(alias.strip() for alias in scalars(aliases)),
        "tags": _distinct([*tags, *marks.tags]),
        "headings": [[front.body_line + b.line, b.heading] for b in blocks if b.heading],
        "blocks": list(marks.blocks),
        "block_lines": list(marks.blocks.values()),
        "links": header_links(front.meta, header) + marks.links,
    }


def _with_properties(
    fields: dict[str, Any], front: FrontMatter, blocks: list[Block]
) -> dict[str, Any]:
    """Return the header, aliases and tags, with Logseq's `key:: value` properties added.

    Aliases and tags that contain a template placeholder are dropped.
    """
    stated = {key.lower() for key in front.meta}
    properties = logseq.page_properties(front.body)
    aliases = [*fields["aliases"], *properties.get("alias", ()), *properties.get("aliases", ())]
    tags = [*fields["tags"], *logseq.tags_in(front.body, blocks)]
    return {
        "meta": front.meta | {k: value for k, value in properties.items() if k not in stated},
        "aliases": _distinct(alias for alias in aliases if not has_placeholder(alias)),
        "tags": _distinct(tag for tag in tags if not has_placeholder(tag)),
    }


def _header_passage(
    text: str, front: FrontMatter, fits: Callable[[str], bool] | None
) -> list[Passage]:
    """Make one passage of a note's header, so that a note with no body can be found.

    What does not fit in the passage is still searchable by keyword.
    """
    header = text[: len(text) - len(front.body)]
    inside = header.strip().partition("\n")[2].rpartition("\n")[0]
    first = next(cut_passages(without_embedded_data(inside), [], fits), Passage(0, "", ()))
    opening_line = header.count("\n", 0, header.index("---")) + 1
    return [first._replace(line=opening_line + 1 + first.line - front.body_line)]


def _title(meta: dict[str, Any], body: str, blocks: list[Block]) -> str:
    if given := " ".join(" ".join(scalars(meta.get("title"))).split()):
        return given[:MAX_HEADING_CHARS]
    if blocks and blocks[0].level == 1 and not body[: blocks[0].start].strip():
        return _readable(blocks[0].heading)
    return ""


def _readable(heading: str) -> str:
    return (plain_text(heading) or heading) if re.search(r"[\[*`~]", heading) else heading


def _keywords(stem: str, title: str, meta: dict[str, Any], tags: list[str]) -> str:
    name = "" if stem.casefold() in title.casefold() else stem
    others = [value for key, value in meta.items() if key not in ("title", "tags", "tag")]
    return without_embedded_data(" ".join(_distinct([name, *tags, *scalars(others)])))


def _distinct(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in filter(None, names):
        first.setdefault(name.casefold(), name)
    return list(first.values())


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _date_of(meta: dict[str, Any], body: str, stem: str) -> tuple[TypedDate | None, str | None]:
    """Find a note's date in its header, its first lines or its file name.

    Return (date, None) for the first readable one, or else (None, the first error if any).
    """
    faults = []
    hour = next(filter(_HOUR.match, scalars(meta.get("time"))), None)
    readings = [(read_date, text) for text in _stated(meta, body)] + [(read_name, stem)]
    readings += [(read_date, text) for text in scalars([meta.get(key) for key in _PLUGINS_KEYS])]
    for read, text in readings:
        try:
            if not has_placeholder(text) and (typed := read(text)):
                lacks_hour = hour and read is read_date and typed.t % DAY_MS == 0
                return (lacks_hour and read_date(f"{iso(typed.t)[:10]} {hour}")) or typed, None
        except InvalidInput as error:
            faults.append(f"{error}, or the note has no date")
    return None, next(iter(faults), None)


def _stated(meta: dict[str, Any], body: str) -> list[str]:
    top = "\n".join(body[:2000].split("\n")[:_DATE_LINES])
    return [*scalars([meta.get("created"), meta.get("date")]), *_DATE_LINE.findall(top)]
