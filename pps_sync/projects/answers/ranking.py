"""Ranks symbols, files and patterns by the words that they share with a question."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from pps_sync.formats.projects.snapshot import Concept, Snapshot
from pps_sync.index.keywords.analysis import content_terms
from pps_sync.projects.learning.blueprint.files import folders_of, is_test

T = TypeVar("T")

_CAMEL_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
# How much a word that matches the question counts, by where it occurs: in a symbol's or file's
# name, in a folder's name, in documentation, or in a signature.
_NAME, _FOLDER, _PROSE, _SIGNATURE = 1.0, 0.6, 0.5, 0.3
_TESTS_SHARE = 0.5  # a test file's score is multiplied by this, unless the task is about tests
_SYMBOLS_SHOWN = 3

Weights = dict[str, float]


class StartingFile(msgspec.Struct, frozen=True):
    file: str
    # From 0 to 1: how likely the file is to matter for the task, judged by the words in its code
    # and by past edits for similar tasks.
    score: float
    symbols: list[str]  # the file's symbols that match best
    features: list[str]


def words(text: str) -> list[str]:
    """Split a text into stems. `parseTideTable` and `parse_tide_table` give three words each."""
    return content_terms(_CAMEL_BOUNDARY.sub(" ", text))


def weigh(*parts: tuple[str, float]) -> Weights:
    weights: Weights = {}
    for text, weight in parts:
        for word in words(text) if text else ():
            weights[word] = max(weight, weights.get(word, 0))
    return weights


def rank(
    question: str, things: Sequence[T], describe: Callable[[T], Weights]
) -> list[tuple[float, T]]:
    """Return (score, thing) for each thing that shares a word with `question`, highest score first.

    `describe` gives a thing's words with their weights. The score is from 0 to 1, and a word counts
    more the fewer things have it. In a tie, the thing with the lower total word weight comes first.
    """
    asked = words(question)
    described = [describe(thing) for thing in things]
    held = Counter(word for weights in described for word in asked if word in weights)
    rarity = {word: math.log(1 + len(things) / max(held[word], 1)) for word in asked}
    whole = sum(rarity.values())
    scored = [
        (round(score / whole, 4), sum(weights.values()), thing)
        for thing, weights in zip(things, described, strict=True)
        if (score := sum(weights.get(word, 0) * rarity[word] for word in asked))
    ]
    scored.sort(key=lambda entry: (-entry[0], entry[1]))
    return [(score, thing) for score, _, thing in scored]


def symbol_words(concept: Concept) -> Weights:
    return weigh(
        (concept.name, _NAME),
        (f"{concept.summary} {concept.qualified_name}", _PROSE),
        (f"{concept.signature} {concept.file.rpartition('.')[0]}", _SIGNATURE),
    )


def path_words(file: str) -> Weights:
    folder, _, name = file.rpartition("/")
    return weigh((name.rpartition(".")[0] or name, _NAME), (folder, _FOLDER))


def with_history(
    learned: list[StartingFile], edited: Mapping[str, float], limit: int
) -> list[StartingFile]:
    """Return the `limit` files that are most likely to be where a task should start.

    `learned` scores files by how well their code matches the task's words, and `edited` by whether
    they were edited for similar tasks. The two scores are combined as independent probabilities.
    """
    found = {one.file: one for one in learned}
    for file in sorted(edited):
        found.setdefault(file, StartingFile(file, 0, [], []))
    scored = [
        replace(one, score=round(1 - (1 - one.score) * (1 - edited.get(file, 0)), 4))
        for file, one in found.items()
    ]
    return sorted(scored, key=lambda one: -one.score)[:limit]


def _features_of(file: str, snapshot: Snapshot) -> list[str]:
    """Return the features that list `file`, or that are named like one of its directories."""
    features, folders = snapshot.blueprint.features, folders_of(file)
    return [f.name for f in features if file in f.primary_files or f.name in folders]


def starting_files(snapshot: Snapshot, question: str, limit: int) -> list[StartingFile]:
    symbols: dict[str, list[Concept]] = defaultdict(list)
    for concept in snapshot.concepts:
        symbols[concept.file].append(concept)
    features = {file: _features_of(file, snapshot) for file in snapshot.files}
    is_about_tests = "test" in words(question)

    def describe(file: str) -> Weights:
        folder, _, name = file.rpartition("/")
        # A file with many symbols is likely to match some word by chance, so the names and
        # summaries of its symbols count for less.
        dilution = 1 / (1 + math.log10(1 + len(symbols[file]) / 10))
        weights = weigh(
            (name.rpartition(".")[0], _NAME),
            (" ".join([folder, *features[file]]), _FOLDER),
            (" ".join(c.summary for c in symbols[file] if c.type == "module"), _PROSE),
            (" ".join(concept.name for concept in symbols[file]), _NAME * dilution),
            (" ".join(concept.summary for concept in symbols[file]), _PROSE * dilution),
        )
        share = _TESTS_SHARE if is_test(file) and not is_about_tests else 1
        return {word: weight * share for word, weight in weights.items()}

    def best_symbols(file: str) -> list[str]:
        own = [concept for concept in symbols[file] if concept.type != "module"]
        found = rank(question, own, lambda c: weigh((c.name, _NAME), (c.summary, _PROSE)))
        found.sort(key=lambda pair: (-pair[0], pair[1].name.startswith("_")))
        return [concept.qualified_name for _, concept in found[:_SYMBOLS_SHOWN]]

    return [
        StartingFile(file, score, best_symbols(file), features[file])
        for score, file in rank(question, sorted(snapshot.files), describe)[:limit]
    ]
