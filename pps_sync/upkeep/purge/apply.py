"""Runs the plan of a purge, and applies here the purge requests that any device has logged."""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from pps_sync.errors import FileChanged, FolderUnavailable
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import LOG_DIR, WAITING, classify, device_of
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.log.seals import note_as_ours, seals_in
from pps_sync.formats.events import parse_log
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_line_for_line
from pps_sync.home.files import read_names, write_atomically, write_names
from pps_sync.home.triggers import TRIGGERS
from pps_sync.store.files import Checkpoint
from pps_sync.store.store import Store
from pps_sync.upkeep import recovery
from pps_sync.upkeep.purge.check import (
    Leftover,
    deleted_lessons_from,
    is_machine_written,
    lesson_at,
    may_clean,
    still_held,
    unchecked_versions,
)
from pps_sync.upkeep.purge.dropping import (
    file_without,
    log_without,
    told_without,
    torn_lines_without,
)
from pps_sync.upkeep.purge.plan import (
    CUT_UNASKED,
    STATEMENTS,
    Plan,
    Planner,
    naming_any,
    plan_following,
)
from pps_sync.upkeep.purge.requests import Requests, listed
from pps_sync.upkeep.purge.traces import Traces

# A marker for the file `purges_cleaned`. It says that the pending purges were applied to the synced
# folder too, and not only to this device's history and indices.
_FOLDER_TOO = "folder"
# The line of that file which says how far the catalog had got by then.
_CHECKPOINT = "checkpoint {} {} {}"


def apply(store: Store, plan: Plan) -> list[Leftover]:
    """Run a purge plan that the user has approved, and list what could not be removed.

    The hashes of the purged words and the purge requests are saved first, so that upkeep can finish
    the purge after a crash.
    """
    store.folder.check_writable()
    with store.folder.reporting_home(), store.state.lock("upkeep"):
        # After another device has purged a note, the user cleans this device's history of it by
        # naming the note in a purge here. Record which purge requests are finished that way.
        checked = set(plan.notes) - {cut.path for cut in plan.cuts() if cut.lines}
        done = {f"{one.id} {note}" for note in checked for one in Requests(store).naming[note]}
        # If a sync tool has reverted one of our logs, restore the lost events now. Once the purge
        # has rewritten that log, the loss could no longer be detected.
        recovery.recover(store, only_accidents=True)
        # This purge also drops records that earlier purge requests name. Save hashes of their words
        # while they can still be read, so that quotations of them can be found later.
        sources = Planner(store, {}).unhashed_sources()
        sources += plan.sources if plan.records or plan.redactions else []
        Traces.load(store.state).update(sources, store.clock()).save(store.state)
        _change_folder(store, plan)
        _delete_lessons(store)
        _drop_records(store, also_shared=True)
        is_clean = _change_home(store, plan, is_new=True)
        write_names(store.state.purges_finished, done | read_names(store.state.purges_finished))
    remedy = "close the other pps process or its agent, then run `pps index`"
    return [] if is_clean else [Leftover(str(store.state.index), None, "is in use", remedy)]


