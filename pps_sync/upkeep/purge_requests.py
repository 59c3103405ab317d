"""The events that ask every device to purge: reading those that stand, and writing new ones."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record

if TYPE_CHECKING:
    from pps_sync.store.store import Store


def standing(store: "Store") -> list[Record]:
    return [removal for removal in store.events.removals() if removal.fields.get("purge")]


def targets_of(requests: list[Record]) -> set[str]:
    return {request.fields["target"] for request in requests}


def listed(record: Record, field: str) -> list[str]:
    value = record.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def send(store: "Store", targets: Mapping[str, str | None], **paths: Collection[str]) -> None:
    """Ask for these ids, each with its namespace, to be purged. `paths` go with the first."""
    # The first release blanks a file of its own that covers the target, unless `outputs` names it.
    outputs = defaultdict(set)
    for mark in store.events.covering(sorted(targets)) if targets else ():
        for id in targets.keys() & listed(mark, "ids"):
            outputs[id].add(str(mark.fields.get("output")))
    events: list[dict[str, object]] = []
    for id, ns in targets.items():
        lists = {"outputs": outputs[id], **({} if events else paths)}
        event: dict[str, object] = {
            "kind": "forget",
            "ns": namespace_or_default(ns),
            "text": "",
            "target": id,
        }
        events.append(event | {"purge": True} | {k: sorted(v) for k, v in lists.items() if v})
    store.events.append(events)
