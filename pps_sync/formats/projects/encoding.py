"""Encodes and decodes the files of code snapshots (the stored results of `pps learn`), and turns a
snapshot into records to index.
"""

import re
from collections.abc import Iterator
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from pps_sync.errors import InvalidInput
from pps_sync.formats.kinds import SNAPSHOT, SYMBOL
from pps_sync.formats.projects.snapshot import Concept, Snapshot
from pps_sync.formats.records import Parsed, Problem, Record
from pps_sync.formats.times import stored_time

FORMAT = 1

_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_LARGEST_COUNT = 2**53


class NewerSnapshot(InvalidInput):
    """Raised for a code snapshot in a newer file format, which this version must neither read nor
    replace.
    """


class _Version(msgspec.Struct):
    format: float = FORMAT


def words_of(identifier: str) -> list[str]:
    """Split an identifier into words: `parseHTTPHeader` and `parse_http_header` give three."""
    return [word for word in _WORD_BREAK.split(identifier) if word]


def encode_snapshot(snapshot: Snapshot) -> bytes:
    """Encode a code snapshot as JSON with one symbol on each line, so that a small change is a
    small diff in git.
    """
    rest = msgspec.to_builtins(replace(snapshot, concepts=[]))
    del rest["concepts"]
    concepts = b",\n".join(map(msgspec.json.encode, snapshot.concepts))
    return msgspec.json.encode(rest)[:-1] + b',"concepts":[\n' + concepts + b"\n]}\n"


def decode_snapshot(data: bytes) -> Snapshot:
    """Decode the JSON file in which `pps learn` stored its analysis of a project's code.

    Raise InvalidInput if the file is damaged or in a newer format. The message has no subject ("is
    not a valid snapshot"), because the caller puts the file's path in front of it.
    """
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        version = msgspec.json.decode(data, type=_Version).format
        if version <= FORMAT:
            return _checked(msgspec.json.decode(data, type=Snapshot))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InvalidInput(
            f"is not a valid snapshot ({error}), so it is skipped; "
            "run `pps learn` on the device that wrote it, or delete it"
        ) from None
    raise NewerSnapshot(
        f"has format {version:g}, and this version reads {FORMAT}; upgrade pps-sync"
    )


def _checked(snapshot: Snapshot) -> Snapshot:
    if stored_time(snapshot.learned) is None:
        raise ValueError("`learned` is not a time")
    counts = [pattern.frequency for pattern in snapshot.patterns]
    counts += [directory.file_count for directory in snapshot.blueprint.key_directories]
    if not all(0 <= count < _LARGEST_COUNT for count in counts):
        raise ValueError("a count is out of range")
    for pattern in snapshot.patterns:
        pattern.content["description"] = str(pattern.content.get("description") or pattern.id)
    return snapshot


def parse_snapshot(data: bytes, *, path: str, original: str) -> Parsed:
    """Parse a code snapshot's file into records to index. The first record summarises the snapshot
    and has no text. Then comes a record for each symbol, feature or other part."""
    try:
        snapshot = decode_snapshot(data)
    except InvalidInput as error:
        return Parsed([], [Problem(path, None, str(error))])
    _, project, _, name = original.split("/")
    summary = replace(
        snapshot, project=project, device=name.rpartition(".")[0], concepts=[], removed=[]
    )
    fields = msgspec.to_builtins(summary)
    records = [
        Record(record_id(path), "passage", SNAPSHOT, None, snapshot.learned, project, "", fields)
    ]
    is_one_a_line = data.count(b"\n") == len(snapshot.concepts) + 2
    for line, concept in enumerate(snapshot.concepts, 2):
        records.append(_symbol(concept, project, path, line if is_one_a_line else 1))
    for type, name, about in dict.fromkeys(_parts(snapshot)):
        text, id = f"{type} in {project}: {about}", record_id(path, type, name, about)
        own = {"project": project, "type": type, "keywords": " ".join(words_of(name))}
        records.append(Record(id, "passage", SYMBOL, None, snapshot.learned, name, text, own))
    return Parsed(records)


def _parts(snapshot: Snapshot) -> Iterator[tuple[str, str, str]]:
    """Yield (type, name, description) for each feature, entry point, directory and pattern."""
    plan = snapshot.blueprint
    yield from (("feature", f.name, ", ".join(f.primary_files)) for f in plan.features)
    yield from (("entry point", e.file, f"{e.type} {e.description}") for e in plan.entry_points)
    yield from (("directory", d.path, d.type) for d in plan.key_directories)
    yield from (("pattern", p.content["description"], p.type) for p in snapshot.patterns)


def _symbol(c: Concept, project: str, path: str, line: int) -> Record:
    place = f"{c.type} in {project}: {c.file}:{c.start}"
    text = "\n".join(filter(None, (c.signature, c.summary, place)))
    fields = {
        "project": project,
        "concept": c.id,
        "type": c.type,
        "file": c.file,
        "start": c.start,
        "end": c.end,
        "keywords": " ".join(words_of(c.qualified_name)),
    }
    t = stored_time(c.history[-1].t) if c.history else None
    return Record(
        record_id(path, c.id), "passage", SYMBOL, None, t, c.qualified_name, text, fields, line
    )


def record_id(*parts: str) -> str:
    return "y" + sha256("\0".join(parts).encode()).hexdigest()[:16]
