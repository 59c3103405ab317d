"""After a purge, looks for the text in the bytes of the files that held it or could hide it."""

import json
from collections.abc import Iterator
from contextlib import suppress

from pps_sync.errors import PpsError
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.store.store import Store
from pps_sync.upkeep.purge_plan import Leftover, Plan


def check(
    store: Store, plan: Plan, still_held: list[str], is_index_clean: bool
) -> Iterator[Leftover]:
    """What holds the text though the plan did not say so: a torn line, or a file out of reach."""
    forms = {form for n in plan.needles for form in (n, json.dumps(n, ensure_ascii=False)[1:-1])}
    needles = [form.encode(errors="replace") for form in forms]
    explained = {*still_held, *(leftover.path for leftover in plan.leftovers)}
    troubled = {problem.path for problem in store.files.problems()}
    touched = {record.path for record in plan.records} | {cut.path for _, cut in plan.cuts}
    set_aside = {file.path for file in store.files.unread() if file.is_set_aside and needles}
    for path in sorted((touched | troubled | set_aside) - explained):
        with suppress(PpsError):  # no file: a problem of the whole folder, or waiting events
            if is_evicted(store.folder.locate(path)):
                remedy = "download it, then purge again"
                yield Leftover(path, None, "is only in the cloud, so was not checked", remedy)
            elif (data := store.folder.read(path)) and any(n in data for n in needles):
                yield Leftover(path, None, "still holds some of it", "edit the file")
    names = {path.rpartition("/")[2] for path in explained}
    for copy in local_copies(store.folder):
        data = b"" if copy.name in names else copy.read_bytes()
        if any(needle in data for needle in needles):
            yield Leftover(str(copy), None, "this copy of a log holds some of it", "delete it")
    if not is_index_clean:
        reason = "has old files that another pps process holds open, so they may hold it"
        remedy = "close that process or its agent, then run `pps index`"
        yield Leftover(str(store.state.index), None, reason, remedy)
    for aside in sorted(store.state.history.parent.glob(f"{store.state.history.name}.damaged-*")):
        yield Leftover(str(aside), None, "is a damaged history, so was not checked", "delete it")
