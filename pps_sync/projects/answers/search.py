"""Searches a project's symbols, source lines and patterns."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.projects.snapshot import Concept, Snapshot
from pps_sync.projects.answers.conventions import languages, pattern_words
from pps_sync.projects.answers.ranking import rank, symbol_words
from pps_sync.projects.learning.blueprint.files import is_test
from pps_sync.projects.off_limits import memory_folder_of

_LARGEST_SOURCE = 2**20
_LONGEST_LINE = 300


class CodeHit(msgspec.Struct, frozen=True):
    file: str | None  # None if the search result is a coding convention, which has no single file
    line: int | None
    content: str
    score: float
    context: str


class CodeHits(msgspec.Struct, frozen=True):
    hits: list[CodeHit]
    total: int
    searched: str  # symbols, source or patterns


def search_code(
    snapshot: Snapshot, root: Path | None, query: str, type: str, language: str | None, limit: int
) -> CodeHits:
    """Search a project's code. `root` is its repository, or None if this device lacks it."""
    if not query.strip():
        raise InvalidInput("the query is blank; give a word or a name")
    language = language.lower() if language else None
    written_in = languages(snapshot)
    files = {file for file, its in written_in.items() if language in (None, its)}
    if language and not files:
        known = ", ".join(sorted(set(written_in.values())))
        raise InvalidInput(f"{snapshot.project} has no {language!r:.40} source; it has {known}")
    concepts = [concept for concept in snapshot.concepts if concept.file in files]
    searched = "symbols"
    if type == "pattern":
        searched = "patterns"
        patterns = [p for p in snapshot.patterns if not language or language in p.contexts]
        hits = [
            CodeHit(None, None, p.content["description"], score, ", ".join(p.examples))
            for score, p in rank(query, patterns, pattern_words)
        ]
    elif type == "semantic":
        found = rank(query, concepts, symbol_words)
        found.sort(key=lambda pair: is_test(pair[1].file))  # of equal scores, tests come last
        hits = [_symbol_hit(*pair) for pair in found]
    elif type != "text":
        raise InvalidInput(f"{type!r:.40} is not a kind of search; use semantic, text or pattern")
    elif root is None:
        hits = [
            _symbol_hit(max(_share(query, text) for text in texts), c)
            for c in concepts
            for texts in [(c.qualified_name, c.signature, c.summary)]
            if any(query.casefold() in text.casefold() for text in texts)
        ]
    else:
        searched = "source"
        hits = [hit for file in sorted(files) for hit in _lines_with(query, root, file)]
    best = sorted(hits, key=lambda hit: -hit.score)[:limit]
    return CodeHits([_fit_to_show(hit) for hit in best], len(hits), searched)


def _symbol_hit(score: float, concept: Concept) -> CodeHit:
    context = f"{concept.type} {concept.qualified_name}: {concept.summary}".removesuffix(": ")
    return CodeHit(concept.file, concept.start, concept.signature or concept.name, score, context)


def _share(query: str, text: str) -> float:
    """Return the fraction of the text's length that the query makes up, or 0 if the text does not
    contain the query.
    """
    return round(min(1, len(query) / len(text)), 4) if query.casefold() in text.casefold() else 0


def _lines_with(query: str, root: Path, file: str) -> Iterator[CodeHit]:
    text, wanted = _source(root, file), query.casefold()
    lines = text.replace("\r\n", "\n").split("\n") if wanted in text.casefold() else []
    for at, line in enumerate(lines):
        if wanted in line.casefold():
            around = "\n".join(lines[max(0, at - 1) : at + 2])
            yield CodeHit(file, at + 1, line.strip(), _share(query, line), around)


def _source(root: Path, file: str) -> str:
    """Return the text of a source file, or "" if `file` is not a regular file inside the repository
    `root`.

    `file` comes from a stored result of `pps learn`, which may have synced from another device. So
    the path is not trusted, and may not lead outside through `..` or a symlink.
    """
    try:
        path = root.resolve() / file
        is_inside = path.is_relative_to(root.resolve()) and path.resolve() == path
        if not (is_inside and path.is_file()) or memory_folder_of(path.parent):
            return ""
        with path.open("rb") as source:
            return source.read(_LARGEST_SOURCE).decode(errors="replace")
    except (OSError, RuntimeError, ValueError):  # gone, a loop of links, or no legal path here
        return ""


def _fit_to_show(hit: CodeHit) -> CodeHit:
    content, context = (
        "\n".join(line[:_LONGEST_LINE] for line in mask_credentials(text).split("\n"))
        for text in (hit.content, hit.context)
    )
    return msgspec.structs.replace(hit, content=content, context=context)