def follow(store: Store, *, in_folder: bool = True) -> int:
    """Apply every device's purge requests to this device's files, and count the changed files.

    The caller holds the upkeep lock. Without `in_folder`, only local files such as the history and
    the indices are changed, and not the synced folder.
    """
    if not (requests := Requests(store)).all:
        return 0
    with store.folder.reporting_home():
        if in_folder:
            recovery.recover(store, only_accidents=True)
        # Planning a purge is slow, so repeat it only if a purge request, or a record that could
        # quote purged text, was added or removed.
        files = store.files.version_of({*CUT_UNASKED, *STATEMENTS, "covered"}, requests.naming)
        ids, done = {one.id for one in requests.all}, read_names(store.state.purges_cleaned)
        reached, to_clean = store.files.checkpoint(), {*ids, *still_held(store)}
        situation, changed = {*to_clean, files, store.files.history.deletions()}, 0
        # If a purged lesson's file outlasted the last cleaning, its text was still indexed then.
        # Once another device has deleted the file, the indices' free space must be scrubbed again.
        has_left = any(lesson_at(name) in requests.targets for name in done - situation)
        if has_left or not situation <= done or (in_folder and _FOLDER_TOO not in done):
            hashes = Traces.version(store.state)
            was_clean = not has_left and done >= {*to_clean, hashes, _FOLDER_TOO}
            plan = plan_following(store, _checkpoint_in(done) if was_clean else None)
            Traces.load(store.state).update(plan.sources, store.clock()).save(store.state)
            changed = _change_folder(store, plan) if in_folder else 0
            is_left = plan.is_waiting or changed < sum(r.past is None for r in plan.redactions)
            changed += _delete_lessons(store) if in_folder else 0
            situation |= {_FOLDER_TOO} if in_folder and not is_left else set()
            is_new = bool(ids - done or changed or plan.requests or has_left)
            if _change_home(store, plan, is_new=is_new):
                situation |= {_CHECKPOINT.format(*reached), Traces.version(store.state)}
                write_names(store.state.purges_cleaned, situation)
        return changed + (_drop_records(store, also_shared=False) if in_folder else 0)


def _checkpoint_in(lines: Collection[str]) -> Checkpoint | None:
    pattern = _CHECKPOINT.format(r"(\S+)", r"(\d+)", r"(\d+)")
    found = next(filter(None, (re.fullmatch(pattern, line) for line in lines)), None)
    return found and Checkpoint(found[1], int(found[2]), int(found[3]))


def _change_folder(store: Store, plan: Plan) -> int:
    """Log the plan's purge requests and redact its files, skipping any changed since planning."""
    store.events.append([*plan.requests, *_due_again(store, plan.records)])
    changed = 0
    for file, text, past in plan.redactions:
        if past is None:
            with suppress(FileChanged, FolderUnavailable):
                before = store.documents.bytes_of(file)
                store.files.write(file.path, after := _encoded(text, before), expected=before)
                store.files.history.rewrite({(file.path, before): after})
                changed += 1
    return changed


def _encoded(text: str, like: bytes) -> bytes:
    return encode_line_for_line(text, decode_text(like))


def _due_again(store: Store, dropped: list[Record]) -> Iterator[dict[str, object]]:
    """Yield events that mark the remaining sources of purged facts as unprocessed.

    A purged fact may also have been stated in events that are not purged. Reflection then extracts
    facts from those events again.
    """
    sources = {id for record in dropped for id in listed(record.fields.get("events"))}
    sources -= {record.id for record in dropped} | store.events.removed(sources)
    for mark in store.events.covering(sorted(sources)) if sources else ():
        if mark.fields.get("job") == "distil":
            rest = [id for id in listed(mark.fields.get("ids")) if id not in sources]
            yield mark.fields | {"kind": "covered", "ns": mark.ns, "ids": rest}
            yield {"kind": "forget", "ns": mark.ns, "target": mark.id}


def _change_home(store: Store, plan: Plan, *, is_new: bool) -> bool:
    """Remove purged text from this device's local log copies, history and indices.

    Returns False if some may remain, so that it must be tried again.
    """
    state, history, requests = store.state, store.files.history, Requests(store)
    # Delete the file that lists the finished purges first, so that the cleaning is redone after a
    # crash.
    state.purges_cleaned.unlink(missing_ok=True)
    if is_new:
        write_names(state.purged, requests.targets.keys() | store.events.purged_ids())
        with state.lock("log"):
            for copy in local_copies(store.folder):
                data = copy.read_bytes()
                held = {record.id for record in parse_log(data, path="").records}
                if gone := held & requests.targets.keys():
                    # The log in the synced folder keeps these lines until it is rewritten. Record
                    # that we wrote them, or recovery would think that a clone of this device had.
                    note_as_ours(state, copy.name, gone | seals_in(data))
                    _drop_in_home(copy, gone)
    history.rewrite({(f.path, old): _encoded(text, old) for f, text, old in plan.redactions if old})
    unchecked = [old for old, _ in unchecked_versions(store, requests) if is_machine_written(old)]
    unchecked += deleted_lessons_from(store, requests.targets.keys())
    named = naming_any(history.paths(), requests.targets)
    dropped = (path for path in named if lesson_at(path) in requests.targets)
    history.discard(unchecked := unchecked + [old for path in dropped for old in history.of(path)])
    if is_new or plan.redactions:
        _clean_told(store, requests.targets.keys())
    is_due = is_new or unchecked or any(one.past for one in plan.redactions)
    if is_due and not store.files.scrub_indices(requests.targets.keys()):
        return False
    lessons = [path for path in still_held(store) if lesson_at(path)]
    write_names(state.purges_cleaned, [*(one.id for one in requests.all), *lessons])
    return True


