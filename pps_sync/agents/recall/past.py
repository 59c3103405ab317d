"""Answers a question about the past from the log, in passages that stand on their own."""

from collections.abc import Collection, Sequence

from pps_sync.agents.recall import recent_work
from pps_sync.agents.recall.intents import intents_of, sentences_of
from pps_sync.agents.recall.lines import Item, cut, one_line, source_label
from pps_sync.agents.recall.listener import Listener
from pps_sync.agents.recall.passage_ranking import best_first
from pps_sync.agents.recall.relevance import relevance
from pps_sync.formats.pasting import is_by_user
from pps_sync.formats.query_dates import Period, asks_only_for_period, in_english, named_period
from pps_sync.formats.records import Record
from pps_sync.formats.times import wall_clock
from pps_sync.index.ranking.best_pieces import Piece
from pps_sync.index.scope import Scope
from pps_sync.layers.lessons.likeness import without_hiragana, wording_of

_KINDS = ("message", "action", "note", "fact", "meeting", "dictation", "journal", "anchor", "work")
_DEPTH, _CONSIDERED, _FIRST_FEW = 60, 70, 15  # records from each index; pieces; the best of those
_MOST_CONVERSATIONS = 6
_MARGIN = 100  # characters, for the opening line
# How surely the best passage must be about the question (see `_evidence`), and the most passages.
_EXPLICIT, _PLAIN = (0.55, 7), (0.7, 4)
_SAME_SUBJECT, _ONE_SUBJECT, _LATER_MS = 0.48, 300, 6 * 3_600_000  # relevance; characters; time
_VERY_SURE = 0.9
_SURE_OF_NOTE = 0.8  # a large vault has a page near any subject
_SUBSTANTIAL = 60  # bytes; a shorter reply only says what the agent does next
_NARRATION = 160  # bytes; so does any shorter one in mid-turn
_ANSWER = 260  # characters
_PROPOSES = 0.6


def about_the_past(
    listener: Listener,
    prompt: str,
    exclude: Collection[str],
    told: Sequence[Item],
    *,
    is_explicit: bool,
) -> list[Item]:
    """Give the passages that answer a question, or else the work of the days that it names.

    The latest passage comes first, since it may overrule the others. Unless the question
    `is_explicit` about the past, it may be about the code as it is, so it gets less.
    """
    store, had = listener.store, listener.had()
    period = named_period(in_english(prompt), store.clock())
    is_recap = period and asks_only_for_period(prompt)
    pieces = (
        [] if is_recap else [p for p in candidates(listener, prompt) if p.record.id not in exclude]
    )
    sure, most = _EXPLICIT if is_explicit else _PLAIN
    if max(map(_evidence, pieces[:_FIRST_FEW]), default=0) < sure:
        days = _work_in(listener, period) if period and (is_explicit or is_recap) else []
        return [item for item in days if item.id not in had]
    room = store.settings.prompt_characters - _MARGIN - sum(len(item.text or "") for item in told)
    seen = {id for item in told for id in item.from_[:1]}  # what the lessons already quote
    chosen: dict[str, tuple[Piece, Item]] = {}
    best, *others = best_first(pieces, prompt)
    # A later change seldom has the question's own words, so the latest passage has a place.
    later = [p for p in pieces if _evidence(p) >= _VERY_SURE and _time(p) > _time(best) + _LATER_MS]
    for piece in [best, *sorted(later, key=_time)[-1:], *others][:most]:
        if is_by_user(piece.record) and piece.record.id in seen:
            continue
        item = _passage(listener, piece)
        is_new = item and item.id not in had and wording_of(_text(piece)) not in chosen
        if item and is_new and len(item.text or "") < room and not _is_overruled(listener, piece):
            chosen[wording_of(_text(piece))] = piece, item
            room -= len(item.text or "") + 1
    latest = sorted(chosen.values(), key=lambda pair: (-_time(pair[0]), pair[0].start))
    return [item for _, item in latest]


def _work_in(listener: Listener, period: Period) -> list[Item]:
    first, last = (2 * t - wall_clock(t) for t in (period.start, period.end - 1))
    work = recent_work.conversations(
        listener.store,
        listener.ns,
        listener.project,
        span=(first, last),
        limit=_MOST_CONVERSATIONS,
        but=listener.session,
    )
    return recent_work.as_items(work, "", "it was on a day that the prompt asks about")


