"""Decides from content alone whether two texts are versions of the same note."""

import hashlib
import re
import unicodedata
from collections import defaultdict

from pps_sync.errors import InvalidInput
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.header_edit import edit_note
from pps_sync.formats.text import decode_text, scrub

# Two texts can be versions of one note only if they share this many three-word sequences.
_LEAST_SHARED = 3
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|\w+")
_LABEL = re.compile(r"^[^\n:：]{1,40}[:：]+[*_]{0,2}(?= )", re.MULTILINE)
# A heading, a comment, a bold line, or a prompt that ends in a colon or a question mark.
_TEMPLATE_LINE = re.compile(r"^(?:#|<!--|%%|\*\*[^*]+\*\*$)|[:：?？][*_]{0,2}$")


def are_versions(one: str, other: str) -> bool:
    """Return whether two texts have the same header `id`, or most of one text is contained in the
    other.

    Text that notes share only because they were made from one template does not count.
    """
    if one == other:
        return bool(one.strip())
    first, second = split_front_matter(one), split_front_matter(other)
    if first.meta.get("id") and second.meta.get("id"):
        return bool(first.meta["id"] == second.meta["id"])
    for key in ("created", "date"):
        days = [str(note.meta.get(key) or "")[:10] for note in (first, second)]
        if all(days) and days[0] != days[1]:
            return False
    lines = _lines(first.body), _lines(second.body)
    shorter, longer = sorted(map(_runs, lines), key=len)
    shared = len(shorter & longer)
    is_alike = shared >= _LEAST_SHARED and 5 * shared >= max(2 * len(shorter), len(longer))
    return is_alike and not _are_filled_in_differently(*lines)


def with_distinct_ids(notes: dict[str, bytes]) -> dict[str, bytes]:
    """Give a new `id` to each note that has none or shares one with an earlier note.

    Return the changed notes' bytes by path. The id derives from the path, so two devices that do
    this at once write the same bytes.
    """
    taken, changed = [], {}
    for path, data in notes.items():
        meta = split_front_matter(decode_text(data).text).meta
        if any(key != "id" and key.lower() == "id" for key in meta):
            raise InvalidInput(
                f"the header of {path} has an `id` key with capitals, such as `ID`, so no `id` "
                "can be added; rename one of the notes instead"
            )
        if not (id := meta.get("id")) or id in taken:
            name = unicodedata.normalize("NFC", scrub(f"{path}\n{id or ''}"))
            id = f"note-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
            changed[path] = edit_note(data, {"id": id})
        taken.append(id)
    return changed


def _lines(body: str) -> list[str]:
    """Split a body into its lines, with a label such as `Blockers:` as a line of its own."""
    text = _LABEL.sub("\\g<0>\n", body[:500_000].lower())
    return [line.strip() for line in text.split("\n") if line.strip()]


def _runs(lines: list[str]) -> set[tuple[str, ...]]:
    words = _WORD.findall("\n".join(line for line in lines if not _TEMPLATE_LINE.search(line)))
    return set(zip(words, words[1:], words[2:], strict=False))


def _are_filled_in_differently(one: list[str], other: list[str]) -> bool:
    """Return whether two texts look like one template filled in twice, and not like two versions of
    one note.

    That is so if, under at least two lines that both texts share, each has mostly different words,
    and those words amount to at least a fifth of the shared lines' words.
    """
    shared = set(one) & set(other)

    def own_words(lines: list[str]) -> dict[str, set[str]]:
        words, above = defaultdict(set), ""
        for line in lines:
            if line in shared:
                above = line
            else:
                words[above].update(_WORD.findall(line))
        return words

    ours, theirs = own_words(one), own_words(other)
    places = [(ours[above], theirs[above]) for above in ours.keys() & theirs.keys()]
    unlike = [len(a ^ b) for a, b in places if a and b and 2 * len(a & b) < len(a | b)]
    return len(unlike) > 1 and 5 * sum(unlike) >= len(set(_WORD.findall(" ".join(shared))))
