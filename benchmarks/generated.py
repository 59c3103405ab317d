"""Large folders made from a seed. A day's events are the same in every folder that has the day."""

import shutil
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.generated_words import TOPICS, Words, zipf
from pps_sync.formats.events import encode_event
from pps_sync.formats.facts import encode_facts, fact_id

DAY_MS = 86_400_000
END_MS = 1_767_225_600_000  # the start of 2026, in UTC
EVENTS_A_DAY = 1_000
NAMESPACES = ("personal", "work", "studio")

_DEVICES = ("laptop", "desktop")
_TURNS = 25  # in a session
_FACT_TYPES = ("preference", "decision", "person", "project")
_SUBJECTS = 10_000
_EVENTS, _FACTS, _NOTES, _QUERIES = range(4)  # a stream of random numbers for each


class Size(NamedTuple):
    events: int
    notes: int = 10_000
    facts: int = 100_000


def generate(folder: Path, size: Size) -> None:
    """Make the folder, unless it is there already."""
    if folder.exists():
        return
    draft, words = folder.with_name(f"{folder.name}.draft"), Words()
    shutil.rmtree(draft, ignore_errors=True)
    for age in range(size.events // EVENTS_A_DAY):
        write_day(draft, words, age)
    for age in range(size.facts // EVENTS_A_DAY):
        write_facts(draft, words, age)
    _write_notes(draft, words, size.notes)
    _write(draft / "pps-format.json", b'{"format": 1}\n')
    draft.rename(folder)


def queries(count: int, seed: int) -> list[str]:
    """Distinct questions of about eight words."""
    random = np.random.default_rng([_QUERIES, seed])
    made = Words().sentences(random, random.integers(TOPICS, size=2 * count), 8)
    return list(dict.fromkeys(made))[:count]


def write_day(folder: Path, words: Words, age: int, edition: int = 0) -> None:
    """The logs of the day `age` days before the last. Another edition has other text."""
    random = np.random.default_rng([_EVENTS, age, edition])
    sessions = EVENTS_A_DAY // _TURNS
    texts = words.sentences(random, random.integers(TOPICS, size=sessions).repeat(_TURNS), 20)
    ids = random.bytes(10 * EVENTS_A_DAY).hex()
    start, day = _day(age)
    files: dict[str, list[bytes]] = defaultdict(list)
    for number, text in enumerate(texts):
        session, turn = divmod(number, _TURNS)
        ns = NAMESPACES[(0, 1, 0, 1, 0, 2, 0)[session % 7]]
        role = ("user", "assistant")[turn % 2]
        event = {
            "t": start + session * (DAY_MS // sessions) + turn * 30_000,
            "kind": "message",
            "ns": ns,
            "text": text,
            "id": ids[20 * number : 20 * number + 20],
            "author": role,
            "role": role,
            "channel": "terminal",
            "sessionId": f"{day}-{session}",
        }
        files[f"{day}.{ns}.{_DEVICES[session % 2]}.jsonl"].append(encode_event(event))
    for name, lines in files.items():
        _write(folder / "memory" / "log" / name, b"".join(lines))


def subject(words: Words, rank: int) -> str:
    """The name of a subject of facts; the lowest ranks are hubs."""
    return words.rare[-1 - rank]


def write_facts(folder: Path, words: Words, age: int, edition: int = 0) -> None:
    random = np.random.default_rng([_FACTS, age, edition])
    ranks, others = zipf(random, _SUBJECTS, (2, EVENTS_A_DAY))
    values = words.sentences(random, ranks % TOPICS, 6)
    start, day = _day(age)
    files: dict[str, list[dict[str, object]]] = defaultdict(list)
    for number, value in enumerate(values):
        if number % 4 == 0:  # names another subject, so that the graph has depth
            value = subject(words, int(others[number]))
        kind, name = _FACT_TYPES[number // 4 % 4], subject(words, int(ranks[number]))
        t = start + number * (DAY_MS // EVENTS_A_DAY)
        fact = {"id": fact_id(kind, name, value), "type": kind, "subject": name, "value": value}
        seen = {"firstSeen": t, "lastSeen": t, "sources": 1}
        files[NAMESPACES[(0, 1, 0, 0, 2)[number % 5]]].append({**fact, **seen})
    for ns, facts in files.items():
        _write(folder / "memory" / "facts" / ns / f"{day}.{_DEVICES[0]}.json", encode_facts(facts))


def _write_notes(folder: Path, words: Words, count: int) -> None:
    random = np.random.default_rng([_NOTES])
    texts = words.sentences(random, (np.arange(count) % TOPICS).repeat(2), 20)
    for number, targets in enumerate(zipf(random, count, (count, 2)).tolist()):
        first, second = (f"[[{words.rare[target]}]]" for target in targets)
        body = f"{texts[2 * number]}. See {first} and {second}. {texts[2 * number + 1]}."
        header = f"---\ntags: [topic{number % TOPICS}]\n---\n"
        path = folder / "knowledge" / f"shelf-{number % 100}" / f"{words.rare[number]}.md"
        _write(path, f"{header}{body}\n".encode())


def _day(age: int) -> tuple[int, str]:
    start = END_MS - (age + 1) * DAY_MS
    return start, datetime.fromtimestamp(start / 1000, UTC).date().isoformat()


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
