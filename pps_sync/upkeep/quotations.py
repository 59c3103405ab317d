"""What counts as a quotation of an event, and how one is known again once the text is gone.

Words are compared without case or punctuation, so escaping, emphasis and line breaks hide nothing.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from itertools import groupby
from pathlib import Path

import msgspec
from xxhash import xxh3_64_intdigest

from pps_sync.formats.records import Record
from pps_sync.home.files import write_atomically

MARK = "[purged]"

Span = tuple[int, int]
Phrase = tuple[str, ...]

_RUN = 5  # words in a row
_LEAST_CHARACTERS = 16  # fewer, as in "Done." or "and so on to the", anyone might write
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts with no space between words
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_SYMBOLS = "*<>[]\\`$%^&!#@+~|?"
_EDGES = ".,;:!?\"'()“”‘’*`[]<>_"
_LONGEST_KEY = 2_000
_EXACT = "="  # no word, so a phrase that starts with it matches no quotation
# Fields that say where an event belongs, and not what it says.
_LABEL = re.compile(
    r"(?i:id|ids|uuid|events|target|supersedes|replaces|author|role|channel|source|writer|device"
    r"|project|cwd|branch|client|tool|type|predicate)|.*(?:Id|_id|_type|_at)"
)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def texts_of(record: Record) -> list[str]:
    """All that an event of any kind says: its text, and the strings in its other fields."""
    said = [value for name, value in record.fields.items() if not _LABEL.fullmatch(name)]
    return [text for text in (record.text, *strings_in(said)) if text]


def sentences_in(text: str) -> list[str]:
    """Those that are long enough to be told from chance."""
    parts = (part.strip().strip(_EDGES) for part in _SENTENCE_END.split(text))
    return [part for part in parts if _is_telling(part)]


def odd_words(text: str) -> set[str]:
    """Words that mix letters with digits or symbols, as `python3` and most passwords do."""
    words = {part.strip(_EDGES) for word in text.split() for part in (word, *word.split("="))}
    words |= set(_WORD.findall(text))
    return {w for w in words if 6 <= len(w) <= _LONGEST_KEY and _changes(w) and _has_letter(w)}


def is_key(word: str) -> bool:
    """Whether an odd word is too irregular for a name such as `sha256sum`."""
    return (_changes(word) >= 3 and len(word) >= 8) or (_changes(word) == 2 and len(word) >= 10)


def _has_letter(word: str) -> bool:
    return any(map(str.isalpha, word))


def _changes(word: str) -> int:
    classes = [(c.isalpha(), c.isdigit()) for c in word if c.isalnum() or c in _SYMBOLS]
    return max(len(list(groupby(classes))) - 1, 0)


def _is_telling(text: str) -> bool:
    """Long enough, and prose: a path or a version is many words with no space."""
    if re.search(f"[{_UNSPACED}]", text):
        return len(_WORD.findall(text)) >= _RUN
    return len(text) >= _LEAST_CHARACTERS and len(text.split()) >= 3


def phrases_of(text: str) -> Iterator[Phrase]:
    """What quotes a text: five of its words in a row, or all of a shorter sentence."""
    found = list(_WORD.finditer(text))
    words = [word[0].casefold() for word in found]
    for at in range(len(words) - _RUN + 1):
        if _is_telling(text[found[at].start() : found[at + _RUN - 1].end()]):
            yield tuple(words[at : at + _RUN])
    for sentence in sentences_in(text):
        yield from as_phrases(sentence) if len(_WORD.findall(sentence)) < _RUN else ()


def has_a_run(text: str, phrases: Set[Phrase]) -> bool:
    """Whether five of its words in a row are one of the phrases. Quick enough for every note."""
    words = _WORD.findall(text.casefold()) if phrases else []
    return not phrases.isdisjoint(zip(*(words[at:] for at in range(_RUN)), strict=False))


def as_phrases(text: str) -> list[Phrase]:
    """Phrases that cover all of a text, however short it is."""
    words = tuple(word.casefold() for word in _WORD.findall(text))
    return [words[at : at + _RUN] for at in range(max(len(words) - _RUN, 0) + 1) if words]


class Trace(msgspec.Struct):
    """What is left of one purged event."""

    t: int | None  # None if no age limits what it is looked for in
    ns: str | None
    made: int
    hashes: list[int]


class _Saved(msgspec.Struct):
    salt: int
    events: dict[str, Trace]


class Traces:
    """Salted hashes of purged phrases, which find a quotation in a file that arrives later.

    They stay in this device's home, because a short text could be guessed from them.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            saved = msgspec.json.decode(path.read_bytes(), type=_Saved)
        except (FileNotFoundError, msgspec.DecodeError):
            saved = _Saved(secrets.randbits(63), {})
        self._salt, self.events = saved.salt, saved.events
        self._owners: dict[int, set[str]] = defaultdict(set)
        for id, trace in self.events.items():
            for hash in trace.hashes:
                self._owners[hash].add(id)

    def add(self, id: str, trace: Trace, phrases: Iterable[Phrase]) -> None:
        trace = self.events.setdefault(id, trace)
        trace.hashes = sorted({*trace.hashes, *map(self._hash, phrases)})
        for hash in trace.hashes:
            self._owners[hash].add(id)

    def add_exact(self, id: str, trace: Trace, text: str) -> None:
        self.add(id, trace, [*as_phrases(text), (_EXACT, text)])

    def purged_by(self, text: str) -> set[str]:
        """The events that were purged for holding this exact text."""
        return set(self._owners.get(self._hash((_EXACT, text)), ()))

    def take_in(self, other: "Traces") -> None:
        """Add the traces that only `other` has, if they share a salt."""
        for id, trace in other.events.items() if other._salt == self._salt else ():
            self.add(id, trace, ())

    def save(self) -> None:
        write_atomically(self._path, msgspec.json.encode(_Saved(self._salt, self.events)))

    def _hash(self, phrase: Iterable[str]) -> int:
        return xxh3_64_intdigest(" ".join(phrase).encode(errors="replace"), self._salt) >> 1

    def spans(self, text: str, ids: Collection[str]) -> list[Span]:
        """Where a text quotes one of these events."""
        found = list(_WORD.finditer(text)) if ids else []
        words, spans = [word[0].casefold().encode(errors="replace") for word in found], []
        owners, salt = self._owners, self._salt
        for at in range(len(words)):
            phrase = b""
            for last, word in enumerate(words[at : at + _RUN], at):
                phrase += word
                hash = xxh3_64_intdigest(phrase, salt) >> 1  # as `_hash` does, without its cost
                if hash in owners and any(id in ids for id in owners[hash]):
                    spans.append((found[at].start(), found[last].end()))
                phrase += b" "
        return spans

    def name_without(self, path: str, ids: Collection[str]) -> str:
        """A path that is fit for a synced request, though the file is named after the text."""
        folder, slash, name = path.rpartition("/")
        return folder + slash + cut(name, self.spans(name.rpartition(".")[0], ids))

    def quoted_in(self, record: Record, ids: Collection[str]) -> bool:
        return any(self.spans(text, ids) for text in texts_of(record))


