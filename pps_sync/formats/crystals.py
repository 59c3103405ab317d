"""Renders crystals, sorts them into a chain, and finds crystals that are missing from it.

A crystal is a numbered, rolling summary of a persona's conversations, which builds on the crystal
before it. The chain is all the crystals of one namespace, oldest first.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.links import scalars
from pps_sync.formats.records import Problem, Record
from pps_sync.formats.times import iso, local_day, stored_time
from pps_sync.formats.tokens import count_tokens

_FOLDERS = ("current", "archived", "archive")
_NUMBERED = LazyPattern(r"crystal(?:[_ ]#?(-?\d{1,15})|-?(\d{1,15}))(?!\d|-\d\d-\d\d)", re.I)
_WITH_DEVICE = LazyPattern(r"crystal_-?\d+\.[a-z0-9_-]+\.md")
_REMEDY = "let the folder sync, or if it was deleted restore it with `pps history`"


class CrystalFile(NamedTuple):
    """Holds one file of a crystal (a numbered summary of an AI persona's recent conversations),
    with the path, time and header that are used to sort the crystals from oldest to newest.
    """

    record: Record
    path: str
    original: str  # the same as `path`, or for a conflict copy the path of the original
    t: int | None
    meta: dict[str, Any]

    @property
    def filename(self) -> str:
        return _name(self.path)

    @property
    def is_in_current(self) -> bool:
        return _folder(self.original) == "current"

    @property
    def number(self) -> int | None:
        stated = self.meta.get("number")
        known = number_in(self.filename), stated, number_in(self.record.title)
        return next((number for number in known if type(number) is int), None)

    @property
    def previous(self) -> list[str]:
        return list(scalars(self.meta.get("previous")))

    @property
    def first_name(self) -> str:
        """Return the file name that this crystal (a numbered summary of conversations) was created
        with, rebuilt from the number and device in its header. Without those, return the present
        name.

        Later crystals, and the events that list which conversation turns this crystal summarises,
        refer to it by that original name even after the file is renamed.
        """
        number, device = self.meta.get("number"), self.meta.get("device")
        return file_name(number, device) if type(number) is int and device else self.filename


Versions = list[CrystalFile]  # one crystal's file and its duplicates; the first is the one to use


def file_name(number: int, device: str) -> str:
    return f"crystal_{number}.{device}.md"


def time_reached(file: Record) -> int:
    """Return the latest time that a conversation summary's or crystal's file mentions: the file's
    date, or the `after` or `span_end` (the last turn summarised) of its header.

    This can be later than the file's own time, if the device that wrote it had a slow clock.
    """
    meta = file.fields.get("meta", {})
    return max(file.t or 0, *(stored_time(meta.get(key)) or 0 for key in ("after", "span_end")))


def number_in(name: str) -> int | None:
    found = _NUMBERED.match(name)
    return int(found[1] or found[2]) if found else None


def is_in_chain(path: str) -> bool:
    return _folder(path) in _FOLDERS


def build_chain(records: Iterable[Record]) -> list[Versions]:
    """Sort the files of crystals (numbered summaries of conversations) from oldest to newest.

    Each item of the result lists the files of one crystal: first the file to use, and then its
    duplicates, such as conflict copies or an archived copy.
    """
    files = [
        CrystalFile(r, r.path, r.original, r.t, r.fields["meta"])
        for r in records
        if is_in_chain(r.original)
    ]
    by_name: dict[str, Versions] = defaultdict(list)
    # Prefer files in current/. If one device edits a crystal (rolling summary) while another
    # archives it, the edited text stays in current/ and the archive gets the stale text.
    for file in sorted(files, key=lambda f: (not f.is_in_current, f.path != f.original, f.path)):
        # A name such as `crystal_5.laptop.md` is written by one device only, so a sync tool's
        # conflict copy of it is a version of the same crystal (conversation summary), and is
        # grouped with it. Any device may write `crystal_5.md`, so a conflict copy of that is a
        # separate crystal.
        is_tagged = _WITH_DEVICE.fullmatch(_name(file.original))
        by_name[_name(file.original) if is_tagged else file.filename].append(file)
    by_number: dict[int | None, list[Versions]] = defaultdict(list)
    for versions in by_name.values():
        by_number[versions[0].number].append(versions)
    unnumbered = _distinct(by_number.pop(None, []))
    numbers = sorted(number for number in by_number if number is not None)
    chain = [crystal for n in numbers for crystal in _distinct(by_number[n])]
    for crystal in unnumbered:
        chain.insert(_position(crystal[0], chain), crystal)
    return chain


def heads(chain: list[Versions]) -> list[str]:
    """Return the file names that the next crystal (numbered summary of conversations) must list as
    `previous` in its header.

    These are all crystals with the highest number, and any unnumbered ones after them. Several
    share a number when two devices each wrote one before syncing.
    """
    numbers = [versions[0].number for versions in chain]
    highest = max((number for number in numbers if number is not None), default=None)
    return [file.first_name for file, *_ in chain[numbers.index(highest) if chain else 0 :]]


def breaks(chain: list[Versions]) -> list[Problem]:
    """Return a warning (`Problem`) for each gap in a sequence of crystals (numbered rolling
    summaries).

    A gap is a skipped number, or a `previous` file that does not exist. Crystals older than the
    oldest one present are not reported as missing.
    """
    numbered = [(file.number, file) for file, *_ in chain if file.number is not None]
    numbers = {number for number, _ in numbered}
    names = {name for versions in chain for f in versions for name in (f.filename, f.first_name)}
    # A crystal (conversation summary) with no `device` in its header does not record its original
    # file name, and may have been renamed. So when a later crystal names a `previous` file with the
    # same number, that file is not reported as missing.
    renamable = {number for number, file in numbered if "device" not in file.meta}
    problems = []
    for (before, _), (number, file) in pairwise(numbered):
        missing = [
            name
            for name in file.previous
            if name not in names and number_in(name) in numbers - renamable - {numbered[0][0]}
        ]
        if number - before == 2:
            missing.append(f"crystal {before + 1}")
        elif number - before > 2:
            missing.append(f"crystals {before + 1} to {number - 1}")
        if missing:
            message = f"the chain is broken: it lacks {', '.join(missing)}; {_REMEDY}"
            problems.append(Problem(file.path, None, message))
    return problems


def _distinct(same_number: list[Versions]) -> list[Versions]:
    """Among crystals (rolling summaries) with the same number, group those with equal text as
    copies of one. Return the groups oldest first.
    """
    by_text: dict[str, Versions] = defaultdict(list)
    for versions in same_number:
        by_text[versions[0].record.text] += versions
    return sorted(by_text.values(), key=lambda found: (found[0].t or 0, found[0].filename))


def _position(file: CrystalFile, chain: list[Versions]) -> int:
    """Return the index at which to insert a crystal (rolling summary) that has no number into the
    ordered list `chain`.

    It goes before the first crystal that is newer or that names it as `previous`.

    If there is no such crystal, it goes last. The exception is an archived crystal when some dates
    are unknown, which goes before the first numbered or current crystal.
    """
    for at, (other, *_) in enumerate(chain):
        is_later = file.t is not None and other.t is not None and other.t > file.t
        if is_later or file.filename in other.previous:
            return at
    is_datable = file.t is not None and all(other.t is not None for other, *_ in chain)
    if file.is_in_current or is_datable:
        return len(chain)
    later = (at for at, (f, *_) in enumerate(chain) if f.number is not None or f.is_in_current)
    return next(later, len(chain))


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _folder(path: str) -> str:
    parts = path.lower().split("/")
    return parts[3] if len(parts) > 4 else ""


def render_crystal(
    sections: Mapping[str, str],
    *,
    number: int,
    previous: int | None,
    created: int,
    span: tuple[int, int],
    turns: int,
    raw_tokens: int,
    channels: Sequence[str],
    writer: str,
) -> str:
    body = "\n\n".join(f"## {title}\n\n{text.strip()}" for title, text in sections.items())
    fields = {
        "Created": f"{iso(created)[:16].replace('T', ' ')} UTC",
        "Timespan": f"{local_day(span[0])} to {local_day(span[1])}",
        "Token count": f"{count_tokens(body):,} (compressed from {raw_tokens:,} raw)",
        "Turns summarized": f"{turns}",
        "Channels": ", ".join(channels),
        "Written by": writer,
    }
    header = "\n".join(f"**{name}**: {value}" for name, value in fields.items())
    link = "" if previous is None else f"This builds on Crystal {previous}.\n\n"
    return f"# Crystal {number}\n\n{header}\n\n{link}{body}\n"
