"""Answers a question about the past from the log, in passages that stand on their own."""

from collections.abc import Collection, Sequence

from pps_sync.agents.recall import recent_work
from pps_sync.agents.recall.intents import intents_of, sentences_of
from pps_sync.agents.recall.lines import Item, cut, one_line, source_label
from pps_sync.agents.recall.listener import Listener
from pps_sync.formats.pasting import is_by_user
from pps_sync.formats.query_dates import asks_only_for_period, named_period
from pps_sync.formats.records import Record
from pps_sync.formats.times import wall_clock
from pps_sync.index.ranking.best_pieces import Piece
from pps_sync.index.scope import Scope
from pps_sync.layers.lessons.likeness import wording_of

_KINDS = ("message", "action", "note", "meeting", "dictation", "journal", "anchor", "work")
_DEPTH = 40  # records from each index
_MOST_PASSAGES, _MOST_CONVERSATIONS = 4, 6
_SURE = 0.55  # how surely the best passage must be about the question; see `_evidence`
_OF_THE_BEST = 0.75  # a further passage needs this share of that
_SURE_OF_NOTE = 0.8  # a large vault has a page near any subject
_SUBSTANTIAL = 60  # bytes; a shorter reply only says what the agent does next
_NARRATION = 160  # bytes; so does any shorter one in mid-turn
_ANSWER = 260  # characters
_PROPOSES = 0.6


def about_the_past(
    listener: Listener, prompt: str, exclude: Collection[str], told: Sequence[Item]
) -> list[Item]:
    """Give the work of the days that a prompt asks about, or else the passages that answer it.

    The latest passage comes first, since it may overrule the others.
    """
    store, had = listener.store, listener.had()
    period = named_period(prompt, store.clock())
    if period and asks_only_for_period(prompt):
        first, last = (2 * t - wall_clock(t) for t in (period.start, period.end - 1))
        work = recent_work.conversations(
            store,
            listener.ns,
            listener.project,
            span=(first, last),
            limit=_MOST_CONVERSATIONS,
            but=listener.session,
        )
        lines = recent_work.as_items(work, "", "it was on a day that the prompt asks about")
        return [item for item in lines if item.id not in had]
    # Turns of no project are never told here, and must not take the candidates' places.
    scope = Scope(listener.ns, _KINDS, project=listener.project, or_no_project=True)
    scopes = [scope]
    if listener.project and store.turns.any_without_project(listener.ns):
        scopes.append(scope._replace(or_no_project=False))
    found = (
        [p for p in store.search.pieces(prompt, one, _DEPTH) if _may_quote(listener, p, prompt)]
        for one in scopes
    )
    pieces = max(found, key=len)
    best = max(map(_evidence, pieces[:15]), default=0)
    chosen: dict[str, Piece] = {}
    for piece in pieces if best >= _SURE else ():
        if _evidence(piece) >= _OF_THE_BEST * best and piece.record.id not in exclude:
            chosen.setdefault(wording_of(_text(piece)), piece)
    said = {id for item in told for id in item.from_[:1]}
    passages = (_passage(listener, piece) for piece in chosen.values())
    items: list[tuple[Piece, Item]] = []
    room = store.settings.prompt_characters - 100 - sum(len(i.text or "") for i in told)
    for piece, item in zip(chosen.values(), passages, strict=True):
        if len(items) == _MOST_PASSAGES - len(told) // 2:
            break
        is_new = (
            item
            and item.id not in had
            and not (is_by_user(piece.record) and piece.record.id in said)
        )
        if item and is_new and len(item.text or "") < room:
            items.append((piece, item))
            room -= len(item.text or "") + 1
    items.sort(key=lambda pair: (-(pair[0].record.t or 0), pair[0].start))
    return [item for _, item in items]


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
        return 1.5 * words * (piece.words > 1)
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
        is_question = record.text.rstrip().endswith(("?", "？"))
        return replies[-1:] or (None if is_question else [])
    if next_prompt and len(record.text.encode()) < _NARRATION:
        return None
    if any(
        intents_of(s[0]).proposal >= _PROPOSES
        for s in sentences_of(piece.record.text, piece.start, piece.end)
    ):
        return later[next_prompt : next_prompt + 1] or None
    return []


def _text(piece: Piece) -> str:
    return one_line(piece.record.text[piece.start : piece.end])
