"""Writes this device's facts files, and never overwrites a file that cannot be read whole."""

from collections import defaultdict
from itertools import count
from typing import TYPE_CHECKING

from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import FACTS_DIR
from pps_sync.formats.facts import Fact, encode_facts, merge_facts, parse_facts
from pps_sync.formats.privacy import mask_fields

if TYPE_CHECKING:
    from pps_sync.store.store import Store


def merge_into_own_file(store: "Store", ns: str, day: str, facts: list[Fact]) -> str:
    """Merge facts into `<day>.<device>.json`, writing only if that changes it; returns its path.

    If that file is damaged or only in the cloud, they go to `<day>.<device>.2.json`, and so on.
    """
    folder = store.folder
    if store.files.is_masking:
        facts = [mask_fields(fact) for fact in facts]
    with folder.state.lock("facts"):
        for number in count(1):
            path = f"{FACTS_DIR}/{ns}/{day}.{folder.device}{f'.{number}' * (number > 1)}.json"
            if is_evicted(folder.locate(path)):
                continue
            before = folder.read(path)
            parsed = parse_facts(b"[]" if before is None else before, path=path, ns=ns)
            if not parsed.problems:
                break
        held = [record.fields for record in parsed.records]
        by_id: dict[str, list[Fact]] = defaultdict(list)
        for fact in [*held, *facts]:
            by_id[fact["id"]].append(fact)
        merged = [merge_facts(copies) for copies in by_id.values()]
        if merged != held:
            store.files.write(path, encode_facts(merged), expected=before)
    return path
