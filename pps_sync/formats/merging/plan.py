"""Plans the merge of a note's versions, and makes the bytes once every choice is made."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from pps_sync.errors import InvalidInput
from pps_sync.formats.merging.ancestry import Ancestry
from pps_sync.formats.merging.blocks import as_blocks
from pps_sync.formats.merging.body import compare_bodies, merge_body
from pps_sync.formats.merging.header import merge_headers, split_header
from pps_sync.formats.merging.hunks import Lines
from pps_sync.formats.text import Decoded, decode_text, encode_like, encode_raw


class Plan:
    """Splits the merge of a note's conflicting versions (sides) into hunks (pieces), and builds the
    merged file from a person's choice for each.

    `history` is oldest first. `watched` has the indices of the versions that this device saw in the
    note's own file before any conflict copy appeared. Lines that several sides add at one place are
    sorted, so that devices agree, unless `in_order` is set. Raises InvalidInput if a side is not
    text.
    """

    def __init__(
        self,
        sides: Sequence[bytes],
        history: Sequence[bytes] = (),
        *,
        watched: Collection[int] = (),
        in_order: bool = False,
    ) -> None:
        decoded = [decode_text(side) for side in sides]
        self._style = max(
            decoded, key=lambda d: ("\n" in d.text, d.bom, d.newline != "\n", d.encoding)
        )
        # If one of the conflicting versions mixes line endings, keep each ending as part of its
        # line so that it is preserved.
        self._is_raw = any(d.raw != d.text.replace("\n", d.newline) for d in decoded)
        self._end = "\n" * any(d.text.endswith("\n") for d in decoded)
        earlier = []
        for data in history:
            with suppress(InvalidInput):
                earlier.append(decode_text(data))
        past = [self._lines(version) for version in earlier]

        def both(options: Iterable[Lines]) -> Lines:
            return as_blocks(options if in_order else sorted(options))

        versions = [self._lines(side) for side in decoded]
        ancestry = Ancestry(versions, past, watched)
        headers, bodies = map(list, zip(*map(split_header, versions), strict=True))
        self.has_base = ancestry.base is not None
        if ancestry.base is None:
            header, body = None, compare_bodies(bodies, both)
        else:
            header, base = split_header(ancestry.base)
            end = "\n" * earlier[past.index(ancestry.base)].text.endswith("\n")
            unended = [at for at, d in enumerate(decoded) if not d.text.endswith(end)]
            body = merge_body(base, bodies, ancestry, both, unended)
        self._both = both
        self._headers = merge_headers(header, headers, ancestry)
        self.pieces = self._headers + body

    def lines(self, at: int, choice: int | None) -> Lines:
        """Return the lines of hunk number `at` as conflicting version number `choice` has them, or
        the lines of every version if `choice` is None.
        """
        piece = self.pieces[at]
        if choice is not None:
            return piece.options[choice]
        return piece.result if at < len(self._headers) else self._both(piece.options)

    def result(self, choices: Mapping[int, int | None] | None = None) -> bytes:
        """Return the merged file's bytes.

        `choices` maps a hunk's index to the conflicting version to take, or to None for all of
        them. An unresolved conflict with no choice keeps the lines of every version.
        """
        lines = [
            line
            for at, piece in enumerate(self.pieces)
            for line in (self.lines(at, choices[at]) if choices and at in choices else piece.result)
        ]
        text = "\n".join(lines) + self._end if lines else ""
        return (encode_raw if self._is_raw else encode_like)(text, self._style)

    def _lines(self, note: Decoded) -> Lines:
        text = note.raw if self._is_raw else note.text
        return text.removesuffix("\n").split("\n") if text else []
