"""Where a purge cut a summary or crystal, for a device to which the cut file never comes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from pps_sync.formats.records import Record
from pps_sync.upkeep.provenance import name_of
from pps_sync.upkeep.quotations import MARK, Span, cut, under_marks


class CutLine(msgspec.Struct, frozen=True):
    """Only numbers: a hash of the rest would give away a text that is purged from it later."""

    ns: str | None
    file: str
    created: int | None
    size: int
    line: int
    length: int
    spans: list[Span]


def describe_places(file: Record, after: str) -> Iterator[dict[str, object]]:
    pairs = zip(file.text.split("\n"), after.split("\n"), strict=True)
    for number, (was, now) in enumerate(pairs, 1):
        if was != now:
            place = CutLine(
                *name_of(file), file.t, len(file.text), number, len(was), list(_spans(was, now))
            )
            yield msgspec.to_builtins(place)


def _spans(line: str, marked: str) -> Iterator[Span]:
    end = 0
    for kept, words in zip(marked.split(MARK), under_marks(line, marked), strict=False):
        start = end + len(kept)
        end = start + len(words)
        yield start, end


class Places:
    def __init__(self, requests: Iterable[Record]) -> None:
        self._by_file: dict[tuple[str | None, str, int | None], list[CutLine]] = defaultdict(list)
        for request in sorted(requests, key=lambda request: request.t or 0):
            try:
                places = msgspec.convert(request.fields.get("places", []), list[CutLine])
            except msgspec.ValidationError:
                continue
            for place in places:
                self._by_file[place.ns, place.file, place.created].append(place)

    def cut_from(self, file: Record, text: str) -> str:
        """Cut each line that is as long as it was then, in a file that is so too."""
        lines, sizes = text.split("\n"), {len(file.text), len(text)}
        for place in self._by_file.get((*name_of(file), file.t), ()):
            at = place.line - 1
            if place.size in sizes and 0 <= at < len(lines) and len(lines[at]) == place.length:
                spans = [
                    (start, end) for start, end in place.spans if 0 <= start < end <= place.length
                ]
                lines[at] = cut(lines[at], spans)
                sizes.add(len("\n".join(lines)))  # as the next purge found it
        return "\n".join(lines)
