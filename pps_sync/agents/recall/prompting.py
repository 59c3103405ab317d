"""Chooses the few passages that answer a prompt, or none."""

import math
import re
from collections.abc import Callable
from itertools import takewhile

from pps_sync.agents.recall.excerpts import OLDER, Excerpt, is_by_user
from pps_sync.agents.recall.subjects import Subjects
from pps_sync.formats.records import Record
from pps_sync.index.ranking.best_pieces import Piece
from pps_sync.index.scope import Scope
from pps_sync.layers.turns.speech import CHAT, TASK
from pps_sync.store.store import Store

IsKnown = Callable[[Record, int], bool]  # whether the agent has the part that starts there

_QUERY_CHARACTERS = 2_000
_DEPTH, _CONSIDERED = 60, 70  # records from each index; pieces
_SHORT, _BRIEF = 400, 80  # characters

_BAR = 0.42  # how surely a piece must be about the prompt; see `_evidence`
_NOTE_BAR = 0.8  # for a note of no project: a large vault has a page near any subject
_SHARE_OF_BAR = 0.7  # once something has passed, other pieces need only this much
_WITHIN = 4.0  # of the best piece's worth

_FINDING = re.compile(
    r"(?i)\b(because|caus(e[ds]?|ing)|(issue|problem|bug|reason) (is|was)|turns? out|the fix|fixed"
    r"|that's why|due to)\b"
)
_PARTICULAR = re.compile(r"[\d`/_\"]|\w\.\w|[a-z,] ?[A-Z]\w")  # a number, code or a name
_BARE_QUESTION = re.compile(r"(?i)(what|wh(ere|o|ich|en|y)|how)\b[^.,;!?\n]*\?")
_ASKS_WHY = re.compile(r"(?i)\b(why|caus\w+|reason|what (was|happen\w*)|turn\w* out)\b")
_ASKS_OF_SELF = re.compile(r"\b(I|me|[Mm]y)\b")
_ASKS_OF_WORK = re.compile(r"(?i)\b(commands?|flags?|ran|run|files?|errors?|where)\b")
_ASKS_OF_FAILURE = re.compile(r"(?i)error|fail|complain")


def for_prompt(
    store: Store, prompt: str, scope: Scope, room: int, is_known: IsKnown
) -> list[Excerpt]:
    """At most `room` characters of lines, the latest first."""
    prompt, subjects = prompt[:_QUERY_CHARACTERS], Subjects(store, scope)
    if subjects.is_chat(prompt):
        return []
    found = [
        piece
        for piece in store.search.pieces(prompt, scope, _DEPTH)
        if _may_tell(piece, prompt) and subjects.belongs(piece.record)
    ]
    bar = _BAR + subjects.chance
    pieces = _without_chat(found[:_CONSIDERED], subjects, bar)
    if not any(_evidence(piece) >= bar for piece in pieces[:15]):
        return []
    pieces = [piece for piece in pieces if _evidence(piece) >= _SHARE_OF_BAR * bar]
    ranked = sorted(((_worth(piece, prompt), piece) for piece in pieces), key=lambda p: -p[0])
    best_evidence = max(map(_evidence, pieces))
    on_subject = [piece.record for _, piece in ranked[:10] if len(piece.record.text) <= _SHORT]
    chosen: dict[tuple[str, int], Excerpt] = {}
    for place, (worth, piece) in enumerate(ranked):
        if worth < ranked[0][0] - _WITHIN or room < 80:
            break
        if is_known(piece.record, piece.start) or len(_excerpt(piece).line(scope.project)) >= room:
            continue
        # Each goes in only after what outdates it, so that nothing outdated stands alone.
        is_best = place < 3 and _evidence(piece) >= _SHARE_OF_BAR * best_evidence
        for group in _with_sequel(piece, subjects, on_subject, is_best=is_best):
            for each in (e for e in group if (e.record.id, e.start) not in chosen):
                size = len(each.line(scope.project)) + 1
                if is_known(each.record, each.start) or size > room:
                    break
                if each.wording and all(each.wording != e.wording for e in chosen.values()):
                    chosen[each.record.id, each.start], room = each, room - size
    if all(map(_only_asks, chosen.values())) and not _ASKS_OF_SELF.search(prompt):
        return []  # that it was asked before is no answer
    return sorted(chosen.values(), key=lambda e: (-(e.record.t or 0), e.record.id, e.start))


