"""Describes each of a project's conversations in one line, which gives its subject and outcome."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal

import msgspec

from pps_sync.agents.recall.lines import Item, cut, label, one_line, short_id
from pps_sync.formats.pasting import is_by_user, typed_spans
from pps_sync.formats.records import Record
from pps_sync.formats.times import MAX_TIME, MIN_TIME, local_day
from pps_sync.store.store import Store
from pps_sync.store.turns import Ends

_CONSIDERED = 10  # how many recent conversations the briefing chooses from
_SUBSTANTIAL = 40  # bytes; a shorter turn seldom names its subject
# The most characters quoted from a conversation's request, and from its last reply.
_REQUEST, _REPORT = 130, 220


State = Literal["unfinished", "done", "aside"]
_STATES: dict[str, State] = {"unfinished": "unfinished", "aside": "aside"}


class Conversation(msgspec.Struct, frozen=True):
    session: str
    t: int  # the time of its last turn
    branch: str | None
    title: str  # an LLM's title for the conversation or, until then, the start of the first request
    outcome: str  # an LLM's note of the outcome or, until then, the start of the last reply
    state: State | None  # None until an LLM has read the conversation
    id: str  # the id to pass to `read` for more
    from_: list[str] = msgspec.field(default=[], name="from")


def conversations(
    store: Store,
    ns: str,
    project: str | None,
    *,
    limit: int,
    span: tuple[int, int] = (MIN_TIME, MAX_TIME),
    but: str = "",
) -> list[Conversation]:
    """List a project's latest conversations within a span of time, the newest first."""
    sessions = [s for s in store.turns.latest_sessions(ns, project, span, limit + 1) if s != but]
    return outlines(store, ns, project, sessions[:limit])


def outlines(
    store: Store, ns: str, project: str | None, sessions: Sequence[str]
) -> list[Conversation]:
    """Describe these conversations, leaving out any in which nothing was asked."""
    outcomes = store.lessons.outcomes(ns, project, sessions)
    contexts = store.turns.contexts(ns, sessions)
    found = (
        _described(s, ends, outcomes.get(s), contexts.get(s, {}).get("branch"))
        for s, ends in zip(
            sessions, store.turns.ends_of_sessions(ns, sessions, project), strict=True
        )
    )
    return list(filter(None, found))


def worth_resuming(
    store: Store, ns: str, project: str | None, *, branch: str | None, but: str, limit: int
) -> list[Conversation]:
    """Choose the conversations for a briefing, starting with the latest on this branch."""
    recent = conversations(store, ns, project, limit=_CONSIDERED, but=but)
    work = [one for one in recent if one.state != "aside"] or recent
    # A conversation in which the agent ran and edited nothing may have been only a passing
    # question. So it ranks lower, until an LLM has classified it.
    active = (one for one in work if one.state or store.turns.has_acted(ns, one.session))
    likely = [*islice(active, limit), *work]
    own = [one for one in work if branch and one.branch == branch][:1]
    unfinished = [one for one in work if one.state == "unfinished"][:1]
    chosen = {one.session: one for one in (*own, *likely[:1], *unfinished, *likely)}
    first = list(chosen.values())[:limit]
    return own + [one for one in work if one in first and one not in own]


def as_items(described: Sequence[Conversation], section: str, why: str) -> list[Item]:
    """Make a line for each conversation."""
    items = []
    for one in described:
        about = label(local_day(one.t), f"on {one.branch}" if one.branch else "", short_id(one.id))
        title = f"{one.title} (unfinished)" if one.state == "unfinished" else one.title
        text = one_line(f"- {about} {title}" + f" → {one.outcome}" * bool(one.outcome))
        items.append(Item(one.id, section, why, text, one.from_))
    return items


def _described(
    session: str, ends: Ends, outcome: Record | None, branch: object
) -> Conversation | None:
    opening, ending = ends
    request, t = _request(opening), max((turn.t or 0 for turn in ending), default=0)
    if request is None:
        return None
    replies = [turn for turn in ending if not is_by_user(turn)]
    report = next((r for r in replies[::-1] if len(r.text.encode()) >= _SUBSTANTIAL), None)
    report = report or next(reversed(replies), None)
    cited = [request[0].id, *([report.id] if report else [])]
    where = session, t, branch if isinstance(branch, str) else None
    until = outcome.fields.get("until") if outcome else None
    if outcome and isinstance(until, int) and until >= t:
        state = outcome.fields.get("state")
        known = _STATES.get(str(state), "done")
        return Conversation(
            *where, str(outcome.fields.get("title")), outcome.text, known, cited[-1], cited
        )
    said = f"Agent: {cut(one_line(report.text), _REPORT)}" if report else ""
    if report and any(
        is_by_user(t)
        and t.id != request[0].id
        and (request[0].t or 0) < (t.t or 0) < (report.t or 0)
        for t in opening
    ):
        said = f"(other requests) → {said}"
    # The reply may be a proposal, so always show the user's answer to it.
    answer = (
        next((r for r in ending[ending.index(report) :] if is_by_user(r)), None) if report else None
    )
    if answer and answer.id != request[0].id:
        said, cited = f"{said} → User: {cut(_typed(answer), _REQUEST)}", [*cited, answer.id]
    return Conversation(*where, cut(request[1], _REQUEST), said, None, cited[:2][-1], cited)


def _request(opening: list[Record]) -> tuple[Record, str] | None:
    """Return the turn that states a conversation's task, with its text. None if nobody asked."""
    if opening and opening[0].text.startswith("#") and opening[0].fields.get("author") != "Agent":
        return opening[0], opening[0].text.partition("\n")[0].lstrip("# ")  # a plan's title
    prompts = [(turn, f"User: {_typed(turn)}") for turn in opening if is_by_user(turn)]
    substantial = (one for one in prompts if len(one[1].encode()) >= _SUBSTANTIAL)
    return next(substantial, next(iter(prompts), None))


def _typed(turn: Record) -> str:
    return one_line(" … ".join(turn.text[start:end] for start, end in typed_spans(turn)))
