"""Cuts a note's body into passages that are short enough for an embedding model to read whole."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

from pps_sync.formats.lazy_pattern import LazyPattern

MAX_TOKENS = 240
MAX_HEADING_CHARS = 300

_WINDOW_LINES = 100
_TOKEN = LazyPattern(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\S")
_HANGUL = LazyPattern("[\uac00-\ud7a3]")
# Where a long block may be split, from the best place to the worst: at lines, sentences, words.
_BREAKS = (
    re.compile(r"\n"),
    re.compile(r"""[.!?]["')\]”’]? +|[。！？][」』）]?"""),
    re.compile(r"[ \t]+"),
)
_LEAVES: dict[str, Literal["prose", "heading", "code"]] = {
    "paragraph_open": "prose",
    "heading_open": "heading",
    "fence": "code",
    "code_block": "code",
}


class Block(NamedTuple):
    """Describes a paragraph, heading or code block as a range of the body's characters."""

    kind: Literal["prose", "heading", "code"]
    start: int
    end: int
    line: int  # its first line in the body, counted from 0
    # the heading level; 0 for other blocks, and for a heading inside a quotation or list
    level: int = 0
    heading: str = ""


class Passage(NamedTuple):
    line: int  # its first line in the body, counted from 0
    text: str
    trail: tuple[str, ...]


def estimate_tokens(text: str) -> int:
    """Estimate a text's WordPiece token count. No model is used, so all devices cut notes alike."""
    count = len(_TOKEN.findall(text))
    return count if text.isascii() else count + 2 * len(_HANGUL.findall(text))


def plain_blocks(body: str) -> list[Block]:
    """Split plain text into paragraphs at blank lines."""
    blocks = []
    line = seen = 0
    for found in re.finditer(r"^(?>(?:[^\S\n]*+\S.*\n?)+)", body, re.MULTILINE):
        line += body.count("\n", seen, found.start())
        seen = found.start()
        blocks.append(Block("prose", found.start(), found.end(), line))
    return blocks


def markdown_blocks(body: str) -> list[Block]:
    """Return the paragraphs, headings and code blocks of Markdown, however deeply nested."""
    offsets = [0, *accumulate(len(line) + 1 for line in body.split("\n"))]
    line_count = len(offsets) - 1
    blocks = []
    first, window = 0, _WINDOW_LINES
    # Parse a window of lines at a time, because the parser takes quadratic time on some long runs
    # of block quotes.
    while first < line_count:
        last = min(first + window, line_count)
        tokens = _parser().parse(body[offsets[first] : offsets[last]])
        done = last - first
        # the last top-level block may continue past the window, so it is parsed again
        if last < line_count:
            outer = (t.map[0] for t in reversed(tokens) if t.level == 0 and t.map)
            done = next(outer, done)
        for index, token in enumerate(tokens):
            if token.type in _LEAVES and token.map[0] < done:
                line, stop = first + token.map[0], first + token.map[1]
                block = Block(_LEAVES[token.type], offsets[line], offsets[stop], line)
                if block.kind == "heading":
                    heading = " ".join(tokens[index + 1].content[:MAX_HEADING_CHARS].split())
                    level = 0 if token.level else int(token.tag[1])
                    block = block._replace(level=level, heading=heading)
                blocks.append(block)
        first, window = first + done, _WINDOW_LINES if done else window * 4
    return blocks


def cut_passages(
    body: str, blocks: list[Block], fits: Callable[[str], bool] | None = None
) -> Iterator[Passage]:
    """Cut a note into passages: at headings, then by size. No non-blank line is left out."""
    line = seen = 0
    for section in _sections(body, blocks):
        for start, end in _cut(body, section, section.edges, MAX_TOKENS, fits):
            line += body.count("\n", seen, start)
            seen = start
            yield Passage(line, body[start:end], section.trail)


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    unused = ["inline", "text_join", "reference", "html_block"]
    return MarkdownIt("commonmark", {"maxNesting": 40}).disable(unused)


class _Section(NamedTuple):
    edges: list[int]  # offsets of the section's start, its blocks' starts, and its end
    # The offset of the first text after the section's headings. The section is never cut before
    # this, because that would make a passage of only a heading.
    content: int
    trail: tuple[str, ...]


def _sections(body: str, blocks: list[Block]) -> Iterator[_Section]:
    trail: list[Block] = []
    edges, headings_end = [0], 0

    def section(end: int) -> _Section:
        rest = body[headings_end:end]
        content = end - len(rest.lstrip()) if rest.strip() else edges[0]
        inner = [edge for edge in edges[1:] if edge > content]
        names = tuple(above.heading for above in trail if above.heading)
        return _Section([edges[0], *inner, end], content, names)

    for block in blocks:
        if not block.level:
            edges.append(block.start)
            continue
        has_content = body[headings_end : block.start].strip()
        if has_content or estimate_tokens(body[edges[0] : block.end]) > MAX_TOKENS // 2:
            yield section(block.start)
            edges = [block.start]
        trail = [*(above for above in trail if above.level < block.level), block]
        headings_end = block.end
    yield section(len(body))


def _cut(
    body: str, section: _Section, edges: list[int], budget: int, fits: Callable[[str], bool] | None
) -> Iterator[tuple[int, int]]:
    spans = [_trim(body, *span) for span in _pack(body, section, edges, budget)]
    for start, end in spans:
        text = body[start:end]
        if not text:
            continue
        if fits is None or budget <= 1 or fits(text):
            yield start, end
        else:
            smaller = min(budget, estimate_tokens(text)) * 2 // 3
            yield from _cut(body, section, [start, end], smaller, fits)


def _pack(body: str, section: _Section, edges: list[int], budget: int) -> Iterator[tuple[int, int]]:
    opened, used = edges[0], 0
    for span in pairwise(edges):
        for start, cost in _pieces(body, section, span, budget, 0):
            if used and used + cost > budget:
                yield opened, start
                opened, used = start, 0
            used += cost
    yield opened, edges[-1]


def _pieces(
    body: str, section: _Section, span: tuple[int, int], budget: int, depth: int
) -> Iterator[tuple[int, int]]:
    """Split a span by lines, sentences, words, then characters, until each part fits the budget.

    Yield each part's start offset and estimated token count.
    """
    start, end = span
    cost = estimate_tokens(body[start:end])
    if cost <= budget:
        yield start, cost
    elif depth == len(_BREAKS):
        yield from _characters(body, start, end, budget)
    else:
        cuts = [found.end() for found in _BREAKS[depth].finditer(body, start, end)]
        edges = [start, *(cut for cut in cuts if section.content < cut < end), end]
        for part in pairwise(edges):
            yield from _pieces(body, section, part, budget, depth + 1)


def _characters(body: str, start: int, end: int, budget: int) -> Iterator[tuple[int, int]]:
    """Yield the start and cost of short runs of graphemes, so that no emoji is cut in two."""
    import regex  # type: ignore[import-untyped, unused-ignore]

    run = regex.compile(rf"\X{{1,{max(1, budget // 16)}}}")
    while start < end:
        window = body[start : min(start + 64, end)]
        piece = run.match(window)[0]
        if len(piece) == len(window) < end - start:  # the window may have ended inside a grapheme
            piece = regex.match(r"\X", window)[0]
        yield start, estimate_tokens(piece)
        start += len(piece)


def _trim(body: str, start: int, end: int) -> tuple[int, int]:
    """Drop blank lines at both ends, and keep the spaces of the lines that remain."""
    text = body[start:end]
    if not text.strip():
        return start, start
    first = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    last = text.find("\n", len(text.rstrip()))
    return start + first, end if last < 0 else start + last