def unshared(text: str, spans: Iterable[Span], others: Iterable[str]) -> list[Span]:
    """The spans, less each run of overlapping ones that the other texts account for in full."""
    said = [_plain(other) for other in others]
    runs: list[list[Span]] = []
    for span in sorted(spans):
        if not runs or span[0] >= max(end for _, end in runs[-1]):
            runs.append([])
        runs[-1].append(span)

    def is_shared(span: Span) -> bool:
        words = _plain(text[span[0] : span[1]])
        return any(words in other for other in said)

    return [span for run in runs if not all(map(is_shared, run)) for span in run]


def _plain(text: str) -> str:
    return f" {' '.join(_WORD.findall(text)).casefold()} "


def cut(text: str, spans: Iterable[Span]) -> str:
    """Put a mark in place of each span, with the symbols that cling to it. Lines stay lines."""
    marks = [found.span() for found in re.finditer(re.escape(MARK), text)]
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if any(left <= start and end <= right for left, right in marks):
            continue
        # An earlier mark stays whole, or goes whole: its brackets are no symbols of the text.
        start = next((left for left, right in marks if left < start < right), start)
        end = next((right for left, right in marks if left < end < right), end)
        while start and text[start - 1] in _SYMBOLS and not text.endswith(MARK, 0, start):
            start -= 1
        while end < len(text) and text[end] in _SYMBOLS and not text.startswith(MARK, end):
            end += 1
        if merged and start <= merged[-1][1] + 1 and "\n" not in text[merged[-1][1] : start]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    for start, end in reversed(merged):
        marked = re.sub(r"\S(?:[^\r\n]*\S)?", MARK, text[start:end])
        text = text[:start] + marked + text[end:]
    return text


def cut_like(text: str, model: str, *, only: Collection[str] | None = None) -> str:
    """Cut from one version of a file what a mark stands for in another, with no need of a trace.

    `only` names the lines of `model` to follow.
    """
    from difflib import SequenceMatcher

    lines, marked = text.split("\n"), model.split("\n")
    for tag, start, end, first, last in SequenceMatcher(None, lines, marked, False).get_opcodes():
        for place, line in enumerate(marked[first:last] if tag == "replace" else ()):
            if MARK not in line or (only is not None and line not in only):
                continue
            is_one_for_one = end - start == last - first
            near = [start + place] if is_one_for_one else range(start, end)
            fitting = [at for at in near if under_marks(lines[at], line)]
            if len(fitting) > 1 and not _WORD.search(line.replace(MARK, "")):
                continue  # a mark alone fits any line
            for at in fitting:
                if lines[at].count(MARK) < line.count(MARK) or len(lines[at]) > len(line):
                    lines[at] = line
    *whole, torn = lines
    if torn and whole == marked[: len(whole)] and len(marked) > len(whole):
        lines[-1] = _torn_like(torn, marked[len(whole)])
    return "\n".join(lines)


def replaced_by_marks(before: str, after: str) -> list[str]:
    """What stood where `after` has its new marks. Both have the same lines."""
    pairs = zip(before.split("\n"), after.split("\n"), strict=True)
    return [words for was, now in pairs for words in under_marks(was, now) if words != MARK]


def under_marks(line: str, marked: str) -> list[str]:
    """What a line has in the place of each mark; nothing unless the rest of it is the same."""
    opening, *rest = marked.split(MARK)
    if not (rest and line.startswith(opening) and line.endswith(rest[-1])):
        return []
    found, start, end = [], len(opening), len(line) - len(rest[-1])
    for between in rest[:-1]:
        if (at := line.find(between, start + 1, end)) < 0:
            return []
        found.append(line[start:at])
        start = at + len(between)
    return [*found, line[start:end]] if start < end else []


def _torn_like(torn: str, line: str) -> str:
    """The last line of a version that was seen half delivered, up to where `line` has a mark."""
    opening, mark, _ = line.partition(MARK)
    is_cut = mark and torn.startswith(opening) and not line.startswith(torn) and MARK not in torn
    return opening + mark if is_cut else torn
