"""Works out which turns are summarised by each crystal (rolling summary) of the Pattern Persistence
System (PPS).

PPS keeps no list, so a crystal is taken to cover the turns between the previous crystal and itself.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pps_sync.folder.layout import MARKDOWN, entity_path
from pps_sync.formats.crystals import is_in_chain, number_in
from pps_sync.formats.times import MAX_TIME, MIN_TIME, stored_time
from pps_sync.store.coverage import Coverage
from pps_sync.store.store import Store
from pps_sync.transfer.importers.reading.files import head, modified, obstacle, walk

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CREATED = re.compile(r"^\**Created[*:]+ *(\d{4}-\d\d-\d\d(?: \d\d:\d\d)?)", re.MULTILINE)
_PHRASE = re.compile(
    rf"Crystallization[*:]+ *({'|'.join(_MONTHS)})\w* (\d\d?), (\d{{4}})", re.I | re.A
)
_SPAN_END = re.compile(r"^\**Timespan[*:].*(\d{4}-\d\d-\d\d)", re.MULTILINE)


class CrystalSpan(NamedTuple):
    crystal: str  # its path in the folder
    after: int
    until: int


def unlogged_spans(tops: Iterable[Path], ns: str, store: Store) -> Iterator[CrystalSpan]:
    """Yield the time span of the conversation turns that each imported crystal (numbered summary of
    conversations) is taken to summarise.

    A crystal is left out if an earlier import already logged its turns. Its span is not computed
    again, because that may rest on file modification times, which can differ in another copy of the
    source.
    """
    marks = Coverage(store, ns, "crystal").marks()
    logged = {str(mark.fields.get("output")).rpartition("/")[2]: mark.t for mark in marks}
    files = {
        path: file
        for top in tops
        for file in walk(top / "crystals")
        if is_in_chain(path := entity_path(ns, file.relative_to(top).as_posix()))
        and file.suffix.lower() in MARKDOWN
        and not obstacle(file)
    }
    chain = sorted(files, key=lambda path: (number_in(files[path].name) or 0, path))
    ends, latest = {}, MAX_TIME
    # Find when each crystal (conversation summary) was written. Work from the newest back, and
    # limit each time to that of the next crystal, since a file's modification time may be later
    # than its writing.
    for path in reversed(chain):
        ends[path] = latest = min(latest, _stated_time(files[path]) or modified(files[path]))
    after = MIN_TIME
    for path in chain:
        if (until := logged.get(files[path].name)) is None:
            yield CrystalSpan(path, after, until := ends[path])
        after = max(after, until)


def _stated_time(file: Path) -> int | None:
    """Return when a crystal (conversation summary) was written, according to a date in its text, or
    None if it has no date.

    A date with no time is read as the start of that day, so that turns from later that day are not
    wrongly marked as summarised.
    """
    text = head(file).decode(errors="replace")
    if found := _CREATED.search(text):
        return stored_time(found[1])
    if found := _PHRASE.search(text):
        return stored_time(f"{found[3]}-{_MONTHS.index(found[1].lower()) + 1:02}-{found[2]:0>2}")
    return stored_time(found[1]) if (found := _SPAN_END.search(text)) else None