def _only_asks(excerpt: Excerpt) -> bool:
    text = excerpt.record.text.strip()
    return is_by_user(excerpt.record) and bool(_BARE_QUESTION.fullmatch(text))


def _may_tell(piece: Piece, prompt: str) -> bool:
    record = piece.record
    if record.fields.get("writer") == "extractive" or record.kind in ("summary", "crystal"):
        return False  # the turns that these quote say it better
    if record.family == "passage" and record.kind == "note" and _evidence(piece) < _NOTE_BAR:
        return False
    return record.text.strip() != prompt.strip()


def _evidence(piece: Piece) -> float:
    """How surely it is about the prompt. Likeness alone proves little, as does one shared word."""
    words = piece.coverage * min(piece.words + 1, 4) / 4
    if piece.cosine is None:
        return 1.2 * words * (piece.words > 1)
    return piece.cosine + 0.6 * words - 0.08 * (not piece.words)


def _worth(piece: Piece, prompt: str) -> float:
    """Its match, and how likely such text is to hold what is asked, for the room it takes."""
    record, excerpt = piece.record, _excerpt(piece)
    text = excerpt.wording
    worth = piece.score - 0.5 * math.log(len(text) + 45) + len(text) / (len(excerpt.text) + 1)
    if _FINDING.search(text):
        worth += 0.6 + 0.7 * bool(_ASKS_WHY.search(prompt))
    if record.kind == "action":
        worth += 0.9 * bool(_ASKS_OF_WORK.search(prompt))
        worth += 0.9 * bool(record.fields.get("failed") and _ASKS_OF_FAILURE.search(prompt))
    elif is_by_user(record):
        worth += 0.4 + 0.7 * bool(_ASKS_OF_SELF.search(prompt)) - text.endswith("?")
    return worth + (record.kind == "remembered")


def _excerpt(piece: Piece) -> Excerpt:
    return Excerpt(piece.record, "matches the prompt", piece.start, piece.end)


def _without_chat(pieces: list[Piece], subjects: Subjects, bar: float) -> list[Piece]:
    """Nor short turns that name nothing, such as "All tests pass".

    A request that surely matches stays, since what came of it may be the answer.
    """
    short = [p for p in pieces if p.record.kind == "message" and len(p.record.text) < _BRIEF]
    empty = set()
    for piece, scores in zip(short, subjects.kinds_of([p.record for p in short]), strict=True):
        text, kind = _excerpt(piece).wording, scores.argmax()
        is_vague = not (_PARTICULAR.search(text) or _FINDING.search(text))
        is_aside = kind == TASK and _evidence(piece) < bar if is_by_user(piece.record) else True
        if kind == CHAT or (is_vague and is_aside):
            empty.add(piece.record.id)
    return [piece for piece in pieces if piece.record.id not in empty]


def _with_sequel(
    piece: Piece, subjects: Subjects, on_subject: list[Record], *, is_best: bool
) -> list[list[Excerpt]]:
    """The piece and, for the best, what came of it; each after what was later settled on it."""
    record, excerpts = piece.record, [_excerpt(piece)]
    if is_best and (record.fields.get("failed") or is_by_user(record)):
        following = takewhile(lambda r: not is_by_user(r), subjects.following(record, 3))
        short = (other for other in following if 40 < len(other.text) <= _SHORT)
        excerpts += [Excerpt(other, "came next in that conversation") for other in short]
    groups = []
    for excerpt in excerpts:
        later = subjects.later_on(excerpt.record, on_subject)
        group = [Excerpt(other, "said later on the same subject") for other in later]
        group.append(excerpt._replace(mark=OLDER * bool(later)))
        groups.append([subjects.marked(each) for each in group])
    return groups
