"""Reads one file into an update for the catalog. Of a log that has grown, it reads only the end."""

from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import BinaryIO

from msgspec.structs import replace
from xxhash import xxh3_128, xxh3_128_hexdigest

from pps_sync.engine.copies import original_of
from pps_sync.engine.scan import Observation, Present, Unreadable, locate, unreadable
from pps_sync.folder.layout import PathInfo, classify
from pps_sync.folder.root import Folder
from pps_sync.formats.events import is_line_oriented, parse_log
from pps_sync.formats.facts import parse_facts
from pps_sync.formats.records import Parsed, Problem
from pps_sync.formats.sessions import parse_session
from pps_sync.formats.text import MAX_NOTE_BYTES
from pps_sync.index.catalog.updates import FileState, Update

LOG_CHUNK = 8 << 20  # bytes of a log read in one step; a log itself has no size limit
# The most bytes read of one line; just over the parser's limit, so it reports the line.
_LONG_LINE = 17 << 20
_MAX_WHOLE_BYTES = 256 << 20  # the limit for a file that is read whole and is not a note

Fits = Callable[[str], bool]


class Mentions:
    """Searches files that are not indexed yet for byte strings.

    It remembers what each version of a file lacks, since every hook asks about every such file
    several times while a large folder is first indexed.
    """

    def __init__(self) -> None:
        self._lacking: dict[tuple[str, str], set[bytes]] = {}

    def in_file(self, file: str, seen: Observation, mentions: Collection[bytes]) -> bool:
        """Tell whether a file contains any of `mentions`."""
        lacking: set[bytes] = set()
        if isinstance(seen, Present) and seen.signature:
            lacking = self._lacking.setdefault((file, seen.signature), lacking)
        if untried := set(mentions) - lacking:
            with open(file, "rb") as stream:
                data = stream.read().replace(b"\0", b"")  # so that UTF-16 matches too
            if any(mention in data for mention in untried):
                return True
            lacking |= untried
        return False

    def clear(self) -> None:
        self._lacking.clear()


def read_update(folder: Folder, state: FileState, seen: Observation, fits: Fits | None) -> Update:
    """Read a file, and return the update that brings the catalog from `state` to its content."""
    place = classify(state.path)
    if isinstance(seen, Present) and place is not None:
        try:
            with open(locate(folder, state.path), "rb") as stream:
                fresh = state._replace(signature=seen.signature, trouble=None)
                if place.is_copy:
                    fresh = fresh._replace(original=place.original)
                if place.reader == "log" and is_line_oriented(stream.peek(4096)[:4096]):
                    return _read_log(stream, fresh)
                return _read_whole(folder, stream, fresh, place, seen.size, fits)
        # Deleted since the scan; the next scan decides whether to drop it.
        except FileNotFoundError:
            return Update(state._replace(signature=None))
        except OSError as error:
            seen = unreadable(error)
    assert isinstance(seen, Unreadable)
    if seen.is_skipped:
        return Update(FileState(state.path, trouble=seen.reason), Parsed())
    return Update(state._replace(signature=None, trouble=seen.reason))


def read_to_end(folder: Folder, state: FileState, seen: Observation, fits: Fits | None) -> Update:
    """Read a file as `read_update` does, but put all the chunks of a long log in one update."""
    whole = read_update(folder, state, seen, fits)
    while whole.unfinished and whole.parsed is not None:
        more = read_update(folder, whole.state, seen, fits)
        # The log was deleted or rewritten while we read it.
        if more.parsed is None or more.from_line == 1:
            break
        whole.parsed.records.extend(more.parsed.records)
        whole.parsed.problems.extend(more.parsed.problems)
        whole = whole._replace(state=more.state, unfinished=more.unfinished)
    return whole


def _read_whole(
    folder: Folder,
    stream: BinaryIO,
    state: FileState,
    place: PathInfo,
    size: int,
    fits: Fits | None,
) -> Update:
    limit = MAX_NOTE_BYTES if place.reader == "note" else _MAX_WHOLE_BYTES
    if size > limit:
        problem = Problem(state.path, None, f"is over {limit >> 20} MiB, so not read; split it")
        return Update(state._replace(digest="", offset=0, lines=0), Parsed([], [problem]))
    data = stream.read()
    digest = xxh3_128_hexdigest(data)
    read = state._replace(digest=digest, offset=len(data), lines=0)
    if (
        place.reader == "note"
        and (original := original_of(folder, state, place, data)) != place.original
    ):
        place = place._replace(original=original, is_copy=True)
    read = read._replace(original=place.original if place.is_copy else None)
    if read == state:
        return Update(state)
    content = data if place.reader == "note" else None
    return Update(read, _parse(data, state.path, place, fits), content=content)


