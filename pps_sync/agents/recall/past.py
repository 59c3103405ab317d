"""Answers a question about the past from the log, by quoting passages that are clear without
context."""

from collections.abc import Collection, Sequence

from pps_sync.agents.recall import recent_work
from pps_sync.agents.recall.intents import intents_of, sentences_of
from pps_sync.agents.recall.lines import Item, cut, one_line, source_label
from pps_sync.agents.recall.listener import Listener
from pps_sync.agents.recall.passage_ranking import best_first
from pps_sync.agents.recall.relevance import relevance
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.pasting import is_by_user
from pps_sync.formats.query_dates import Period, asks_only_for_period, in_english, named_period
from pps_sync.formats.records import Record
from pps_sync.formats.times import wall_clock
from pps_sync.index.ranking.best_pieces import Piece
from pps_sync.index.scope import Scope
from pps_sync.layers.lessons.likeness import without_hiragana, wording_of

_KINDS = ("message", "action", "note", "fact", "meeting", "dictation", "journal", "anchor", "work")
# How many records to take from each index, how many passages to keep, and how many of the best of
# those to test for relevance.
_DEPTH, _CONSIDERED, _FIRST_FEW = 60, 70, 15
_MOST_CONVERSATIONS = 6
_MARGIN = 100  # characters reserved for the opening line of the hook's output
# For an explicit question about the past, and for a plain question: the relevance score
# (`_evidence`) that the best passage needs, and the most passages to give the agent.
_EXPLICIT, _PLAIN = (0.55, 7), (0.7, 4)
# An old turn is not quoted if a lesson may have made it out of date. The lesson must be more than
# _LATER_MS newer, and its relevance score for the turn must be at least _SAME_SUBJECT. The turn
# must be shorter than _ONE_SUBJECT characters, since a longer one may cover other subjects too.
_SAME_SUBJECT, _ONE_SUBJECT, _LATER_MS = 0.48, 300, 6 * 3_600_000
_WITHOUT_LESSON = 0.6  # this evidence is enough if no lesson answers the question
_AS_GOOD = 0.9  # a passage with this share of another's relevance score counts as just as good
_VERY_SURE = 0.9
_SURE_OF_NOTE = 0.8  # A note needs a high score, since a large vault has a page near any subject.
_SUBSTANTIAL = 60  # bytes; a shorter reply only says what the agent does next
# In bytes; a shorter reply that is followed by another only reports the agent's progress, and is
# not quoted.
_NARRATION = 160
_ANSWER = 260  # the most characters quoted from the turn that answers a passage
_CHINESE_ASKING = LazyPattern(
    "[为為]?什[么麼]|怎[么麼][样樣]?|哪[个個里裡些]?|多少|我[们們]|[的是了吗嗎呢]"
)
_PROPOSES = 0.6


def about_the_past(
    listener: Listener,
    prompt: str,
    exclude: Collection[str],
    told: Sequence[Item],
    *,
    is_explicit: bool,
) -> list[Item]:
    """Return the passages that answer a question, or else the work done on the days it names.

    The latest passage comes first, since it may overrule the others. A question that is not
    explicitly about the past may be about the current code, so it gets fewer and surer passages.
    """
    store, had = listener.store, listener.told_ids()
    period = named_period(in_english(prompt), store.clock())
    is_recap = period and asks_only_for_period(prompt)
    found = [] if is_recap else candidates(listener, prompt)
    found = [p for p in found if p.record.id not in exclude]
    found = [p for p in found if not listener.is_same_prompt(p.record, prompt)]
    # A bare command or edit answers only a question about what was done.
    found = [p for p in found if is_explicit or p.record.kind != "action"]
    pieces = [p for p in found if not listener.is_in_own_context(p.record)]
    evidence = max(map(_evidence, pieces[:_FIRST_FEW]), default=0)
    own = max((_evidence(p) for p in found if listener.is_in_own_context(p.record)), default=0)
    if not period and own >= _AS_GOOD * evidence > 0:
        return []  # the question is about this conversation, which the agent already has
    sure, most = _EXPLICIT if is_explicit else _PLAIN
    if evidence < (sure if told else min(sure, _WITHOUT_LESSON)):
        days = _work_in(listener, period) if period and (is_explicit or is_recap) else []
        return [item for item in days if item.id not in had]
    room = store.settings.prompt_characters - _MARGIN - sum(len(item.text or "") for item in told)
    # This hook call already gives the agent some lessons. Collect the main source turn of each, so
    # that the turn is not quoted as well.
    seen = {id for item in told for id in item.from_[:1]}
    chosen: dict[str, tuple[Piece, Item]] = {}
    best, *others = best_first(pieces, prompt)
    # A later change of mind seldom uses the question's words, so reserve a place for the latest
    # passage that is surely relevant.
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
    """Search for passages that match a prompt and that a hook may quote to this agent, best first.

    Passages from the agent's current conversation are included.
    """
    store = listener.store
    scopes = [Scope(listener.ns, _KINDS, project=listener.project, or_no_project=True)]
    # Turns without a project are never given to an agent that works in a project, and could crowd
    # out the candidates. So also search in the project alone, and use whichever search finds more.
    if listener.project and store.turns.any_without_project(listener.ns):
        scopes.append(scopes[0]._replace(or_no_project=False))
    found = (store.search.pieces(_subject_of(prompt), scope, _DEPTH) for scope in scopes)
    allowed = ([p for p in pieces if _may_quote(listener, p, prompt)] for pieces in found)
    return max(allowed, key=len)[:_CONSIDERED]


def _subject_of(question: str) -> str:
    """Drop the particles and question words of Japanese and Chinese, which no answer repeats."""
    if (japanese := without_hiragana(question)) != question:
        return japanese
    return _CHINESE_ASKING.sub(" ", question)


def _is_overruled(listener: Listener, piece: Piece) -> bool:
    """Tell whether a passage may be outdated, because a later lesson is on the same subject."""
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
    return listener.may_be_told(record) and not is_echo


def _evidence(piece: Piece) -> float:
    """Score how surely a passage is about the prompt. A single shared word counts for little."""
    words = piece.coverage * min(piece.words + 1, 4) / 4
    if piece.cosine is None:
        return 1.5 * words * (piece.words > 1 or piece.coverage > 0.9)
    return piece.cosine + 0.6 * words


def _passage(listener: Listener, piece: Piece) -> Item | None:
    """Format a passage's line, adding the reply to a request or the user's answer to a proposal."""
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
    """Return the later turns to quote after a passage, so that the passage does not mislead.

    A user's request gets the agent's last substantial reply, and an agent's proposal gets the
    user's answer. None means that the passage should not be quoted at all: it is an unanswered
    question or proposal, or a brief progress report.
    """
    record = piece.record
    later = [t for t in listener.store.turns.following(record, 60) if listener.may_be_told(t)]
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
