"""Builds the briefing that starts a conversation, from the user's rules and the recent work."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from pps_sync.agents.recall import recent_work
from pps_sync.agents.recall.instructions import already_given
from pps_sync.agents.recall.lines import Item, lesson_item, quote
from pps_sync.agents.recall.listener import CONTEXT_RESETS, Listener
from pps_sync.agents.recall.persona import persona_items
from pps_sync.errors import PpsError
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.projects.git import branch_at
from pps_sync.store.learned import project_names

RULES, KNOWN, RECENT = "Rules", "Worth knowing", "Recent work"
FOLLOW_RULES = "The Rules are the user's standing instructions. The rest is a record of the past."
OPENING = (
    f"# Memory\n{FOLLOW_RULES}\n"
    "When the user corrects you or states a lasting rule, call `remember`, with the [id] that it "
    "replaces, if any."
)

_FOR_SUBAGENT = "# Memory\nFollow these rules: they are the user's standing instructions."
_CONVERSATIONS = 3
_HEADINGS = 170  # characters reserved for headings and the count of omitted rules
# An unconfirmed lesson needs a `Lesson.importance` of _USUAL to be in the briefing, which is what
# the default weight gives. When room is short, a lesson that is not a rule needs _RECURRING, which
# the default weight reaches once the lesson has come up in two conversations.
_USUAL, _RECURRING = 2, 3
_WHY = {
    "person": "written by you",
    "agent": "saved by an agent",
    "client": "from a client's own memory",
    "project": "recorded for the project",
    "typed": "typed by you as a rule",
}


def brief(listener: Listener, source: str) -> str:
    """Return the start-up briefing. If the conversation is resumed, leave out the items that hooks
    have already given to the agent.

    `source` is the client's word for how the session began, such as "startup" or "compact".
    """
    if source in CONTEXT_RESETS:
        listener.forget_context(source)
    store = listener.store
    # a fork inherits its parent's briefing
    if not store.settings.startup_characters or source == "fork":
        return ""
    items, known = project_items(listener, store.settings.startup_characters - len(OPENING))
    had = listener.told_ids()
    every = [*persona_items(store, listener.ns, listener.project), *items]
    return listener.tell(source or "startup", OPENING, [i for i in every if i.id not in had], known)


def brief_subagent(listener: Listener) -> str:
    """Return the briefing for a sub-agent, which has only the rules."""
    room = listener.store.settings.startup_characters - len(_FOR_SUBAGENT) - _HEADINGS
    items, known = _lesson_items(listener, [o for o in listener.untold() if o.kind == "rule"], room)
    return listener.tell("subagent", _FOR_SUBAGENT, items, known) if room > 0 else ""


def project_items(listener: Listener, room: int) -> tuple[list[Item], list[str]]:
    """Fit the rules, other main lessons, project overview and recent work into `room` characters.

    Also return the ids of the lessons left out because the repository's instruction files say them.
    """
    recent = recent_work.worth_resuming(
        listener.store,
        listener.ns,
        listener.project,
        branch=branch_at(listener.place.root) if listener.place.root else None,
        but=listener.session,
        limit=_CONVERSATIONS,
    )
    room -= _HEADINGS
    work = _fitting(recent_work.as_items(recent, RECENT, "a recent conversation"), room // 3)
    page = _project_page(listener, room // 3)
    lessons, known = _lesson_items(listener, listener.lessons, room - _size([*work, *page]))
    return [*lessons, *page, *work], known


def _lesson_items(
    listener: Listener, lessons: Sequence[Lesson], room: int
) -> tuple[list[Item], list[str]]:
    """Choose the lessons for the start-up briefing: those that apply to most work.

    Hooks give the agent the other lessons later, when a prompt or an action makes them relevant.
    """
    known = already_given(lessons, listener.place.root, listener.client)
    left = [lesson for lesson in lessons if lesson.id not in known]
    weighty = [one for one in left if _is_confirmed(one) or one.importance >= _USUAL]
    items = [lesson_item(o, _why(o), RULES) for o in weighty if o.kind == "rule"]
    others = [o for o in weighty if o.kind != "rule" and (_is_confirmed(o) or o.weight >= _USUAL)]
    others = [one for one in others if not _waits_for_its_trigger(one)]
    # If all the other lessons fit, put them all in the briefing. Otherwise keep only confirmed or
    # recurring lessons.
    sizes = accumulate((_size([lesson_item(one, "")]) for one in others), initial=_size(items))
    if any(size > room for size in sizes):
        others = [one for one in others if _is_confirmed(one) or one.importance >= _RECURRING]
    items = _fitting([*items, *(lesson_item(one, _why(one), KNOWN) for one in others)], room)
    rules = [item for item in items if item.section == RULES]
    if more := sum(lesson.kind == "rule" for lesson in left) - len(rules):
        text = f"({more} more will come up when they apply; `search` finds them.)"
        rules.append(Item("more rules", RULES, "how many rules are left out", text))
    # Show the latest lesson first, since it may overrule earlier lessons.
    times = {one.id: one.t or 0 for one in others}
    records = sorted((i for i in items if i.section == KNOWN), key=lambda item: -times[item.id])
    return [*rules, *records], sorted(known)


def _waits_for_its_trigger(lesson: Lesson) -> bool:
    """Tell whether to leave a lesson out of the start-up briefing because a hook can give it later.

    That happens when the agent meets a command, error or file that the lesson names. Files that an
    LLM named are too unreliable for this, and an important lesson is never left to wait.
    """
    has_trigger = lesson.commands or lesson.error or (lesson.files and not lesson.is_learned)
    return bool(has_trigger) and lesson.importance < _RECURRING


def _is_confirmed(lesson: Lesson) -> bool:
    return lesson.is_confirmed or lesson.source == "project"


def _why(lesson: Lesson) -> str:
    times = f"{lesson.times} conversation{'s' * (lesson.times != 1)}"
    learned = f"learned from {times}" + ", and confirmed by you" * lesson.is_confirmed
    return _WHY.get(lesson.source, learned)


def _project_page(listener: Listener, room: int) -> list[Item]:
    """Quote the project's overview (blueprint) and open tasks for the briefing, if it has any."""
    store, project = listener.store, listener.project
    if project not in project_names(store):
        return []
    from pps_sync.projects.projects import Projects

    with suppress(PpsError):
        page = Projects(store).outline(project, lambda text: len(quote(text)) < room)
        if facts := page.partition("\n")[2]:
            return [Item(f"project:{project}", "Project", "this project's page", quote(facts))]
    return []


def _fitting(items: Sequence[Item], room: int) -> list[Item]:
    """Choose items in order up to a total of `room` characters, skipping each that is too long."""
    chosen = []
    for item in items:
        if (size := _size([item])) <= room:
            chosen.append(item)
            room -= size
    return chosen


def _size(items: Sequence[Item]) -> int:
    return sum(len(item.text or "") + 1 for item in items)
