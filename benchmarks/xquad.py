"""Whether the right note comes first in each language of XQuAD, where a paragraph is a note."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import msgspec

from benchmarks.measuring import Figure
from benchmarks.vault_recall import MODES
from pps_sync import Memory

LEAST = 0.88
LARGEST_LOSS = 0.01  # against keywords or vectors alone


class Language(msgspec.Struct, frozen=True):
    """Query n is answered by note n."""

    language: str
    notes: list[str]
    queries: list[str]


def measure(source: Path, scratch: Path) -> Iterator[Figure]:
    """`source` is the folder that holds xquad.jsonl.gz."""
    for line in gzip.decompress((source / "xquad.jsonl.gz").read_bytes()).splitlines():
        each = msgspec.json.decode(line, type=Language)
        shares = _shares(each, scratch / f"xquad-{each.language}")
        name = f"XQuAD {each.language}, right note first"
        for mode, share in shares.items():
            yield Figure(f"{name}, {mode}", share, at_least=LEAST if mode == "hybrid" else None)
        margin = shares["hybrid"] - max(shares["keyword"], shares["vector"])
        yield Figure(f"{name}, hybrid's margin", margin, at_least=-LARGEST_LOSS)


def _shares(each: Language, scratch: Path) -> dict[str, float]:
    folder, home = scratch / "folder", scratch / "home"
    folder.mkdir(parents=True)
    Memory.init(folder, home=home)
    for number, text in enumerate(each.notes):
        (folder / f"{number}.md").write_text(f"{text}\n", encoding="utf-8")
    with Memory(folder, home=home) as memory:
        memory.index()
        return {
            mode: fmean(
                [hit.path for hit in memory.search(query, limit=1, mode=mode)] == [f"{number}.md"]
                for number, query in enumerate(each.queries)
            )
            for mode in MODES
        }
