"""Merges the bodies of a note's conflicting versions. Each line of their common ancestor (the merge
base), and each gap between two of its lines, is merged separately.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby

from pps_sync.formats.merging.alignment import align, extends, likeness, merge_words, words_of
from pps_sync.formats.merging.ancestry import Ancestry
from pps_sync.formats.merging.hunks import Lines, Piece, are_equal, is_blank, joined

Combine = Callable[[Iterable[Lines]], Lines]


def merge_body(
    base: Lines, sides: list[Lines], ancestry: Ancestry, both: Combine, unended: Collection[int]
) -> list[Piece]:
    """Merge the bodies of a note's conflicting versions (sides) against their common base, and
    return the hunks of the result.

    `both` combines lines when all sides must be kept. `unended` lists the sides that lack the
    base's final newline, and so may be only partly synced.
    """
    aligned = [align(base, side) for side in sides]
    ends = [max((at for at, lines in enumerate(a) if lines), default=-1) for a in aligned]
    torn = [end for side, end in zip(sides, ends, strict=True) if _is_torn(side, base)]
    guessed = [_uncertain_slots(a, base, side in unended) for side, a in enumerate(aligned)]
    pieces = []
    for at, places in enumerate(zip(*aligned, strict=True)):
        options = list(places)
        if not are_equal(options):
            old = base[at // 2 : (at + 1) // 2]
            if at in torn:
                pieces.append(Piece("open", options, both(options)))
            else:
                ended = [side for side, end in enumerate(ends) if end < at]
                misaligned = [side for side, its in enumerate(guessed) if at in its]
                pieces.append(_merge_place(old, options, ended, misaligned, ancestry, both))
        elif options[0]:
            pieces.append(Piece("same", options, options[0]))
    return joined(_with_spacing(pieces))


def compare_bodies(sides: list[Lines], both: Combine) -> list[Piece]:
    """Compare bodies that have no common base, leaving every difference for a person to decide."""
    first = min(sides)
    places = zip(*(align(first, side) for side in sides), strict=True)
    options = (list(place) for place in places if any(place))
    found = joined(Piece("same" if are_equal(o) else "open", o, o[0]) for o in options)
    return [piece._replace(result=both(piece.options)) for piece in found]


def _is_torn(side: Lines, base: Lines) -> bool:
    """Return whether a conflicting version (side) stops in the middle of a line of the merge base,
    as a partly synced file does.
    """
    if not side or is_blank(side[-1]) or side[-1] in base:
        return False
    held = set(side)
    cut = [at for at, line in enumerate(base) if line.startswith(side[-1]) and line not in held]
    return any(all(is_blank(line) or line not in held for line in base[at:]) for at in cut)


def _uncertain_slots(aligned: list[Lines], base: Lines, is_unended: bool) -> set[int]:
    """Return the positions (slots) at which matching a conflicting version's lines to the merge
    base's lines is only a guess.

    These are the runs of changed lines in which a line was deleted, since it is then unclear which
    old line each new line is an edit of.
    """
    places = [2 * at + 1 for at, line in enumerate(base) if not is_blank(line)]
    found: set[int] = set()
    for is_kept, group in groupby(places, key=lambda at: aligned[at] == [base[at // 2]]):
        run = list(group)
        lacks_one = not all(aligned[at] for at in run) or (is_unended and run[-1] == places[-1])
        if lacks_one and not is_kept:
            found.update(run)
    return found


def _merge_place(
    old: Lines,
    options: list[Lines],
    ended: list[int],
    misaligned: list[int],
    ancestry: Ancestry,
    both: Combine,
) -> Piece:
    """Merge what the conflicting versions (sides) have at one line of the merge base, or in one gap
    between its lines.

    `old` holds the base's line, or is empty for a gap between lines. `ended` lists the sides that
    stop before this slot, and `misaligned` those whose alignment here is a guess.
    """
    changes = {side: new for side, new in enumerate(options) if new != old}
    is_sure, results = True, []
    for side, new in changes.items():
        result, is_known = _change(side, old, new, side in misaligned, ancestry)
        if side in ended and not is_blank(old[0]) and not ancestry.removed_on_purpose(side, old[0]):
            result, is_known = old, False  # the rest of the file may not have arrived
        if result is None:
            return Piece("open", options, both(options))
        is_sure &= is_known and not ancestry.may_be_undone(old, new)
        results.append(result)
    if are_equal(list(changes.values())) or not "".join(old).strip():
        merged: Lines | None = both(results)
    elif all(len(result) == 1 for result in results) and all(changes.values()):
        line = merge_words(old[0], [result[0] for result in results])
        merged = None if line is None else [line]
    else:
        merged = None
    if merged is None:
        return Piece("open", options, both(options))
    return Piece("merged" if is_sure else "unsure", options, merged)


def _change(
    side: int, old: Lines, new: Lines, is_misaligned: bool, ancestry: Ancestry
) -> tuple[Lines | None, bool]:
    """Decide what to keep where one conflicting version (side) has `new` in place of the merge
    base's `old`, using the note's history.

    Return the lines to keep, or None if a person must decide, and whether the result is certain.
    """
    if all(ancestry.had(side, line) for line in old):
        brought = [line for line in new if not is_blank(line)]
        is_new = not any(ancestry.is_elsewhere(side, line) for line in brought)
        return new, is_new and not (brought and ancestry.may_be_older(side))
    (line,) = old
    before = ancestry.before(line)
    if len(new) == 1 and extends(new[0], line):
        return new, before is not None and not any(extends(was, new[0]) for was in before)
    is_seen = ancestry.removed_on_purpose(side, line)
    if new and new == before and is_seen:
        return None, False  # an undo, or an old version that the sync tool put back
    if is_seen:
        return new, False
    is_misaligned |= ancestry.is_rewritten(side)
    is_edit = not is_misaligned and len(new) == 1 and likeness(words_of(old), words_of(new)) > 0
    if is_edit and before is None:
        return new, False
    if not before or not new:
        return [line, *new], False
    # Either this conflicting version edited the line, or it never received the line and edited the
    # older text that the line replaced. So both are taken as edits of that older text (`before`),
    # and are merged word by word.
    merged = merge_words(before[0], [line, new[0]]) if is_edit and len(before) == 1 else None
    if merged is None:
        return (None if is_edit else [line, *new]), False
    return [merged], merged == new[0]


def _with_spacing(pieces: list[Piece]) -> Iterator[Piece]:
    """Restore the blank lines around a paragraph that the merge keeps although one of the
    conflicting versions lacks it.
    """
    for _, group in groupby(pieces, key=lambda piece: piece.state == "same"):
        run = list(group)
        doubts = [p.state for p in run if p.state in ("unsure", "open") and p.result]
        for piece in run:
            if doubts and not piece.result and all(is_blank("".join(o)) for o in piece.options):
                piece = Piece(min(doubts), piece.options, max(piece.options))
            yield piece
