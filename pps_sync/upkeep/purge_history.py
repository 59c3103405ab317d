"""Cuts purged text from the versions in history: by its traces, or by what a mark replaced."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from pps_sync.folder.layout import classify
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_line_for_line
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.home.versions import Stored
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
from pps_sync.upkeep.purge_requests import by_path_cut, lengths_cut, listed, targets_of
from pps_sync.upkeep.quotations import MARK, Traces, cut, cut_like, replaced_by_marks

if TYPE_CHECKING:
    from pps_sync.store.store import Store

CUT_UNASKED = (*WRITTEN_FROM_TURNS, *OTHER_DOCUMENTS)

_WRITTEN_ONCE = (*WRITTEN_FROM_TURNS, "anchor")  # so all their versions say much the same
_SHORTEST_LEARNED = 4


class _Version(NamedTuple):
    stored: Stored
    file: Record

    @property
    def key(self) -> str:
        return f"{key_of(self.stored.path):x} {self.stored.number} {self.stored.seen}"


def clean_history(
    store: "Store", requests: list[Record], provenance: Provenance, traces: Traces, exact: str
) -> bool:
    """Cut each version as its file was cut, or would be. True if any changed."""
    named = by_path_cut(store, requests)
    remade = {path for request in requests for path in listed(request, "notes")}
    cut_before = read_names(store.state.history_cut)
    texts: list[tuple[_Version, str]] = []
    for group in _documents(store, set(named), has_traces=bool(traces.events)):
        paths = {path for _, file in group for path in (file.path, file.original)}
        naming = [request for path in paths for request in named.get(path, ())]
        kind, asked = group[0].file.kind, targets_of(naming)
        if naming or kind in WRITTEN_FROM_TURNS:
            after = [provenance.text_without(file, asked=asked, exact=exact) for _, file in group]
        else:
            after = [provenance.until_purged(f).text_without(f, exact=exact) for _, f in group]
        is_own = asked <= traces.events.keys() and all(store.files.is_ours(r.path) for r in naming)
        if kind in WRITTEN_FROM_TURNS or (naming and kind in _WRITTEN_ONCE):
            after = _like_any_version(store, group, after)
        elif not is_own:  # the device that asked knew the text, and need not guess
            after = _like_the_next_version(group, after, cut_before, lengths_cut(naming))
        if any(file.original in remade and is_offline(file) for _, file in group):
            after = [
                _without_carried(text, present) if (present := provenance.present(file)) else text
                for (_, file), text in zip(group, after, strict=True)
            ]
        texts += zip(group, after, strict=True)
    # A file that was deleted before its cut arrived shows no mark, but others may show its line.
    lines = dict(pair for version, text in texts for pair in _cut_lines(version.file.text, text))
    changes: dict[tuple[str, bytes], bytes] = {}
    for version, text in texts:
        stored, file = version
        if file.original in remade and MARK not in text and not is_offline(file):
            text = "\n".join(lines.get(line, line) for line in text.split("\n"))
        if text != file.text:
            changes[file.path, stored.data] = encode_line_for_line(text, decode_text(stored.data))
            cut_before.add(version.key)
    if changes:
        write_names(store.state.history_cut, cut_before)
    store.files.history.rewrite(changes)
    return bool(changes)


def _documents(store: "Store", named: set[str], *, has_traces: bool) -> list[list[_Version]]:
    """The versions of each document that a purge may reach, with its copies'; oldest first."""
    history, kinds = store.files.history, CUT_UNASKED if has_traces else WRITTEN_FROM_TURNS
    versions: dict[Name, list[_Version]] = defaultdict(list)
    for path in history.paths():
        place = classify(path)
        if place and (place.kind in kinds or place.original in named or path in named):
            for stored in history.of(path):
                for file in as_document(path, stored.data):
                    versions[name_of(file)].append(_Version(stored, file))
    return sorted(versions.values(), key=lambda group: group[0].file.t or 0)


def _like_any_version(store: "Store", group: list[_Version], texts: list[str]) -> list[str]:
    """A mark shows a device that never had the text where it stood. Offline quotes need none."""
    models = sorted({file.text for _, file in group if MARK in file.text and not is_offline(file)})
    after = []
    for (_, file), text in zip(group, texts, strict=True):
        current = store.documents.at(file.path) if models else None
        for model in models if current is None or current.text != file.text else ():
            text = cut_like(text, model)
        after.append(text)
    return after


def _like_the_next_version(
    group: list[_Version], texts: list[str], cut_before: set[str], lengths: set[int] | None
) -> list[str]:
    """In a file that is edited, other text may have stood in a mark's place at other times.

    So only a mark's arrival tells what it replaced, and only those words go from other versions.
    Words that have none of the requests' `lengths` are other words.
    """
    after = list(texts)

    def follow(i: int, model: str, only: set[str] | None = None) -> None:
        is_checked = lengths is not None and not _is_torn(group[i].file.text, group)
        lines = zip(
            after[i].split("\n"), cut_like(after[i], model, only=only).split("\n"), strict=True
        )
        after[i] = "\n".join(
            was
            if is_checked and {*map(len, replaced_by_marks(was, now))} - (lengths or set())
            else now
            for was, now in lines
        )

    for at, version in enumerate(group):
        model = version.file.text
        earlier = [i for i in range(at) if group[i].file.path == version.file.path][::-1]
        marks_before = group[earlier[0]].file.text.count(MARK) if earlier else 0
        if version.key in cut_before or model.count(MARK) <= marks_before:
            continue
        beside = [i for i in range(len(group)) if group[i].file.path != version.file.path]
        unexplained = {line for line in model.split("\n") if MARK in line}
        for i in (*earlier, *beside):
            if unexplained - set(after[i].split("\n")):
                follow(i, model, unexplained)
            if not _is_torn(group[i].file.text, group):
                unexplained -= set(after[i].split("\n"))
        if at == max(i for i, v in enumerate(group) if v.file.path == version.file.path):
            for i in beside:  # a conflict copy that came late
                follow(i, model)
    learned = {
        words
        for before, text in zip(texts, after, strict=True)
        for words in replaced_by_marks(before, text)
        if len(words) >= _SHORTEST_LEARNED and MARK not in words
    }
    return [
        cut(text, [at.span() for words in learned for at in re.finditer(re.escape(words), text)])
        for text in after
    ]


def _is_torn(text: str, group: list[_Version]) -> bool:
    """Whether it was seen half delivered."""
    longer = (file.text for _, file in group if len(file.text) > len(text))
    return not text.endswith("\n") and any(other.startswith(text) for other in longer)


def _cut_lines(before: str, after: str) -> list[tuple[str, str]]:
    old, new = before.split("\n"), after.split("\n")
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return [(was, now) for was, now in pairs if was != now and MARK in now]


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
