"""How a device that never had a purged text tells, from the marks, which words of a file it was."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.formats.records import Record
from pps_sync.formats.text import text_of
from pps_sync.home.versions import Stored
from pps_sync.index.catalog.rows import key_of
from pps_sync.upkeep.provenance import is_offline
from pps_sync.upkeep.purge_requests import Pieces
from pps_sync.upkeep.quotations import MARK, cut_like, replaced_by_marks

if TYPE_CHECKING:
    from pps_sync.store.store import Store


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
        current = store.documents.at(file.path) if models else None
        for model in models if current is None or current.text != file.text else ():
            text = _cut_if_as_long(text, model, None if _is_torn(file.text, group) else lengths)
        after.append(text)
    return after


def like_the_next_version(
    group: list[Version], texts: list[str], cut_before: set[str], pieces: Pieces
) -> list[str]:
    """In a file that is edited, other text may have stood in a mark's place at other times.

    So only a mark's arrival tells what it replaced: the latest words there that are as long as the
    requests say, if this device saw as many such words as the one that cut them.
    """
    after = list(texts)
    is_torn = [_is_torn(file.text, group) for _, file in group]
    for at, version in enumerate(group):
        model = version.file.text
        earlier = [i for i in range(at) if group[i].file.path == version.file.path][::-1]
        marks_before = group[earlier[0]].file.text.count(MARK) if earlier else 0
        if version.key in cut_before or model.count(MARK) <= marks_before:
            continue
        beside = [i for i in range(len(group)) if group[i].file.path != version.file.path]
        seen = [after[i] for i in (*earlier, *beside) if not is_torn[i]]
        unexplained = {
            line
            for line in model.split("\n")
            if MARK in line
            and len(_in_place_of(line, model, seen, pieces.lengths)) == pieces.lookalikes + 1
        }
        for i in (*earlier, *beside):
            if unexplained - set(after[i].split("\n")):
                lengths = None if is_torn[i] else pieces.lengths
                after[i] = _cut_if_as_long(after[i], model, lengths, unexplained)
            if not is_torn[i]:
                unexplained -= set(after[i].split("\n"))
    return after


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
