"""Finds the words of a purged text in another text, and replaces them with a mark. No I/O."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.readable import is_fixed

MARK = "[purged]"

_RUN = 5  # this many words in a row from the purged text count as a quotation
# A phrase needs this many characters to count as a quotation of purged text. Anyone might write a
# shorter phrase, such as "Done.".
_LEAST_CHARACTERS = 16
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts with no space between words
_WORD = LazyPattern(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = LazyPattern(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_QUOTED = LazyPattern(r"“([^“”\n]+)”")
_HEADER = LazyPattern(r"---[ \t]*\n.*?\n(?=(?:---|\.\.\.)[ \t]*$)", re.DOTALL | re.MULTILINE)
_SYMBOLS = "*<>[]\\`$%^&!#@+~|?"
_EDGES = ".,;:!?\"'()“”‘’*`[]<>_"


class Needles(NamedTuple):
    """Holds what to search for when redacting: salted hashes of the purged text's phrases and
    password-like words, each mapped to the id of the purged record.
    """

    salt: int
    phrases: Mapping[int, str]
    # Hashes of password-like words and exact texts, which are always redacted.
    keys: Mapping[int, str]
    sizes: Set[int]  # the lengths of the exact texts, in characters
    # Quotations to leave alone, because a record that is not purged has them too.
    spared: Set[str] = frozenset()


class Match(NamedTuple):
    start: int
    end: int
    source: str
    is_key: bool = False


def hash_of(needle: str, salt: int) -> int:
    return hashes_of([needle], salt)[0]


def hashes_of(needles: Iterable[str], salt: int) -> list[int]:
    return [xxh3_64_intdigest(needle.encode("utf-8", "replace"), salt) >> 1 for needle in needles]


def words_of(text: str) -> list[str]:
    """Split a text so that case, punctuation, escapes and line breaks make no difference."""
    return list(map(str.casefold, _WORD.findall(text)))


def runs_in(text: str) -> list[str]:
    """List each run of five consecutive words in a text, which is the unit by which quotations are
    detected. A shorter text gives one run of all its words.
    """
    words = words_of(text)
    return [" ".join(words[at : at + _RUN]) for at in range(max(len(words) - _RUN, 0) + 1) if words]


def phrases_in(text: str) -> Iterator[str]:
    """Yield the phrases that count as quoting a text.

    They are any five words in a row, a whole short sentence, and any sentence inside “ ”.
    """
    found = list(_WORD.finditer(text))
    for first, last in zip(found, found[_RUN - 1 :], strict=False):
        if is_distinctive(run := text[first.start() : last.end()]):
            yield from runs_in(run)
    for sentence in sentences_in(text):
        yield "“" + " ".join(words := words_of(sentence))
        if len(words) < _RUN and is_distinctive(sentence):
            yield " ".join(words)


def sentences_in(text: str) -> list[str]:
    return [part.strip().strip(_EDGES) for part in _SENTENCE_END.split(text) if _WORD.search(part)]


def is_distinctive(text: str) -> bool:
    """Tell whether a text is prose, and long enough to identify its source.

    Words are counted by spaces, so that a path does not pass for prose.
    """
    if re.search(f"[{_UNSPACED}]", text):
        return len(words_of(text)) >= _RUN
    return len(text) >= _LEAST_CHARACTERS and len(text.split()) >= 3


def keys_in(text: str) -> set[str]:
    """Find the words that look like passwords or keys.

    Such a word switches between letters, digits and symbols more than a name like `sha256sum`.
    """
    words = {part.strip(_EDGES) for word in text.split() for part in (word, *word.split("="))}
    return {word for word in words.union(_WORD.findall(text)) if _is_key(word)}


def _is_key(word: str) -> bool:
    classes = [(c.isalpha(), c.isdigit()) for c in word if c.isalnum() or c in _SYMBOLS]
    stretches = len(list(groupby(classes)))
    is_mixed = (stretches > 3 and len(word) >= 8) or (stretches == 3 and len(word) >= 10)
    return is_mixed and len(word) <= 2_000 and any(map(str.isalpha, word))


def find(text: str, needles: Needles) -> Iterator[Match]:
    """Yield every place where the text has purged words. An existing "[purged]" never matches."""
    text, salt = text.replace(MARK, "\0" * len(MARK)), needles.salt
    for size in needles.sizes:
        parts = ("=" + text[at : at + size] for at in range(len(text) - size + 1))
        for at, hash in _among(parts, salt, needles.keys):
            yield Match(at, at + size, needles.keys[hash], is_key=True)
    for quote in _QUOTED.finditer(text) if needles.phrases else ():
        if source := needles.phrases.get(hash_of("“" + " ".join(words_of(quote[1])), salt)):
            yield Match(*quote.span(1), source)
    words = words_of(text) if needles.keys or needles.phrases else []
    spans: list[tuple[int, int]] = []
    for count in range(1, _RUN + 1):
        runs = map(" ".join, zip(*(words[skipped:] for skipped in range(count)), strict=False))
        for at, hash in _among(runs, salt, needles.keys, needles.phrases):
            spans = spans or [word.span() for word in _WORD.finditer(text)]
            start, end = spans[at][0], spans[at + count - 1][1]
            # Include adjacent symbols, since they may be part of a password.
            while start and text[start - 1] in _SYMBOLS:
                start -= 1
            while end < len(text) and text[end] in _SYMBOLS:
                end += 1
            source = needles.keys.get(hash) or needles.phrases[hash]
            yield Match(start, end, source, hash in needles.keys)


def _among(parts: Iterable[str], salt: int, *wanted: Mapping[int, str]) -> list[tuple[int, int]]:
    """Return the position and hash of each of `parts` whose hash is a key of one of `wanted`."""
    hashes = hashes_of(parts, salt)
    found = {hash for some in wanted for hash in some.keys() & hashes}
    return [(at, hash) for at, hash in enumerate(hashes) if hash in found] if found else []


def may_be_in_header(text: str, needles: Needles) -> bool:
    """Tell whether the values in a file's YAML header may hold purged words, which escapes could
    hide from `find`. If neither finds any, `redact` would change nothing, and it is much slower.
    """
    import yaml

    if not (header := _HEADER.match(text)):
        return False
    try:
        tokens = yaml.scan(header[0], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        values = [token.value for token in tokens if isinstance(token, yaml.ScalarToken)]
    except (yaml.YAMLError, UnicodeError):
        return True
    return any(find("\n".join(f"“{value}”" for value in values), needles))


def quotations(text: str, matches: Iterable[Match]) -> dict[tuple[int, int], str]:
    """Merge overlapping matches of purged words in `text`, and map each resulting (start, end) span
    to its words, with Markdown's escapes removed.
    """
    spans: list[tuple[int, int]] = []
    for start, end, *_ in sorted(matches):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        else:
            spans.append((start, end))
    return {(start, end): text[start:end].replace("\\", "").strip(_EDGES) for start, end in spans}


def redact(text: str, needles: Needles) -> str:
    """Replace purged words in a Markdown file with a mark, keeping every line and valid YAML."""
    header = found[0] if (found := _HEADER.match(text)) else ""
    return (header and _redact_header(header, needles)) + redact_plain(text[len(header) :], needles)


def redact_plain(text: str, needles: Needles) -> str:
    """Replace purged words with a mark in text that has no header. It is idempotent."""
    matches = list(find(text, needles))
    cuts = [match for match in matches if match.is_key]
    for span, words in quotations(text, matches).items():
        if not any(words in other for other in needles.spared):
            cuts.append(Match(*span, ""))
    for start, end in reversed(quotations(text, cuts)):
        text = text[:start] + re.sub(r"\S(?:.*\S)?", MARK, text[start:end]) + text[end:]
    return redact_plain(text, needles) if cuts else text


def _redact_header(header: str, needles: Needles) -> str:
    """Redact purged words from the values and comments of a YAML header.

    Field names, ids and dates are left alone. A changed value is quoted, so that the YAML stays
    valid.
    """
    import yaml

    try:
        tokens: list[Any] = list(yaml.scan(header))
    except yaml.YAMLError:
        return redact_plain(header, needles)
    result, position, key = "", 0, ""
    for previous, token in pairwise(tokens):
        if token.id != "<scalar>":
            continue
        start, end, value = token.start_mark.index, token.end_mark.index, token.value
        result += redact_plain(header[position:start], needles)
        if isinstance(previous, yaml.KeyToken):
            key = value
        elif key == "quote":
            value = redact_plain(f"“{value}”", needles).removeprefix("“").removesuffix("”")
        elif not is_fixed(key, value):
            value = redact_plain(value, needles)
        rewritten = json.dumps(value, ensure_ascii=False) + "\n" * header.count("\n", start, end)
        result += header[start:end] if value == token.value else rewritten
        position = end
    return result + redact_plain(header[position:], needles)
