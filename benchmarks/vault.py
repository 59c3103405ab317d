"""Everyday speed on a folder of real notes."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import agents, vault_recall
from benchmarks.measuring import (
    PPS,
    Figure,
    device,
    median_seconds,
    run,
    timed,
    until,
    watching,
    writable_copy,
)
from pps_sync import Memory

QUERIES = (
    "two devices changed the same note",
    "how do I link to a heading",
    "get back a file that I deleted",
    "custom domain for a published site",
    "keyboard shortcut to open a note",
    "import from another app",
    "end-to-end encryption password",
)


def save_to_found(memory: Memory, note: Path, saves: int = 9) -> float:
    """From writing a note until `memory`, which indexes nothing itself, finds the new word."""
    seconds = []
    for number in range(saves):
        word = f"quokka{time.time_ns()}"

        def save_and_find(word: str = word, number: int = number) -> None:
            with note.open("a", encoding="utf-8") as stream:
                stream.write(f"\nSighting {number} of the {word} by the old pier.\n")
            until(lambda: memory.search(word, mode="keyword"))

        seconds.append(timed(save_and_find))
        time.sleep(0.5)
    return statistics.median(seconds)


def measure(vault: Path, scratch: Path) -> Iterator[Figure]:
    warm_up = scratch / "warm-up"  # the model's download is not part of any figure
    warm_up.mkdir()
    (warm_up / "note.md").write_text("A note.", encoding="utf-8")
    run([PPS, "index"], device(warm_up, scratch / "warm-up-home"))

    folder, home = writable_copy(vault, scratch / "vault"), scratch / "vault-home"
    env = device(folder, home)
    first = run([PPS, "index"], env)
    yield Figure("First index", first.seconds, "s", at_most=25)
    yield Figure("First index, peak memory", first.peak_mb, "MB")
    unchanged = median_seconds([[PPS, "index"]] * 7, env)
    yield Figure("Index with nothing changed", unchanged, "s", at_most=0.4)
    one_shot = median_seconds([[PPS, "search", query] for query in QUERIES], env)
    yield Figure("One-shot search", one_shot, "s", at_most=0.6)
    with Memory(folder, home=home) as memory:
        yield from vault_recall.measure(memory)
    with watching(env) as watcher, Memory(folder, home=home) as memory:
        note = sorted(folder.rglob("*.md"))[0]
        yield Figure("Save to found", save_to_found(memory, note), "s", at_most=0.3)
        time.sleep(2)
        idle = watcher.memory_info().rss / 1e6
        yield Figure("Idle watcher, model loaded", idle, "MB", at_most=200)
    yield from agents.measure(env, QUERIES)
