"""Finds a project's conventions for naming, test layout and structure by counting cases.

A pattern's confidence is the share of cases that follow it, lowered when there are few cases.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from pps_sync.formats.projects.encoding import words_of
from pps_sync.formats.projects.snapshot import Concept, Pattern
from pps_sync.projects.learning.blueprint.files import (
    TEST_FOLDERS,
    Sources,
    folders_of,
    naming_of_test,
    stem_of,
)
from pps_sync.projects.learning.blueprint.frameworks import frameworks_of

_EXAMPLES, _MOST_OF_A_KIND = 3, 5
_LEAST_SHARE = 0.25  # a style used in a smaller share of cases is not reported as a convention
_LEAST_FAMILY = 3  # this many classes must share a suffix or a base class to count as a convention
_SHORT_FUNCTION = 25  # the limit, in lines, for a function to count as short
_CALLABLES, _CLASSES = ("function", "method"), ("class", "struct", "interface")
_ONE_WORD = "lowercase"
_CASES = {
    _ONE_WORD: re.compile(r"[a-z][a-z\d]*"),
    "snake_case": re.compile(r"[a-z][a-z\d_]*"),
    "kebab-case": re.compile(r"[a-z][a-z\d-]*"),
    "UPPER_CASE": re.compile(r"[A-Z][A-Z\d_]+"),
    "camelCase": re.compile(r"[a-z][A-Za-z\d]*"),
    "PascalCase": re.compile(r"[A-Z][A-Za-z\d]*"),
}

Cases = Iterable[tuple[str, str]]  # (the choice made, an example of it)


class _Question(NamedTuple):
    """Describes a choice that the code makes many times, such as the case of function names."""

    type: str
    subject: str
    key: str  # the key for the choice in a pattern's content
    wording: str  # the convention's description, such as "tests use {}", where {} is the choice


def find_patterns(files: Sequence[str], concepts: Sequence[Concept]) -> list[Pattern]:
    """Return the code's conventions, most frequent first. The caller fills in their times."""
    sources, found = Sources(files, concepts), []
    for language in sorted(set(sources.language.values())):
        product = [file for file in sources.product if sources.language[file] == language]
        tests = [file for file in sources.tests if sources.language[file] == language]
        own = [c for file in product for c in sources.concepts[file] if c.type != "module"]
        found += [
            *_naming(language, product, own),
            *_testing(language, tests, sources),
            *_structure(language, own),
            *_families(language, own, sources),
        ]
    return sorted(found, key=lambda pattern: (-pattern.frequency, pattern.id))


def _naming(language: str, files: list[str], concepts: list[Concept]) -> Iterator[Pattern]:
    named: dict[str, list[tuple[str, str]]] = defaultdict(list)
    named["file"] = [(stem_of(file).partition(".")[0], file) for file in files]
    for c in concepts:
        owner = re.split(r"\.|::", c.qualified_name)[-2:-1]
        if owner != [c.name]:  # skip constructors, whose names the language dictates
            named[c.type].append((c.name, _shown(c)))
    for kind, names in named.items():
        cases = [(case, example) for name, example in names if (case := _case_of(name))]
        # A single lower-case word fits snake_case and camelCase alike. So count such names only if
        # there are no others, or if most others start with a capital.
        informative = [case for case in cases if case[0] != _ONE_WORD]
        if sum(case in ("PascalCase", "UPPER_CASE") for case, _ in informative) * 2 > len(
            informative
        ):
            informative = cases
        question = _Question("naming", kind, "case", f"{kind} names are {{}}")
        yield from _conventions(language, question, informative or cases)


def _case_of(name: str) -> str | None:
    if name.startswith("__") and name.endswith("__"):
        return None
    bare = name.strip("_#$")
    return next((case for case, form in _CASES.items() if form.fullmatch(bare)), None)