def _parse(data: bytes, path: str, place: PathInfo, fits: Fits | None) -> Parsed:
    if place.reader == "log":
        return parse_log(data, path=path)
    if place.reader == "facts":
        return parse_facts(data, path=path, ns=place.ns or "personal")
    if place.reader == "session":
        return parse_session(data, path=path, session=PurePosixPath(place.original).stem)
    if place.reader == "snapshot":
        from pps_sync.formats.projects.encoding import parse_snapshot

        return parse_snapshot(data, path=path, original=place.original)
    if place.reader == "pdf":
        from pps_sync.formats.pdf import parse_pdf

        return parse_pdf(data, path=path, original=place.original, ns=place.ns)
    from pps_sync.formats.machine_text import without_machine_text
    from pps_sync.formats.notes import parse_note

    parsed = parse_note(
        data, path=path, original=place.original, kind=place.kind, ns=place.ns, fits=fits
    )
    parsed.records[1:] = without_machine_text(parsed.records[1:])
    if place.kind in ("blueprint", "insight"):
        from pps_sync.formats.projects.searchable import trimmed

        return trimmed(parsed)
    return parsed


def _parse_lines(data: bytes, path: str, first_line: int) -> Parsed:
    """Parse part of a log.

    Every parse error (problem) gets a line number, so that the error is cleared when that part is
    read again.
    """
    parsed = parse_log(data, path=path, first_line=first_line)
    problems = [Problem(path, p.line or first_line, p.message) for p in parsed.problems]
    return Parsed(parsed.records, problems)


def _read_log(stream: BinaryIO, state: FileState) -> Update:
    """Read the next chunk of a log, resuming at the saved offset if that is still valid."""
    # Sync tools rewrite append-only files, so the saved offset counts only if its bytes match.
    digest, offset, lines = xxh3_128(), state.offset, state.lines
    left = offset
    while left and (block := stream.read(min(left, 1 << 20))):
        digest.update(block)
        left -= len(block)
    if digest.hexdigest() != state.digest:
        digest, offset, lines = xxh3_128(), 0, 0
        stream.seek(0)

    data = stream.read(LOG_CHUNK)
    if len(data) == LOG_CHUNK:
        data += stream.readline(_LONG_LINE)

    # An unfinished last line is parsed now, and again next time.
    complete = data.rfind(b"\n") + 1
    parsed = _parse_lines(data[:complete], state.path, lines + 1)
    digest.update(data[:complete])
    done = state._replace(
        digest=digest.hexdigest(), offset=offset + complete, lines=lines + data.count(b"\n")
    )
    if complete < len(data):
        last = _parse_lines(data[complete:], state.path, done.lines + 1)
        parsed = Parsed(parsed.records + last.records, parsed.problems + last.problems)
    if len(data) - complete >= _LONG_LINE:
        digest.update(data[complete:])
        while rest := stream.readline(1 << 20):
            digest.update(rest)
            if rest.endswith(b"\n"):
                done = done._replace(
                    digest=digest.hexdigest(), offset=stream.tell(), lines=done.lines + 1
                )
                break
    if len(data) >= LOG_CHUNK and done.offset == stream.tell() and stream.read(1):
        return Update(done._replace(signature=None), parsed, lines + 1, unfinished=True)
    return Update(done, parsed, lines + 1)


def without_purged(update: Update, purged: Collection[str]) -> Update:
    """Return the update with the text and fields of its purged records erased.

    The empty records stay, so that the catalog knows which files still have to be purged.
    """
    if not purged or update.parsed is None:
        return update
    records = [
        replace(r, title="", text="", fields={}, anonymous=False) if r.id in purged else r
        for r in update.parsed.records
    ]
    return update._replace(parsed=Parsed(records, update.parsed.problems))
