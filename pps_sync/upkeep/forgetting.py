"""Hides an event or fact on every device, undoes that, or purges it for good."""

from collections import defaultdict
from collections.abc import Callable, Collection

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.events import new_id
from pps_sync.formats.kinds import ABOUT_TURNS, LESSON
from pps_sync.formats.lessons import id_in_name
from pps_sync.formats.readable import readable
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import MAX_TIME
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.apply import apply
from pps_sync.upkeep.purge.check import Leftover, check_bytes, left_by, still_held
from pps_sync.upkeep.purge.plan import Cut, plan_purge, sources_of
from pps_sync.upkeep.purge.redaction import find
from pps_sync.upkeep.purge.requests import Requests
from pps_sync.upkeep.purge.traces import Source, Traces

_SHORTEST_TEXT = 4
_SHOWN = 70  # how many characters of each record's text a plan shows


class Planned(msgspec.Struct, frozen=True):
    id: str
    kind: str
    start: str  # the first characters of the record's text


class Forgotten(msgspec.Struct, frozen=True):
    # The records that the user chose to forget, then the records derived from them and, in a purge,
    # their duplicates.
    ids: list[str]
    purged: bool = False
    # Other devices' files, which keep the purged text until the purge request reaches them.
    still_held: list[str] = []
    # True if nothing was changed, and this result only describes what would be done.
    dry_run: bool = False
    # Filled only in a dry run, so that a finished purge does not print the text.
    records: list[Planned] = []
    cuts: list[Cut] = []
    leftovers: list[Leftover] = []


Confirm = Callable[[Forgotten], bool]


def choose(
    store: Store,
    id: str | None,
    *,
    text: str | None = None,
    session: str | None = None,
    ns: str | None = None,
    for_purge: bool = False,
) -> list[Record]:
    """Find the records to forget, given an id, an exact text or a session, even if hidden."""
    if [id, text, session].count(None) != 2:
        raise InvalidInput("say what to forget with exactly one of an id, a text or a session")
    if for_purge or id is None:
        store.files.reconcile()
    if id is not None:
        # Read the whole log, without waiting for another process's indexing.
        store.events.require_whole()
        record = _find(store, id, ns)
        if for_purge and record.family == "passage" and not id_in_name(record.original):
            raise InvalidInput(
                f"{id} is in a file that you wrote; purge it with "
                f"`pps forget --purge --in {record.path} --text -`"
            )
        return [record]
    if text is None:
        found = store.events.in_session(scrub(session or ""))
    elif len((text := scrub(text)).strip()) < _SHORTEST_TEXT:
        raise InvalidInput(
            f"the text is too short, and would match far too much; give at least {_SHORTEST_TEXT} "
            "characters"
        )
    else:
        found = [r for r in store.events.holding([text]) if r.family != "document"]
        found = [r for r in found if any(text in said for said in readable(r))]
        found += [r for r in store.lessons.holding(text) if id_in_name(r.original) or not for_purge]
    found = [r for r in found if ns is None or r.ns in (ns, None)]
    if session is not None and not found:
        raise NotFound(f"no event is in the session {session!r}; `pps log show --json` shows them")
    return list({record.id: record for record in found}.values())


def hide(store: Store, records: list[Record], via: str, confirm: Confirm | None) -> Forgotten:
    """Hide these records, and the records derived from them, by logging `forget` events.

    `via` says whether the user chose the records by id, text or session. `confirm` may refuse the
    plan.
    """
    if not records:
        raise NotFound("nothing holds that text; it must match exactly, capitals included")
    asked = {record.id: record for record in records}
    every = list((asked | {one.id: one for one in _made_from(store, records)}).values())
    plan = Forgotten([one.id for one in every], dry_run=True, records=_planned(every))
    if confirm and not confirm(plan):
        return plan
    earlier = (r for one in records for r in store.events.removals_of(one.id))
    if via != "id" or not any(r.fields.get("via") == "id" or "purge" in r.fields for r in earlier):
        # Log a `forget` event even for records that are already hidden, so that each call can be
        # undone on its own.
        batch = new_id()
        events = [_removal("forget", one) | {"batch": batch} for one in every]
        store.events.append([e | {"via": via} if e["target"] in asked else e for e in events])
    return Forgotten(plan.ids)


def replacing(store: Store, records: list[Record], *, by: str) -> list[dict[str, object]]:
    """Build the `forget` events that hide records which a correction replaces, and the records
    derived from them. `by` is the id of the correction.
    """
    every = {one.id: one for one in (*records, *(_made_from(store, records) if records else ()))}
    return [_removal("forget", one) | {"by": by} for one in every.values()]


def is_replacement(removal: Record) -> bool:
    return "by" in removal.fields


def forget(store: Store, id: str, *, ns: str | None = None) -> Forgotten:
    return hide(store, choose(store, id, ns=ns), "id", None)


