"""Cuts purged text from the versions in history: by its traces, or by what a mark replaced."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pps_sync.folder.layout import classify
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_line_for_line
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep.provenance import (
    OFFLINE_QUOTE,
    OTHER_DOCUMENTS,
    WRITTEN_FROM_TURNS,
    Name,
    Provenance,
    is_offline,
    name_of,
)
from pps_sync.upkeep.purge_marks import (
    Version,
    cut_lines,
    is_current,
    is_unexplained,
    like_any_version,
    like_the_next_version,
    new_marks,
    torn_like_whole,
)
from pps_sync.upkeep.purge_places import Places
from pps_sync.upkeep.purge_requests import by_path_cut, listed, pieces_of, standing, targets_of
from pps_sync.upkeep.quotations import MARK, Trace, Traces, as_phrases, cut, replaced_by_marks

if TYPE_CHECKING:
    from pps_sync.store.store import Store

CUT_UNASKED = (*WRITTEN_FROM_TURNS, *OTHER_DOCUMENTS)

_LEAST_LEARNED = 4  # characters, of words that are cut wherever they stand


def clean_history(
    store: "Store", requests: list[Record], provenance: Provenance, traces: Traces, exact: str
) -> bool:
    """Cut each version as its file was cut, or would be. True if any changed."""
    named = by_path_cut(store, requests)
    named |= {old: named[note] for old, note in earlier_names(store, named).items()}
    remade = {path for request in requests for path in listed(request, "notes")}
    places, cut_before = Places(requests), read_names(store.state.history_cut)
    texts: list[tuple[Version, str, list[Record]]] = []
    learned: dict[str, set[str]] = defaultdict(set)  # by request
    arrived: set[str] = set()  # versions with marks that were made elsewhere
    for group in _documents(store, named, CUT_UNASKED if traces.events else WRITTEN_FROM_TURNS):
        naming = _naming(group, named)
        kind, asked = group[0].file.kind, targets_of(naming)
        if naming or kind in WRITTEN_FROM_TURNS:
            after = [provenance.text_without(file, asked=asked, exact=exact) for _, file in group]
        else:
            after = [provenance.until_purged(f).text_without(f, exact=exact) for _, f in group]
        is_own = asked <= traces.events.keys() and all(store.files.is_ours(r.path) for r in naming)
        if kind in WRITTEN_FROM_TURNS:
            after = like_any_version(store, group, after, None)
            after = torn_like_whole(group, after, _at_places(store, group, after, places))
        elif naming and kind == "anchor":
            after = like_any_version(store, group, after, pieces_of(naming).lengths)
        elif not is_own:  # the device that asked knew the text, and need not guess
            arrived |= {group[at].key for _, at in new_marks(group, cut_before)}
            known, after = after, like_the_next_version(group, after, cut_before, naming)
            words = {w for pair in zip(known, after, strict=True) for w in replaced_by_marks(*pair)}
            for request in naming:
                lengths = pieces_of([request]).lengths
                learned[request.id] |= {w for w in words if len(w) in lengths and MARK not in w}
        if any(is_offline(f) and (f.original in remade or MARK in f.text) for _, f in group):
            after = [
                _without_carried(text, present) if (present := provenance.present(file)) else text
                for (_, file), text in zip(group, after, strict=True)
            ]
        texts += [(version, text, naming) for version, text in zip(group, after, strict=True)]
    # A file that was deleted or replaced before it was cut shows no mark, but others show its line.
    lines: dict[str, list[tuple[str, Record]]] = defaultdict(list)
    for (_, file), text, _ in texts:
        for was, now in cut_lines(file.text, text) if file.kind in WRITTEN_FROM_TURNS else ():
            lines[was].append((now, file))
    last_purge = max((request.t or 0 for request in requests), default=0)
    changes: dict[tuple[str, bytes], bytes] = {}
    for version, text, naming in texts:
        stored, file = version
        if file.kind in WRITTEN_FROM_TURNS and not is_offline(file):
            text = _like_other_files(file, text, lines, last_purge)
        words = {w for request in naming for w in learned[request.id] if len(w) >= _LEAST_LEARNED}
        if words:
            text = _without_learned(store, file, text, words)
        if text != file.text:
            changes[file.path, stored.data] = encode_line_for_line(text, decode_text(stored.data))
            cut_before |= {version.key} - arrived
    if changes:
        write_names(store.state.history_cut, cut_before)
    store.files.history.rewrite(changes)
    return bool(changes)


def in_doubt(store: "Store") -> Iterator[str]:
    """The files whose history here may hold words that another device cut from them."""
    named, cut_before = by_path_cut(store, standing(store)), read_names(store.state.history_cut)
    for group in _documents(store, named, kinds=()) if named else ():
        naming = _naming(group, named)
        own = [request for request in naming if store.files.is_ours(request.path)]
        # A purge here that found the file already cut was the check that this asks for.
        checked = max((r.t or 0 for r in own if not pieces_of([r]).lengths), default=0)
        is_marked = bool(pieces_of([r for r in naming if r not in own]).lengths)
        if is_marked and is_unexplained(group, cut_before, checked):
            yield group[0].file.original


def earlier_names(store: "Store", notes: Collection[str]) -> dict[str, str]:
    """History keeps a renamed note's old versions under its old name. Each has the note's."""
    history = store.files.history
    renames = {old.path: history.renamed_to(old.path) for old in history.deleted()} if notes else {}
    names = {note: note for note in notes}
    while more := {old: names[new] for old, new in renames.items() if new and new in names}:
        names = more | names
        renames = {old: new for old, new in renames.items() if old not in more}
    return {name: note for name, note in names.items() if name not in notes}


def _naming(group: list[Version], named: dict[str, list[Record]]) -> list[Record]:
    paths = {path for _, file in group for path in (file.path, file.original)}
    return [request for path in paths for request in named.get(path, ())]


def _at_places(store: "Store", group: list[Version], texts: list[str], places: Places) -> list[str]:
    after = []
    for (_, file), text in zip(group, texts, strict=True):
        less = places.cut_from(file, text)
        after.append(less if less != text and not is_current(store, file) else text)
    return after


def _like_other_files(
    file: Record, text: str, lines: dict[str, list[tuple[str, Record]]], until: int
) -> str:
    """Cut a line as other files lost it, unless this file is older than they are."""

    def like_others(line: str) -> str:
        cuts = [(now, other) for now, other in lines.get(line, ()) if other.ns == file.ns]
        later = (now for now, other in cuts if (other.t or 0) <= (file.t or 0) <= until)
        return next(later, line)

    return "\n".join(map(like_others, text.split("\n")))


def _without_learned(store: "Store", file: Record, text: str, learned: set[str]) -> str:
    """As the device that knew the words cut them: in any case or markup, but a header exactly."""
    traces = Traces(store.state.purge_traces)  # never saved, so a mistake cannot reach the folder
    traces.add("", Trace(None, None, 0, []), [p for words in learned for p in as_phrases(words)])
    head = "".join(text.splitlines(keepends=True)[: file.fields.get("body_line", 1) - 1])
    spans = [at.span() for words in learned for at in re.finditer(re.escape(words), text)]
    for start, end in traces.spans(text, [""]):
        if start >= len(head) or any(text[start:end] in words for words in learned):
            spans.append((start, end))
    return cut(text, spans)


def _documents(
    store: "Store", named: Collection[str], kinds: Collection[str]
) -> list[list[Version]]:
    """The versions of each document at these paths or of these kinds, with its copies'."""
    history = store.files.history
    versions: dict[Name, list[Version]] = defaultdict(list)
    for path in history.paths():
        place = classify(path)
        if place and (place.kind in kinds or place.original in named or path in named):
            for stored in history.of(path):
                for file in as_document(path, stored.data):
                    versions[name_of(file)].append(Version(stored, file))
    return sorted(versions.values(), key=lambda group: group[0].file.t or 0)  # oldest first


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