def candidates(listener: Listener, prompt: str) -> list[Piece]:
    """Search for the pieces that may be quoted, in the order of the search."""
    store = listener.store
    scopes = [Scope(listener.ns, _KINDS, project=listener.project, or_no_project=True)]
    # Turns of no project are never told here, and must not take the candidates' places.
    if listener.project and store.turns.any_without_project(listener.ns):
        scopes.append(scopes[0]._replace(or_no_project=False))
    found = (store.search.pieces(without_hiragana(prompt), scope, _DEPTH) for scope in scopes)
    allowed = ([p for p in pieces if _may_quote(listener, p, prompt)] for pieces in found)
    return max(allowed, key=len)[:_CONSIDERED]


def _is_overruled(listener: Listener, piece: Piece) -> bool:
    """Whether a later conversation gave a lesson on the same subject, which then speaks for it."""
    t = _time(piece) + _LATER_MS
    later = [o for o in listener.lessons if (o.t or 0) > t and piece.record.id not in o.from_]
    text = _text(piece)
    is_short = bool(later) and len(piece.record.text) < _ONE_SUBJECT
    return is_short and max(relevance(listener.store, later, text)) >= _SAME_SUBJECT


def _may_quote(listener: Listener, piece: Piece, prompt: str) -> bool:
    record = piece.record
    if record.family == "passage" and _evidence(piece) < _SURE_OF_NOTE:
        return False
    is_echo = wording_of(record.text) == wording_of(prompt)
    return listener.may_hear(record) and not listener.has_said(record) and not is_echo


def _evidence(piece: Piece) -> float:
    """Say how surely a piece is about the prompt. One shared word proves little."""
    words = piece.coverage * min(piece.words + 1, 4) / 4
    if piece.cosine is None:
        return 1.5 * words * (piece.words > 1 or piece.coverage > 0.9)
    return piece.cosine + 0.6 * words


def _passage(listener: Listener, piece: Piece) -> Item | None:
    """Make a piece's line. A request comes with its reply, and a proposal with its answer."""
    record, text = piece.record, _text(piece)
    answers = _answers(listener, piece) if record.kind == "message" else []
    if answers is None:
        return None
    before, after = "…" * bool(piece.start), "…" * bool(record.text[piece.end :].strip())
    line = f"- {source_label(record)} {before}{text}{after}"
    for answer in answers:
        line += (
            f" → {'User' if is_by_user(answer) else 'Agent'}: {cut(one_line(answer.text), _ANSWER)}"
        )
    cited = [record.id, *(answer.id for answer in answers)]
    id = record.id + f"#{piece.start}" * bool(piece.start)
    return Item(id, "", "it may answer the question", line, cited * (record.family != "passage"))


def _answers(listener: Listener, piece: Piece) -> list[Record] | None:
    """Find the turns without which a piece would mislead. None if it cannot stand at all."""
    record = piece.record
    later = [t for t in listener.store.turns.following(record, 60) if listener.may_hear(t)]
    next_prompt = next((at for at, turn in enumerate(later) if is_by_user(turn)), len(later))
    if is_by_user(record):
        replies = [r for r in later[:next_prompt] if len(r.text.encode()) >= _SUBSTANTIAL]
        is_question = all(s[0].endswith(("?", "？")) for s in sentences_of(record.text))
        return replies[-1:] or (None if is_question else [])
    answer = later[next_prompt : next_prompt + 1]
    if next_prompt and len(record.text.encode()) < _NARRATION:
        return None
    if any(
        intents_of(s[0]).proposal >= _PROPOSES
        for s in sentences_of(piece.record.text, piece.start, piece.end)
    ):
        return answer or None
    # The classifier misses some proposals, so a short reply that ends a turn always has its answer.
    return answer if not next_prompt and len(record.text) <= _ANSWER else []


def _time(piece: Piece) -> int:
    return piece.record.t or 0


def _text(piece: Piece) -> str:
    return one_line(piece.record.text[piece.start : piece.end])
