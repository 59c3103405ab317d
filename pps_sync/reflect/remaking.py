"""Writes again, from the turns that are left, what the offline writer made from a purged one."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from pps_sync.errors import FileChanged, FolderUnavailable
from pps_sync.formats.crystals import render_crystal
from pps_sync.formats.records import Record
from pps_sync.formats.summaries import body_of
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.formats.tokens import count_tokens
from pps_sync.layers.crystals import Crystals
from pps_sync.reflect.steps import as_said, channels_of
from pps_sync.reflect.writers.base import CRYSTAL_SECTIONS
from pps_sync.reflect.writers.choice import offline_writer
from pps_sync.store.store import Store
from pps_sync.upkeep.provenance import (
    OFFLINE_QUOTE,
    OFFLINE_WRITER,
    Provenance,
    is_offline,
    written_from_turns,
)
from pps_sync.upkeep.purge_requests import standing, targets_of
from pps_sync.upkeep.quotations import MARK, Traces

_GAP = f"- {MARK}"
_FRAME = re.compile(
    rf"|\*\*[\d-]{{10}}\*\*|# Crystal \d+|## (?:{'|'.join(CRYSTAL_SECTIONS)})"
    r"|\*\*(?:Created|Timespan|Token count|Turns summarized|Channels|Written by)\*\*: .*"
    rf"|This builds on Crystal \d+\.|{re.escape(_GAP)}|- .* \(carried over(?: twice)?\)"
)


def remake(store: Store, paths: Collection[str] | None = None) -> None:
    """Fill the gaps that a purge left in these files, or in this device's own.

    A file that someone has added to keeps its gap. The caller holds the upkeep lock.
    """
    if not (ids := targets_of(standing(store))):
        return
    provenance = Provenance(store, Traces(store.state.purge_traces), ids)
    for file in written_from_turns(store):
        is_chosen = store.files.is_ours(file.path) if paths is None else file.path in paths
        if is_chosen and _GAP in file.text and is_offline(file) and _is_as_written(file):
            ids_left = {turn.id for turn in provenance.other_turns(file) or ()}
            turns = [turn for id in ids_left if (turn := store.events.get(id))]
            if turns:
                turns.sort(key=lambda turn: (turn.t or 0, turn.path, turn.line))
                change = partial(_with_body, file, _body(store, file, turns))
                with suppress(FileChanged, FolderUnavailable):
                    store.documents.edit(file, change, file.path)


def _is_as_written(file: Record) -> bool:
    lines = body_of(file).splitlines()
    return all(OFFLINE_QUOTE.fullmatch(line) or _FRAME.fullmatch(line) for line in lines)


def _with_body(file: Record, body: str, data: bytes) -> bytes:
    start = file.text.rindex(body_of(file))
    return encode_like(f"{file.text[:start]}{body.strip()}\n", decode_text(data))


def _body(store: Store, file: Record, turns: list[Record]) -> str:
    writer, said = offline_writer(store), [as_said(turn) for turn in turns]
    number = file.fields["meta"].get("number")
    if file.kind == "summary" or type(number) is not int:
        return writer.summarise(said)
    chain = Crystals(store).list(ns=file.ns or "personal")
    previous = next((c for c in reversed(chain) if c.number and c.number < number), None)
    sections = writer.crystallise(said, previous.content.replace(_GAP, "") if previous else None)
    return render_crystal(
        {title: sections[title] for title in CRYSTAL_SECTIONS if sections.get(title)},
        number=number,
        previous=previous.number if previous else None,
        created=file.t or said[-1].t,
        span=(said[0].t, said[-1].t),
        turns=len(said),
        raw_tokens=sum(count_tokens(turn.text) for turn in said),
        channels=channels_of(turns),
        writer=OFFLINE_WRITER,
    )