def purge(
    store: Store,
    records: list[Record],
    text: str,
    notes: Collection[str],
    ns: str | None,
    confirm: Confirm | None,
) -> Forgotten:
    """Remove the text of these records for good, and report where some of it may remain.

    `confirm` is shown the plan first. If it returns False, nothing is changed.
    """
    plan = plan_purge(store, records, scrub(text), notes, ns)
    ids, cuts, left = [record.id for record in plan.records], plan.cuts(), left_by(store, plan)
    shown = Forgotten(ids, dry_run=True, records=_planned(plan.records), cuts=cuts, leftovers=left)
    if confirm and not confirm(shown):
        return shown
    left += apply(store, plan)
    held = still_held(store)
    left += check_bytes(store, plan, {*held, *(one.path for one in left)})
    return Forgotten(ids, True, held, cuts=cuts, leftovers=left)


def _planned(records: list[Record]) -> list[Planned]:
    starts = (" ".join(r.text[:_SHOWN].split()) + "…" * (len(r.text) > _SHOWN) for r in records)
    return [Planned(r.id, r.kind, start) for r, start in zip(records, starts, strict=True)]


def unforget(
    store: Store, id: str | None, *, text: str | None, session: str | None, ns: str | None
) -> list[str]:
    """Undo `forget` for an id, a text or a session, and return the ids that are visible again.

    For an id, every earlier `forget` of it is undone. For a text or a session, only what was
    forgotten by that text or session is restored.
    """
    ids = {record.id for record in choose(store, id, text=text, session=session, ns=ns)}
    standing = store.events.removals()
    undone = [r for r in standing if r.fields["target"] in ids]
    if id is None:
        undone = _hidden_by(store, ids, "session" if text is None else "text")
    elif any(r.fields.get("purge") for r in undone):
        raise InvalidInput(f"{id} was purged, so its text is gone; add it again if you have it")
    # Forgetting a record also hid the records derived from it, so restore those too. Their `forget`
    # events have the same `batch` and no `via`. Skip any that is older than the `forget` event
    # being undone, since a separate command logged it.
    since = {r.fields.get("batch"): r.t or 0 for r in sorted(undone, key=lambda r: -(r.t or 0))}
    for one in standing:
        is_with = (one.t or 0) >= since.get(one.fields.get("batch"), MAX_TIME)
        is_derived = is_with and not one.fields.keys() & {"via", "purge"} and one not in undone
        if is_derived and ids & sources_of(store.whole, one.fields["target"]):
            undone.append(one)
    store.events.append([_removal("restore", removal) for removal in undone])
    targets = [removal.fields["target"] for removal in undone]
    return sorted(set(targets) - store.events.removed(targets))


def _hidden_by(store: Store, ids: set[str], via: str) -> list[Record]:
    """Find the `forget` events to undo when the user unforgets a text or a session.

    `ids` are the records that match the text or session. A `forget` event does not store the text,
    so the earlier command is recognised by its batch of events: the batch that hid the most of
    these ids, and no other record.
    """
    purged = Requests(store).targets
    batches: dict[str, dict[str, Record]] = defaultdict(dict)
    for removal in store.events.removals():
        if removal.fields.get("via") == via and removal.fields["target"] not in purged:
            batches[str(removal.fields.get("batch"))][removal.fields["target"]] = removal
    touching = (batch for batch in batches.values() if ids & batch.keys())
    fitting = [batch for batch in touching if not store.events.in_files(batch.keys() - ids)]
    if not fitting:
        raise NotFound(
            f"nothing was forgotten by this {via}, so there is nothing to undo; "
            "`pps forget ID --undo` brings back a single record"
        )
    widest = max(fitting, key=len).keys()
    same = [batch for batch in fitting if via == "session" or batch.keys() == widest]
    return [removal for batch in same for removal in batch.values()]


def _made_from(store: Store, records: list[Record]) -> list[Record]:
    """Find the facts, lessons and other records derived from these events, which must be hidden
    with the events.

    A fact is not returned, and so stays visible, if another visible event supports it and it quotes
    none of these events.
    """
    ids, made = {record.id for record in records}, []
    sources = [Source(r.id, r.t, r.ns, [r.text], ()) for r in records]
    needles = Traces(0, {}).update(sources, 0).needles(ids)
    for one in store.events.made_from(sorted(ids)):
        has_other = any(store.events.get(id) for id in sources_of(store, one.id) - ids)
        if not has_other or one.kind in ABOUT_TURNS or any(find("\n".join(readable(one)), needles)):
            made.append(one)
    return made + store.lessons.citing(ids)


def _removal(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "ns": namespace_or_default(record.ns), "text": "", "target": record.id}


def _find(store: Store, id: str, ns: str | None) -> Record:
    """Find the record with this id, even if it is already hidden."""
    id = store.events.whole_id(scrub(id).strip())
    record = store.events.get(id) or next(iter(store.events.copies(id)), None)
    # It may be purged already; purging again is allowed, so use an empty record for it.
    if record is None:
        purges = [r for r in store.events.removals_of(id) if r.fields.get("purge")]
        record = Record(id, "event", "purged", purges[0].ns, None, "", "", {}) if purges else None
    if record is None or (ns is not None and record.ns not in (ns, None)):
        raise NotFound(f"no lesson, event or fact has the id {id!r}; `pps search` shows ids")
    if record.family == "document" or (record.family == "passage" and record.kind != LESSON):
        raise InvalidInput(f"{id} is part of a note; edit or delete {record.path} instead")
    if record.kind in ("forget", "restore"):
        raise InvalidInput(
            f"{id} only records that something was forgotten or brought back; "
            "give the id of that lesson, event or fact"
        )
    return record
