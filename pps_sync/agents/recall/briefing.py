"""The briefing with which a conversation starts: the user's rules, and the recent work."""

from collections.abc import Sequence
from contextlib import suppress

from pps_sync.agents.recall import recent_work
from pps_sync.agents.recall.instructions import already_given
from pps_sync.agents.recall.lines import Item, lesson_item, quote
from pps_sync.agents.recall.listener import FORGETTING, Listener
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
_HEADINGS = 170  # characters, with the line that says how many rules are left out
_USUAL, _RECURRING = 2, 3  # the importance of a lesson on some work; and if it came up twice
_WHY = {
    "person": "written by you",
    "agent": "saved by an agent",
    "client": "from a client's own memory",
    "project": "recorded for the project",
    "typed": "typed by you as a rule",
}


def brief(listener: Listener, source: str) -> str:
    """Give the briefing, less what a resumed conversation still has. `source` is the client's."""
    if source in FORGETTING:
        listener.forget_context(source)
    store = listener.store
    if not store.settings.startup_characters or source == "fork":  # a fork has its parent's
        return ""
    items, known = project_items(listener, store.settings.startup_characters - len(OPENING))
    had = listener.had()
    every = [*persona_items(store, listener.ns, listener.project), *items]
    return listener.tell(source or "startup", OPENING, [i for i in every if i.id not in had], known)


def brief_subagent(listener: Listener) -> str:
    """Give the rules alone."""
    room = listener.store.settings.startup_characters - len(_FOR_SUBAGENT) - _HEADINGS
    items, known = _lesson_items(listener, [o for o in listener.untold() if o.kind == "rule"], room)
    return listener.tell("subagent", _FOR_SUBAGENT, items, known) if room > 0 else ""


def project_items(listener: Listener, room: int) -> tuple[list[Item], list[str]]:
    """Fit the rules, other main lessons, project page and recent work into `room` characters.

    Also gives the ids of the lessons that are left out since the repository's own files have them.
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
    page = _fitting(_project_page(listener), room // 3)
    lessons, known = _lesson_items(listener, listener.lessons, room - _size([*work, *page]))
    return [*lessons, *page, *work], known


def _lesson_items(
    listener: Listener, lessons: Sequence[Lesson], room: int
) -> tuple[list[Item], list[str]]:
    """Choose the lessons that hold for most work. The others come up when they apply."""
    known = already_given(lessons, listener.place.root, listener.client)
    left = [lesson for lesson in lessons if lesson.id not in known]
    weighty = [one for one in left if _is_vouched_for(one) or one.importance >= _USUAL]
    items = [lesson_item(o, _why(o), RULES) for o in weighty if o.kind == "rule"]
    others = [o for o in weighty if o.kind != "rule" and (_is_vouched_for(o) or o.weight >= _USUAL)]
    others = [one for one in others if not _waits_for_its_trigger(one)]
    # While a project has learned little, all of that is told. Later, only what keeps mattering.
    if _size([*items, *(lesson_item(one, "") for one in others)]) > room:
        others = [one for one in others if _is_vouched_for(one) or one.importance >= _RECURRING]
    items = _fitting([*items, *(lesson_item(one, _why(one), KNOWN) for one in others)], room)
    rules = [item for item in items if item.section == RULES]
    if more := sum(lesson.kind == "rule" for lesson in left) - len(rules):
        text = f"({more} more will come up when they apply; `search` finds them.)"
        rules.append(Item("more rules", RULES, "how many rules are left out", text))
    times = {one.id: one.t or 0 for one in others}  # the latest first, since it may overrule
    records = sorted((i for i in items if i.section == KNOWN), key=lambda item: -times[item.id])
    return [*rules, *records], sorted(known)


def _waits_for_its_trigger(lesson: Lesson) -> bool:
    """Whether a lesson will come up by itself in time. An LLM's files are too unsure for that."""
    has_trigger = lesson.commands or lesson.error or (lesson.files and not lesson.is_learned)
    return bool(has_trigger) and lesson.importance < _RECURRING


def _is_vouched_for(lesson: Lesson) -> bool:
    return lesson.is_confirmed or lesson.source == "project"


def _why(lesson: Lesson) -> str:
    times = f"{lesson.times} conversation{'s' * (lesson.times != 1)}"
    learned = f"learned from {times}" + ", and confirmed by you" * lesson.is_confirmed
    return _WHY.get(lesson.source, learned)


def _project_page(listener: Listener) -> list[Item]:
    """Quote the project's blueprint and open tasks, if it has any. Its decisions are lessons."""
    store, project = listener.store, listener.project
    if project not in project_names(store):
        return []
    from pps_sync.projects.projects import Projects

    with suppress(PpsError):
        page = Projects(store).briefing(project).partition("\nRecent decisions:")[0]
        if facts := page.partition("\n")[2]:
            return [Item(f"project:{project}", "Project", "this project's page", quote(facts))]
    return []


def _fitting(items: Sequence[Item], room: int) -> list[Item]:
    """Take each item that still fits, in order."""
    chosen = []
    for item in items:
        if (size := _size([item])) <= room:
            chosen.append(item)
            room -= size
    return chosen


def _size(items: Sequence[Item]) -> int:
    return sum(len(item.text or "") + 1 for item in items)
