"""Cuts purged text from the versions in history: by its traces, or by what a mark replaced."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pps_sync.folder.layout import classify
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_line_for_line, text_of
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.index.catalog.rows import key_of
from pps_sync.upkeep.provenance import (
    OFFLINE_QUOTE,
    OTHER_DOCUMENTS,
    WRITTEN_FROM_TURNS,
    Name,
    Provenance,
    is_offline,
    name_of,
)
from pps_sync.upkeep.purge_marks import Version, cut_lines, like_any_version, like_the_next_version
from pps_sync.upkeep.purge_requests import by_path_cut, listed, pieces_of, standing, targets_of
from pps_sync.upkeep.quotations import MARK, Traces, cut, replaced_by_marks

if TYPE_CHECKING:
    from pps_sync.store.store import Store

CUT_UNASKED = (*WRITTEN_FROM_TURNS, *OTHER_DOCUMENTS)

_LEAST_LEARNED = 4  # characters, of words that are cut wherever they stand
_DELIVERY_MS = 86_400_000  # a version from before a purge may arrive this long after it


def clean_history(
    store: "Store", requests: list[Record], provenance: Provenance, traces: Traces, exact: str
) -> bool:
    """Cut each version as its file was cut, or would be. True if any changed."""
    named = by_path_cut(store, requests)
    remade = {path for request in requests for path in listed(request, "notes")}
    cut_before = read_names(store.state.history_cut)
    texts: list[tuple[Version, str, list[Record]]] = []
    learned: dict[str, set[str]] = defaultdict(set)  # by request
    for group in _documents(store, set(named), has_traces=bool(traces.events)):
        paths = {path for _, file in group for path in (file.path, file.original)}
        naming = [request for path in paths for request in named.get(path, ())]
        kind, asked = group[0].file.kind, targets_of(naming)
        if naming or kind in WRITTEN_FROM_TURNS:
            after = [provenance.text_without(file, asked=asked, exact=exact) for _, file in group]
        else:
            after = [provenance.until_purged(f).text_without(f, exact=exact) for _, f in group]
        is_own = asked <= traces.events.keys() and all(store.files.is_ours(r.path) for r in naming)
        if kind in WRITTEN_FROM_TURNS:
            after = like_any_version(store, group, after, None)
        elif naming and kind == "anchor":
            after = like_any_version(store, group, after, pieces_of(naming).lengths)
        elif not is_own:  # the device that asked knew the text, and need not guess
            due = _unfollowed(store, naming, cut_before, group[0].file.original)
            known = after
            after = like_the_next_version(group, known, cut_before, pieces_of(due or naming))
            for request in due or naming:
                learned[request.id] |= _words_cut(known, after, request)
        if any(file.original in remade and is_offline(file) for _, file in group):
            after = [
                _without_carried(text, present) if (present := provenance.present(file)) else text
                for (_, file), text in zip(group, after, strict=True)
            ]
        texts += [(version, text, naming) for version, text in zip(group, after, strict=True)]
    # A file that was deleted before its cut arrived shows no mark, but others may show its line.
    lines = dict(pair for version, text, _ in texts for pair in cut_lines(version.file.text, text))
    changes: dict[tuple[str, bytes], bytes] = {}
    for version, text, naming in texts:
        stored, file = version
        if file.original in remade and MARK not in text and not is_offline(file):
            text = "\n".join(lines.get(line, line) for line in text.split("\n"))
        words = {w for request in naming for w in learned[request.id] if len(w) >= _LEAST_LEARNED}
        text = cut(text, [at.span() for w in words for at in re.finditer(re.escape(w), text)])
        if text != file.text:
            changes[file.path, stored.data] = encode_line_for_line(text, decode_text(stored.data))
            followed = [request for request in naming if _words_cut([file.text], [text], request)]
            cut_before |= {version.key, *(_followed_key(r, file.original) for r in followed)}
    if changes:
        write_names(store.state.history_cut, cut_before)
    store.files.history.rewrite(changes)
    return bool(changes)


def in_doubt(store: "Store") -> Iterator[str]:
    """The files whose history here may hold words that another device cut from them."""
    cut_before = read_names(store.state.history_cut)
    for path, naming in sorted(by_path_cut(store, standing(store)).items()):
        purged_here = max((r.t or 0 for r in naming if store.files.is_ours(r.path)), default=0)
        asked = [request.t or 0 for request in _unfollowed(store, naming, cut_before, path)]
        versions = store.files.history.of(path) if max(asked, default=0) > purged_here else []
        now = {line for v in versions if v.replaced is None for line in text_of(v.data).split("\n")}
        before = (text_of(v.data) for v in versions if v.seen <= max(asked) + _DELIVERY_MS)
        if any(line.strip() and line not in now for text in before for line in text.split("\n")):
            yield path


def _unfollowed(
    store: "Store", naming: list[Record], cut_before: set[str], path: str
) -> list[Record]:
    """Other devices' requests that left a mark in a file, but cut nothing from its history here."""
    others = (r for r in naming if pieces_of([r]).lengths and not store.files.is_ours(r.path))
    return [request for request in others if _followed_key(request, path) not in cut_before]


def _followed_key(request: Record, path: str) -> str:
    return f"{key_of(path):x} {request.id}"


def _words_cut(before: list[str], after: list[str], request: Record) -> set[str]:
    """Those that a request could have meant."""
    lengths = pieces_of([request]).lengths
    words = (w for old, new in zip(before, after, strict=True) for w in replaced_by_marks(old, new))
    return {w for w in words if len(w) in lengths and MARK not in w}


def _documents(store: "Store", named: set[str], *, has_traces: bool) -> list[list[Version]]:
    """The versions of each document that a purge may reach, with its copies'; oldest first."""
    history, kinds = store.files.history, CUT_UNASKED if has_traces else WRITTEN_FROM_TURNS
    versions: dict[Name, list[Version]] = defaultdict(list)
    for path in history.paths():
        place = classify(path)
        if place and (place.kind in kinds or place.original in named or path in named):
            for stored in history.of(path):
                for file in as_document(path, stored.data):
                    versions[name_of(file)].append(Version(stored, file))
    return sorted(versions.values(), key=lambda group: group[0].file.t or 0)


def _without_carried(text: str, present: list[Record]) -> str:
    """Less the carried-over quotes that a purge took from the file. They name no source."""
    lines = text.split("\n")
    for at, line in enumerate(lines):
        found = OFFLINE_QUOTE.fullmatch(line)
        if found and found["carried"] and not any(found["quote"] in f.text for f in present):
            lines[at] = f"- {MARK}"
    return "\n".join(lines)


def as_document(path: str, data: bytes) -> list[Record]:
    from pps_sync.formats.notes import parse_note

    place = classify(path)
    assert place is not None
    parsed = parse_note(data, path=path, original=place.original, kind=place.kind, ns=place.ns)
    copy_of = place.original if place.is_copy else None
    return [replace(record, path=path, copy_of=copy_of) for record in parsed.records[:1]]
