"""Reads the objects of a JSON Lines file, and reports every line that is not a JSON object."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pps_sync.formats.json_lines import Problems, read_objects, wide_encoding
from pps_sync.formats.loose_json import objects
from pps_sync.home.compressed import lines_unpacked
from pps_sync.transfer.importers.reading.files import head

NOT_JSON = "not a complete JSON object"

_LARGEST_DOCUMENT = 128 << 20


class _BadLines(Problems):
    """Collects the numbers of all the lines that a parser complains about, without a limit."""

    def __init__(self) -> None:
        super().__init__("")
        self.lines: dict[int, None] = {}

    def add(self, line: int | None, message: str) -> None:
        self.lines[line or 1] = None


def lines_of(path: Path) -> Iterator[bytes]:
    """Yield a file's lines one at a time, decompressing `.zst` and converting UTF-16/32 to
    UTF-8.
    """
    if path.suffix == ".zst":
        yield from lines_unpacked(path)
        return
    with path.open("rb", buffering=1 << 20) as stream:
        if not (codec := wide_encoding(stream.read(64))):
            stream.seek(0)
            yield from stream
            return
    with path.open(encoding=codec, errors="replace", newline="\n") as text:
        yield from (line.encode() for line in text)


def first_object(path: Path) -> dict[str, Any]:
    """Return the first object of a JSON or JSON Lines file, or {} if the file does not begin with
    an object."""
    if path.suffix != ".zst" and not head(path).lstrip().startswith(b"{"):
        return {}
    if path.suffix != ".json":
        return next(objects(islice(lines_of(path), 3)), {})
    is_small = path.stat().st_size <= _LARGEST_DOCUMENT
    return next(objects([b"".join(lines_of(path))]), {}) if is_small else {}


def objects_in(path: Path) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Yield (line number, object) for each object, then (line number, None) for each bad line."""
    troubled, sound = _BadLines(), set()
    for line, value in read_objects(path.read_bytes(), troubled):
        sound.add(line)
        yield line, value
    yield from ((line, None) for line in troubled.lines if line not in sound)