def _drop_records(store: Store, *, also_shared: bool) -> int:
    """Drop every purged record from the files that this device may write, and count those files."""
    ids, changed = set(Requests(store).targets), 0
    torn = {p.path for p in store.files.problems() if p.line and p.path.startswith(LOG_DIR)}
    for path in sorted(torn.union(still_held(store))):
        if (place := classify(path)) and place.kind == LESSON:
            continue  # a purged lesson's file is deleted whole, by `_delete_lessons`
        if may_clean(store, path) or (also_shared and device_of(path) is None):
            # The file changed just now; the next upkeep run tries again.
            with suppress(FileChanged):
                changed += _drop_from(store, path, ids, is_torn=path in torn)
    return changed


def _delete_lessons(store: Store) -> int:
    """Delete and count purged lessons' files. Any device may, as deletions do not conflict."""
    ids, deleted = Requests(store).targets, 0
    for path in still_held(store):
        if lesson_at(path) in ids and not is_evicted(store.folder.locate(path)):
            with suppress(FileChanged):
                if (data := store.folder.read(path)) is not None:
                    # Mark the purges as unfinished before deleting the file, so that the lesson's
                    # past versions are still removed from history after a crash.
                    store.state.purges_cleaned.unlink(missing_ok=True)
                    store.folder.remove(path, expected=data)
                    deleted += 1
            store.files.reconcile([path])
    return deleted


def _clean_told(store: Store, ids: Collection[str]) -> None:
    """Remove the purged text from this device's record of what hooks gave to agents."""
    needles = Traces.load(store.state).needles(ids)
    for file in store.state.told.glob("*.jsonl"):
        if (after := told_without(before := file.read_bytes(), needles, ids)) != before:
            write_atomically(file, after)
    shutil.rmtree(store.home.path / TRIGGERS, ignore_errors=True)


def _drop_from(store: Store, path: str, ids: set[str], *, is_torn: bool) -> bool:
    folder, place = store.folder, classify(path)
    with store.state.lock("facts" if place and place.reader == "facts" else "log"):
        if path.startswith(WAITING):
            store.files.touch([path])
            return _drop_in_home(store.state.waiting / path.partition("/")[2], ids)
        before = None if is_evicted(folder.locate(path)) else folder.read(path)
        if before is None or place is None:
            return False
        after = file_without(before, place, ids)
        if is_torn:
            after = torn_lines_without(after, Traces.load(store.state).needles(ids), ids)
        if after != before:
            if place.reader == "log" and not place.is_copy and device_of(path) == folder.device:
                after = recovery.resealed(store, path, before, after, ids)
            store.files.write(path, after, expected=before)
    return after != before


def _drop_in_home(log: Path, ids: Collection[str]) -> bool:
    """Drop these ids from a log in this device's local directory, and tell whether it changed.

    The file keeps its modification time, since recovery compares that with the synced log's.
    """
    before, info = log.read_bytes(), log.stat()
    if (after := log_without(before, ids)) != before:
        write_atomically(log, after)
        os.utime(log, ns=(info.st_atime_ns, info.st_mtime_ns))
    return after != before
