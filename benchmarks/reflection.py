"""Reflection with no LLM, on one LoCoMo conversation (Maharana et al., ACL 2024) fed day by day."""

import json
import re
import statistics
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import networkx

from benchmarks.measuring import Figure
from pps_sync import Memory
from pps_sync.formats.tokens import count_tokens
from pps_sync.formats.triplets import name_key
from pps_sync.reflect.writers.extractive.worth import content_words

CATEGORIES = (1, 2, 3, 4)  # of LoCoMo's questions; those of the fifth have no answer

_QUOTE = re.compile(r"^- .*?: “(.*?)…?”$", re.MULTILINE)  # a carried seed ends otherwise
_LATER_MS = 25 * 3_600_000  # by then a crystal is due, however short the day's talk was

Kept = dict[str, str]  # what is quoted of each turn, by its label, as "D3:14"


class Stretch(NamedTuple):
    turns: list[dict[str, Any]]
    crystal: str


def feed(data: dict[str, Any], folder: Path, home: Path) -> list[Stretch]:
    """Logs each day's turns and reflects a day later. Photo captions are left out."""
    now, stretches, waiting = 0, [], []
    Memory.init(folder, home=home)
    with Memory(folder, home=home, clock=lambda: now) as memory:
        for session in filter(re.compile(r"session_\d+").fullmatch, data):
            written = data[f"{session}_date_time"]
            when = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            now = max(now, int(when.timestamp() * 1000))
            for turn in data[session]:
                memory.log.add(
                    turn["text"], kind="message", author=turn["speaker"], session_id=session, t=when
                )
            waiting += data[session]
            now += _LATER_MS
            work = memory.reflect().work
            if unfinished := [step for step in work if step.outcome != "done"]:
                raise RuntimeError(f"reflection did not finish: {unfinished}")
            if any(step.job == "crystal" for step in work):
                stretches.append(Stretch(waiting, memory.crystals.recent(count=1)[0].content))
                waiting = []
    return stretches


def _quoted(stretch: Stretch) -> Kept:
    kept: Kept = {}
    for quote in _QUOTE.findall(stretch.crystal):
        words = re.sub(r"\\(.)", r"\1", quote)
        source = next(t for t in stretch.turns if words in " ".join(t["text"].split()))
        kept[source["dia_id"]] = f"{kept.get(source['dia_id'], '')} {words}"
    return kept


def _first_sentences(stretch: Stretch, least_words: int) -> Kept:
    """Each turn's first sentence of some length, in order, in the room that the quotes take."""
    room = sum(count_tokens(quote[0]) for quote in _QUOTE.finditer(stretch.crystal))
    kept: Kept = {}
    for turn in stretch.turns:
        sentences = re.split(r"(?<=[.!?])\s+", turn["text"].strip())
        first = next((s for s in sentences if len(s.split()) >= least_words), None)
        if first and (tokens := count_tokens(f"- {turn['speaker']}: “{first}”")) <= room:
            kept[turn["dia_id"]] = first
            room -= tokens
    return kept


def _retention(
    name: str, parts: list[Kept], data: dict[str, Any], turns: set[str]
) -> Iterator[Figure]:
    kept = {turn: text for part in parts for turn, text in part.items()}
    evidence, shares = set(), []
    for qa in data["qa"]:
        labelled = turns.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"])))
        if qa["category"] in CATEGORIES and labelled:
            evidence |= labelled
            if answer := content_words(str(qa["answer"])):
                quoted = set().union(*(content_words(kept.get(turn, "")) for turn in labelled))
                shares.append(len(answer & quoted) / len(answer))
    yield Figure(f"{name}: turns quoted", len(kept))
    yield Figure(
        f"{name}: share of {len(evidence)} evidence turns",
        len(evidence & set(kept)) / len(evidence),
    )
    yield Figure(f"{name}: share of answer words", statistics.mean(shares))


def measure(conversation: Path, scratch: Path) -> Iterator[Figure]:
    data = json.loads(conversation.read_bytes())
    folder, home = scratch / "folder", scratch / "home"
    stretches = feed(data, folder, home)
    with Memory(folder, home=home) as memory:
        yield Figure("Crystals", len(memory.crystals.list()))
        yield Figure("Chain problems", len(memory.crystals.chain_problems()), at_most=0)
        yield Figure("Facts", len(memory.facts.list()))
        triplets = [event for event in memory.log.show() if event["kind"] == "triplet"]
    graph = networkx.MultiGraph()
    for triplet in triplets:
        ends = name_key(triplet["subject"]), name_key(triplet["object"])
        graph.add_edge(*ends, key=triplet["predicate"])
    yield Figure("Nodes named by triplets", len(graph))
    yield Figure("Distinct edges", graph.number_of_edges())
    largest = max(map(len, networkx.connected_components(graph)))
    yield Figure("Share of nodes in the largest component", largest / len(graph))
    turns = [turn for stretch in stretches for turn in stretch.turns]
    raw = sum(count_tokens(turn["text"]) for turn in turns)
    bodies = sum(count_tokens(s.crystal[s.crystal.index("\n## ") :]) for s in stretches)
    yield Figure(f"Compression of {len(turns)} turns, sections only", raw / bodies, "to 1")
    whole = sum(count_tokens(stretch.crystal) for stretch in stretches)
    yield Figure("Compression, with headers", raw / whole, "to 1")
    labels = {turn["dia_id"] for turn in turns}
    yield from _retention("Crystals", [_quoted(s) for s in stretches], data, labels)
    for name, least in (("First sentences", 1), ("First sentences of 8 words or more", 8)):
        yield from _retention(name, [_first_sentences(s, least) for s in stretches], data, labels)
