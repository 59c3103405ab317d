"""How a device that never had a purged text tells, from the marks, which words of a file it was."""

from collections.abc import Collection, Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.formats.records import Record
from pps_sync.formats.text import text_of
from pps_sync.home.versions import Stored
from pps_sync.index.catalog.rows import key_of
from pps_sync.upkeep.provenance import is_offline
from pps_sync.upkeep.purge_requests import Pieces, pieces_of
from pps_sync.upkeep.quotations import MARK, cut_like, replaced_by_marks

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_DELIVERY_MS = 86_400_000  # a version from before a purge may arrive this long after it


class Version(NamedTuple):
    stored: Stored
    file: Record

    @property
    def key(self) -> str:
        return f"{key_of(self.stored.path):x} {self.stored.number} {self.stored.seen}"


def describe_pieces(store: "Store", cuts: Collection[tuple[Record, str]]) -> Pieces:
    """What a request says of these files, each given with its text as cut."""
    lengths = {len(words) for file, after in cuts for words in replaced_by_marks(file.text, after)}
    lookalikes = 0
    for file, after in cuts:
        texts = [text_of(old.data) for old in store.files.history.of(file.path)]
        for was, now in cut_lines(file.text, after):
            lookalikes = max(lookalikes, len(_in_place_of(now, after, texts, lengths) - {was}))
    return Pieces(lengths, lookalikes)


def like_any_version(
    store: "Store", group: list[Version], texts: list[str], lengths: set[int] | None
) -> list[str]:
    """For a file that is written once, so that a mark in any version shows where the text stood."""
    models = sorted({file.text for _, file in group if MARK in file.text and not is_offline(file)})
    after = []
    for (_, file), text in zip(group, texts, strict=True):
        for model in models if models and not is_current(store, file) else ():
            text = _cut_if_as_long(text, model, None if _is_torn(file.text, group) else lengths)
        after.append(text)
    return after


def is_current(store: "Store", version: Record) -> bool:
    current = store.documents.at(version.path)
    return current is not None and current.text == version.text


def like_the_next_version(
    group: list[Version], texts: list[str], cut_before: set[str], naming: list[Record]
) -> list[str]:
    """In a file that is edited, other text may have stood in a mark's place at other times.

    So only a mark's arrival tells what it replaced: the words there just before, if they are as
    long as a request says, and this device saw as many such words as the one that cut them.
    """
    after = list(texts)
    for before, at in new_marks(group, cut_before):
        old, model = group[before].file, group[at].file
        # A version that was in a conflict may have words of its own, which the other never saw.
        is_rival = any(f.text == old.text and f.path != model.path for _, f in group)
        if is_rival or model.text.count(MARK) <= after[before].count(MARK):
            continue
        due = [r for r in naming if (r.t or 0) >= group[before].stored.seen - _DELIVERY_MS]
        lengths, text, cuts = pieces_of(due).lengths, after[before], {}
        for was, now in cut_lines(text, _cut_if_as_long(text, model.text, lengths)):
            found = {len(words) for words in replaced_by_marks(was, now)}
            lookalikes = pieces_of([r for r in due if pieces_of([r]).lengths & found]).lookalikes
            if len(_in_place_of(now, model.text, after[:at], lengths)) == lookalikes + 1:
                cuts[was] = now
        after = ["\n".join(cuts.get(line, line) for line in text.split("\n")) for text in after]
    return torn_like_whole(group, texts, after)


def torn_like_whole(group: list[Version], texts: list[str], after: list[str]) -> list[str]:
    """Cut each version that was seen half delivered as its whole one has just been cut."""
    after = list(after)
    for torn, whole in product(range(len(group)), repeat=2) if after != texts else ():
        if after[whole] != texts[whole] and _is_torn(group[torn].file.text, [group[whole]]):
            after[torn] = cut_like(after[torn], after[whole])
    return after


def is_unexplained(group: list[Version], cut_before: set[str], t: int) -> bool:
    """Whether a cut that came after `t` left a line in history which may hold the text."""
    for _, at in new_marks(group, cut_before):
        stored = group[at].stored
        lines = {line for old in group if old.stored.seen <= stored.seen for line in _lines(old)}
        if stored.seen > t and lines - _lines(group[at]):
            return True
    # It was renamed or deleted before its cut arrived.
    last = max(group, key=lambda version: version.stored.seen)
    is_gone = last.stored.deleted and not any(MARK in file.text for _, file in group)
    return is_gone and last.stored.seen > t


def new_marks(group: list[Version], cut_before: set[str]) -> Iterator[tuple[int, int]]:
    """The position of each version that came with more marks, after that of the one before it."""
    whole = [at for at, (_, file) in enumerate(group) if not _is_torn(file.text, group)]
    for at in whole:
        stored, file = version = group[at]
        if MARK in file.text and version.key not in cut_before:
            earlier = [i for i in whole if i < at and group[i].file.path == file.path]
            beside = [i for i in whole if group[i].file.path != file.path]
            before = earlier or [i for i in beside if group[i].stored.seen <= stored.seen]
            if before and file.text.count(MARK) > group[before[-1]].file.text.count(MARK):
                yield before[-1], at


def _lines(version: Version) -> set[str]:
    return set(version.file.text.split("\n"))


def cut_lines(before: str, after: str) -> list[tuple[str, str]]:
    old, new = before.split("\n"), after.split("\n")
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return [(was, now) for was, now in pairs if was != now and MARK in now]


def _in_place_of(line: str, model: str, texts: Iterable[str], lengths: set[int]) -> set[str]:
    """The lines of these versions that a marked line of `model` could have been cut from."""
    return {
        was
        for text in set(texts)
        if any(_is_as_long(one, line, lengths) for one in text.split("\n"))  # aligning is slow
        for was, _ in cut_lines(text, _cut_if_as_long(text, model, lengths, {line}))
    }


def _cut_if_as_long(
    text: str, model: str, lengths: set[int] | None, only: set[str] | None = None
) -> str:
    pairs = zip(text.split("\n"), cut_like(text, model, only=only).split("\n"), strict=True)
    return "\n".join(
        now if lengths is None or _is_as_long(was, now, lengths) else was for was, now in pairs
    )


def _is_as_long(line: str, marked: str, lengths: set[int]) -> bool:
    found = {len(words) for words in replaced_by_marks(line, marked)}
    return bool(found) and found <= lengths


def _is_torn(text: str, group: list[Version]) -> bool:
    """Whether it was seen half delivered."""
    longer = (file.text for _, file in group if len(file.text) > len(text))
    return not text.endswith("\n") and any(other.startswith(text) for other in longer)
