"""Which turns PPS's crystals cover. It keeps no list: a crystal follows all that came before it."""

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


class Stretch(NamedTuple):
    crystal: str  # its path in the folder
    after: int
    until: int


def stretches(tops: Iterable[Path], ns: str, store: Store) -> Iterator[Stretch]:
    """Those not logged yet. An earlier import's stand, as a later copy may have other mtimes."""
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
    for path in reversed(chain):  # none was made after the next
        ends[path] = latest = min(latest, _stated_time(files[path]) or modified(files[path]))
    after = MIN_TIME
    for path in chain:
        if (until := logged.get(files[path].name)) is None:
            yield Stretch(path, after, until := ends[path])
        after = max(after, until)


def _stated_time(file: Path) -> int | None:
    """A day counts from its start, so that no later turn is taken to be covered."""
    text = head(file).decode(errors="replace")
    if found := _CREATED.search(text):
        return stored_time(found[1])
    if found := _PHRASE.search(text):
        return stored_time(f"{found[3]}-{_MONTHS.index(found[1].lower()) + 1:02}-{found[2]:0>2}")
    return stored_time(found[1]) if (found := _SPAN_END.search(text)) else None
