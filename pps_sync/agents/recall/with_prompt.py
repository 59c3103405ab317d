"""Chooses the lessons to give an agent along with the user's prompt. Usually none is relevant.

Earlier conversations are quoted only if the prompt asks about the past.
"""

from collections.abc import Collection, Sequence

from pps_sync.agents.recall.at_action import for_error
from pps_sync.agents.recall.intents import intents_of, sentences_of
from pps_sync.agents.recall.lines import Item, lesson_item
from pps_sync.agents.recall.listener import Listener
from pps_sync.agents.recall.relevance import relevance
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.privacy import without_private
from pps_sync.formats.text import scrub
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.store.store import Store

_OPENING = "From memory (a record of the past; `read` with an id gives more):"
_READ = 2_000  # how many characters of a prompt are read
_MOST_LESSONS = 3
_LONGEST_QUESTION = 250  # in characters; a longer prompt is a task, even if it ends in a question
# The classifier's probabilities from which a prompt counts as small talk, and as a question about
# the past in a conversation's first prompt and in a later one.
_IS_CHAT, _ASKS_AT_FIRST, _ASKS_LATER = 0.5, 0.4, 0.8
_ASKS_UNMARKED = 0.6  # what a question about the project needs if it has no question mark
# In a first prompt, these words can only be about an earlier conversation.
_ABOUT_US = LazyPattern(r"(?i)\bdid(?:n['’]?t)? (?:you|we|i)\b")
# The relevance that a lesson needs. A question has a lower threshold, since it wants an answer, and
# so has a conversation's first prompt, since it sets the task and the agent knows nothing yet.
_FOR_QUESTION, _FOR_FIRST, _FOR_LATER = 0.3, 0.38, 0.49
# A lesson after the best must exceed the threshold by _MORE. Unless the prompt is a question, whose
# answer is often the second best, it must also reach this share of the best score.
_MORE, _OF_THE_BEST = 0.08, 0.85


def with_prompt(listener: Listener, prompt: str, exclude: Collection[str] = ()) -> str:
    """Return the text to give an agent with a prompt, omitting the ids in `exclude`."""
    prompt = without_private(scrub(prompt)).strip()[:_READ]
    room = listener.store.settings.prompt_characters - len(_OPENING)
    if not prompt or room <= 0 or intents_of(prompt).chat >= _IS_CHAT:
        return ""
    is_first = listener.is_first_prompt(prompt)
    past, question = _asking(prompt)
    # Later in a conversation, a question is nearly always about that conversation.
    is_explicit = past >= (_ASKS_AT_FIRST if is_first else _ASKS_LATER)
    is_plain = False
    if is_first and len(prompt) <= _LONGEST_QUESTION:
        is_explicit |= bool(_ABOUT_US.search(prompt))
        is_plain = question >= (_ASKS_AT_FIRST if {*"?？"} & {*prompt} else _ASKS_UNMARKED)
    is_question = is_explicit or is_plain
    threshold = _FOR_QUESTION if is_question else _FOR_FIRST if is_first else _FOR_LATER
    found = [*for_error(listener, prompt, None), *_lessons(listener, prompt, threshold)]
    items = list({item.id: item for item in found[::-1]}.values())[::-1][:_MOST_LESSONS]
    if is_question:
        from pps_sync.agents.recall.past import about_the_past

        items += about_the_past(listener, prompt, exclude, told=items, is_explicit=is_explicit)
    fitting = []
    for item in items:
        if (size := len(item.text or "") + 1) <= room and item.id not in exclude:
            fitting.append(item)
            room -= size
    return listener.tell("prompt", _OPENING, fitting)


def _asking(prompt: str) -> tuple[float, float]:
    """Return the probabilities that a prompt asks about the past, and about the past or project.

    The whole prompt and its last two sentences are each classified, and the highest counts.
    """
    last = [sentence[0] for sentence in sentences_of(prompt)[-2:]]
    intents = [intents_of(text) for text in dict.fromkeys([prompt, *last])]
    return max(one.past for one in intents), max(one.past + one.question for one in intents)


def most_relevant(
    store: Store, lessons: Sequence[Lesson], prompt: str, threshold: float = _FOR_QUESTION
) -> list[Lesson]:
    """Choose the few lessons that bear most on a prompt, the best first."""
    scores = relevance(store, lessons, prompt) if lessons else []
    ranked = sorted(zip(scores, lessons, strict=True), key=lambda pair: -pair[0])
    if not ranked or ranked[0][0] < threshold:
        return []
    best = ranked[0][0]
    near_best = _OF_THE_BEST * best if threshold > _FOR_QUESTION else 0
    least = min(max(threshold + _MORE, near_best), best)
    return [lesson for score, lesson in ranked[:_MOST_LESSONS] if score >= least]


def _lessons(listener: Listener, prompt: str, threshold: float) -> list[Item]:
    """Return lines for the lessons most relevant to a prompt, except lessons that the agent already
    has.

    Those lessons still take part in the ranking, so that weaker lessons do not move up.
    """
    untold = {lesson.id for lesson in listener.untold()}
    best = most_relevant(listener.store, listener.lessons, prompt, threshold) if untold else []
    return [lesson_item(one, "it bears on the prompt") for one in best if one.id in untold]
