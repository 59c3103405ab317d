"""After a purge, looks for the text in the bytes of the files that held it or could hide it."""

import json
import mmap
import shlex
from collections.abc import Iterator
from contextlib import suppress

from pps_sync.errors import PpsError
from pps_sync.folder import moving
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.root import Folder
from pps_sync.formats.text import text_of
from pps_sync.store.store import Store
from pps_sync.upkeep.purge_plan import Leftover, Plan
from pps_sync.upkeep.purge_requests import by_path_cut, on_their_way, standing, targets_of
from pps_sync.upkeep.quotations import MARK, Traces, under_marks


def check(
    store: Store, plan: Plan, still_held: list[str], is_index_clean: bool
) -> Iterator[Leftover]:
    """What holds the text though the plan did not say so: a torn line, or a file out of reach."""
    forms = {form for n in plan.needles for form in (n, json.dumps(n, ensure_ascii=False)[1:-1])}
    needles = [form.encode(errors="replace") for form in forms]
    explained = {*still_held, *(leftover.path for leftover in plan.leftovers)}
    troubled = {problem.path for problem in store.files.problems()}
    touched = {record.path for record in plan.records} | {cut.path for _, cut in plan.cuts}
    unread = set(store.files.unread_texts() if needles else ())
    for path in sorted((touched | troubled | unread) - explained):
        with suppress(PpsError):  # no file: a problem of the whole folder, or waiting events
            if is_evicted(store.folder.locate(path)):
                remedy = "download it, then purge again"
                yield Leftover(path, None, "is only in the cloud, so was not checked", remedy)
            elif _holds(store.folder.read(path) or b"", needles):
                yield Leftover(path, None, "still holds some of it", "edit the file")
    names = {path.rpartition("/")[2] for path in explained}
    for copy in local_copies(store.folder):
        data = b"" if copy.name in names else copy.read_bytes()
        if any(needle in data for needle in needles):
            yield Leftover(str(copy), None, "this copy of a log holds some of it", "delete it")
    for former in moving.missing_folders(store.home, store.folder):
        if _is_in_the_home(former, needles):
            reason = f"was kept for {former.root}, and holds some of it"
            paths = shlex.join([str(store.folder.root), "--moved-from", str(former.root)])
            remedy = f"if that was this folder, run `pps init {paths}`, then purge again"
            yield Leftover(str(former.state.directory), None, reason, remedy)
    if not is_index_clean:
        reason = "has old files that another pps process holds open, so they may hold it"
        remedy = "close that process or its agent, then run `pps index`"
        yield Leftover(str(store.state.index), None, reason, remedy)
    for aside in sorted(store.state.history.parent.glob(f"{store.state.history.name}.damaged-*")):
        yield Leftover(str(aside), None, "is a damaged history, so was not checked", "delete it")


def _holds(data: bytes, needles: list[bytes]) -> bool:
    plain = data.replace(b"\0", b"")  # which shows the ASCII of UTF-16
    return any(needle in plain for needle in needles)


def _is_in_the_home(folder: Folder, needles: list[bytes]) -> bool:
    """In its copies of logs, its waiting events or its catalog."""
    for path in folder.state.directory.rglob("*") if needles else ():
        with (
            suppress(OSError, ValueError),  # a directory, or empty
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if any(data.find(needle) >= 0 for needle in needles):
                return True
    return False


def back_in_notes(store: Store) -> Iterator[tuple[str, int]]:
    """The path and line where a note has words again that a purge cut from it.

    An edit or a rename on a device that was apart brings them back, but so may a person.
    """
    traces = Traces(store.state.purge_traces)
    named = by_path_cut(store, [r for r in standing(store) if r.fields["target"] in traces.events])
    marked = {
        line: targets_of(naming)
        for path, naming in named.items()
        for version in store.files.history.of(path)
        for line in text_of(version.data).split("\n")
        if MARK in line
    }
    for file in store.documents.visible(None) if marked else ():
        naming = named.get(file.original, [])
        if file.kind != "note" or on_their_way(store, naming, "cut", file):
            continue
        for number, line in enumerate(file.text.split("\n"), 1):
            # In a header, or in a file with another name, only the very line that was cut counts.
            ids = {id for now, its in marked.items() if under_marks(line, now) for id in its}
            ids |= targets_of(naming) if number >= file.fields.get("body_line", 1) else set()
            if MARK not in line and traces.spans(line, ids):
                yield file.path, number
                break