def _testing(language: str, tests: list[str], sources: Sources) -> Iterator[Pattern]:
    yield from _conventions(
        language,
        _Question("testing", "test layout", "layout", "tests are {}"),
        ((_place_of(file), file) for file in tests),
    )
    yield from _conventions(
        language,
        _Question("testing", "test file", "name", "test files are named `{}`"),
        ((name, file) for file in tests if (name := naming_of_test(file))),
    )
    yield from _conventions(
        language,
        _Question("testing", "test framework", "framework", "tests use {}"),
        (
            (framework.name, file)
            for file in tests
            for framework in frameworks_of(language, sources.outside[file])
            if framework.role == "testing"
        ),
    )
    yield from _conventions(
        language,
        _Question("testing", "test style", "style", "tests are written as {}s"),
        (
            (c.type, _shown(c))
            for file in tests
            for c in sources.concepts[file]
            if c.type in _CALLABLES and c.name.lower().startswith("test")
        ),
    )


def _place_of(test: str) -> str:
    folders = folders_of(test)
    at = next((i for i, folder in enumerate(folders) if folder in TEST_FOLDERS), None)
    if at is None:
        return "beside the code that they test"
    if folders[:at] in ([], ["src"]):
        return f"kept apart in `{'/'.join(folders[: at + 1])}/`"
    return f"in `{folders[at]}/` folders near the code"


def _structure(language: str, concepts: list[Concept]) -> Iterator[Pattern]:
    callables = [c for c in concepts if c.type in _CALLABLES]
    public = [c for c in concepts if c.type in _CALLABLES + _CLASSES and c.name[:1] != "_"]
    lengths = (f"longer than {_SHORT_FUNCTION} lines", f"at most {_SHORT_FUNCTION} lines long")
    questions: dict[_Question, Cases] = {
        _Question("structure", "style", "style", "code is written as {}s"): (
            (c.type, _shown(c)) for c in callables
        ),
        _Question("structure", "function length", "length", "functions are {}"): (
            (lengths[c.end - c.start < _SHORT_FUNCTION], _shown(c)) for c in callables
        ),
        _Question("structure", "documentation", "comments", "functions and types are {}"): (
            ("documented" if c.summary else "undocumented", _shown(c)) for c in public
        ),
    }
    for question, cases in questions.items():
        yield from _conventions(language, question, cases, least_share=0.5)


def _families(language: str, concepts: list[Concept], sources: Sources) -> Iterator[Pattern]:
    """Yield patterns for classes that share a base, or a last word such as Service or Error."""
    suffixes: dict[str, list[str]] = defaultdict(list)
    bases: dict[str, list[str]] = defaultdict(list)
    for c in (c for c in concepts if c.type in _CLASSES):
        if len(words := words_of(c.name)) > 1 and not words[-1].isdigit():
            suffixes[words[-1]].append(_shown(c))
        for base in c.relations.get("inherits", ()):
            bases[sources.by_id[base].name if base in sources.by_id else base].append(_shown(c))
    for question, groups in (
        (
            _Question("structure", "class suffix", "suffix", "types of one role end in `{}`"),
            suffixes,
        ),
        (_Question("structure", "inheritance", "base", "types derive from `{}`"), bases),
    ):
        for name in sorted(groups, key=lambda name: (-len(groups[name]), name))[:_MOST_OF_A_KIND]:
            if len(groups[name]) >= _LEAST_FAMILY:
                yield _pattern(language, question, name, groups[name], len(groups[name]))


def _conventions(
    language: str, question: _Question, cases: Cases, least_share: float = _LEAST_SHARE
) -> Iterator[Pattern]:
    examples: dict[str, list[str]] = defaultdict(list)
    for choice, example in cases:
        examples[choice].append(example)
    total = sum(map(len, examples.values()))
    for choice, its in examples.items():
        if len(its) >= least_share * total:
            yield _pattern(language, question, choice, its, total)


def _pattern(
    language: str, question: _Question, choice: str, examples: list[str], total: int
) -> Pattern:
    key = "\0".join((language, question.type, question.subject, choice))
    distinct = list(dict.fromkeys(examples))
    return Pattern(
        id=sha256(key.encode()).hexdigest()[:16],
        type=question.type,
        content={
            "description": f"{language} {question.wording.format(choice)}",
            question.key: choice,
            "out_of": total,
        },
        frequency=len(examples),
        contexts=[language.lower(), question.subject],
        examples=distinct[:: max(1, len(distinct) // _EXAMPLES)][:_EXAMPLES],
        confidence=round(len(examples) / (total + 1), 3),
    )


def _shown(concept: Concept) -> str:
    return (concept.signature or concept.name)[:150]
