"""Drops records by id from the bytes of a log, a transcript or a facts file. All else stays."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import PurePosixPath

from pps_sync.folder.layout import PathInfo
from pps_sync.formats.events import is_line_oriented, parse_log
from pps_sync.formats.facts import parse_facts
from pps_sync.formats.json_lines import object_at, wide_encoding
from pps_sync.formats.records import Parsed
from pps_sync.formats.sessions import parse_session
from pps_sync.upkeep.purge.redaction import MARK, Needles, find, redact_plain

Parser = Callable[[bytes], Parsed]

_OBJECT_START = re.compile(r'\{\s*"')
_OUR_OPENING = re.compile(rb'\{"t":\d{1,18},')
_TORN_ID = re.compile(r'","id":"(\w{6,})')
_SEPARATOR = re.compile(r"[ \t]*,?[ \t]*(?:\r?\n[ \t]*)?")


def file_without(data: bytes, place: PathInfo, ids: Collection[str]) -> bytes:
    """Drop these ids from a file that holds records: a log, a transcript, or else facts."""
    if place.reader == "log":
        return log_without(data, ids)
    if place.reader == "session":
        session = PurePosixPath(place.original).stem
        return _lines_without(data, lambda part: parse_session(part, path="", session=session), ids)
    ns = place.ns or ""
    return _objects_without(data, lambda part: parse_facts(b"[%b]" % part, path="", ns=ns), ids)


def log_without(data: bytes, ids: Collection[str]) -> bytes:
    return _lines_without(data, lambda part: parse_log(part, path=""), ids)


def torn_lines_without(log: bytes, needles: Needles, ids: Collection[str]) -> bytes:
    """Redact purged text from log lines that a crash cut short, which have no readable id."""
    whole = {record.line for record in parse_log(log, path="").records}
    lines = log.split(b"\n")
    for at, line in enumerate(lines):
        if at + 1 not in whole and (opening := _OUR_OPENING.match(line)):
            text = re.sub(r"\\[nrt]", " ", line.decode(errors="surrogateescape"))
            named = _TORN_ID.search(text)
            if named and any(id.startswith(named[1]) for id in ids):
                lines[at] = opening[0] + MARK.encode()
            elif (less := redact_plain(text, needles)) != text:
                # Also remove the partial word at which the line broke off.
                less = re.sub(rf"(?<={re.escape(MARK)}) ?\S+$", "", less)
                lines[at] = less.encode(errors="surrogateescape")
    return b"\n".join(lines)


def _lines_without(data: bytes, parse: Parser, ids: Collection[str]) -> bytes:
    numbers = {record.line for record in parse(data).records if record.id in ids}
    if numbers and not is_line_oriented(data):
        return _objects_without(data, parse, ids)
    lines = data.split(b"\n")
    for number in sorted(numbers, reverse=True):
        # Keep the rest of the line, which may hold part of an interrupted write.
        rest = _objects_without(lines[number - 1], parse, ids)
        is_last = number == len(lines)
        lines[number - 1 : number] = [rest] if rest.strip() else [b""] * is_last
    return b"\n".join(lines)


def _objects_without(data: bytes, parse: Parser, ids: Collection[str]) -> bytes:
    """Remove the JSON objects that have these ids from a file's bytes, even if an editor has spread
    an object over several lines.
    """
    if codec := wide_encoding(data):
        narrow = _objects_without(data.decode(codec, "replace").encode(), parse, ids)
        return narrow.decode().encode(codec)
    # Latin-1 gives one character for each byte, so text and byte offsets agree.
    text, kept = data.decode("latin-1"), []
    copied = position = 0
    while opening := _OBJECT_START.search(text, position):
        start = opening.start()
        try:
            found = object_at(text, start)
        except RecursionError:
            found = None
        position = found[1] if found else start + 1
        if found and any(record.id in ids for record in parse(data[start:position]).records):
            kept.append(data[copied:start])
            separator = _SEPARATOR.match(text, position)
            copied = position = separator.end() if separator else position
    rest = data[copied:]
    # The array's last item was removed, so drop the trailing comma.
    if kept and rest.lstrip().startswith(b"]"):
        return b"".join(kept).rstrip().removesuffix(b",") + b"\n" + rest
    return b"".join(kept) + rest


def told_without(data: bytes, needles: Needles, ids: Collection[str]) -> bytes:
    """Return the record of the memories that hooks gave to agents, with the text of purged items
    removed."""
    lines = []
    for line in data.split(b"\n"):
        # A line that cannot be parsed is dropped.
        with suppress(ValueError, LookupError, TypeError):
            telling = json.loads(line)
            for item in telling["parts"]:
                cited = [item["id"].partition("#")[0], *item.get("from", ())]
                if any(id in ids for id in cited) or any(find(item.get("text") or "", needles)):
                    item["text"] = None
            lines.append(
                b"\n" + json.dumps(telling, ensure_ascii=False, separators=(",", ":")).encode()
            )
    return b"".join(lines)
