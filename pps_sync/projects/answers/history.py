"""Finds the files that were edited when a task like this one came up in a conversation."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

from pps_sync.formats.records import Record
from pps_sync.projects.answers.ranking import path_words, rank, weigh
from pps_sync.store.store import Store

_TURNS_READ = 40
_MATCHED_CHARS = 1_500  # characters of a turn to match; a longer text contains many words by chance
# An edit is weaker evidence the longer it came after the turn that resembles the task. The edited
# file's score is multiplied by this for each user prompt, such as "yes, go on", in between.
_DECAY = 0.5
_REPLY_SHARE = 0.7
# The highest score, out of 1, that a file can get from its edits in one conversation. Edits in
# further conversations raise the score towards 1.
_SESSION_WEIGHT = 0.6
_PATH_SHARE = 0.5


def edited_for(store: Store, project: str, task: str) -> dict[str, float]:
    """Score files from 0 to 1 by whether they were edited for tasks similar to `task`."""
    scope = store.search.scope(None, "message", None, None)._replace(project=project)
    turns = [hit.record for hit in store.search.ranked(task, scope, _TURNS_READ, "keyword")]
    by_session: dict[tuple[str, str], list[tuple[float, Record]]] = defaultdict(list)
    for likeness, turn in rank(task, turns, lambda turn: weigh((turn.text[:_MATCHED_CHARS], 1))):
        by_session[turn.ns or "", str(turn.fields.get("sessionId"))].append((likeness, turn))
    edits = store.events.edits(project)
    doubt: dict[str, float] = defaultdict(lambda: 1.0)
    for (ns, session), alike in by_session.items():
        own = [edit for edit in edits if edit.fields.get("sessionId") == session]
        prompts = store.turns.prompt_times(ns, session) if own else []
        for file, score in _near(alike, own, prompts).items():
            doubt[file] *= 1 - _SESSION_WEIGHT * score
    files = sorted({file for edit in edits for file in _files(edit)})
    for score, file in rank(task, files, path_words):
        doubt[file] *= 1 - _PATH_SHARE * score
    return {file: 1 - left for file, left in doubt.items()}


def _near(
    turns: list[tuple[float, Record]], edits: list[Record], prompts: list[int]
) -> dict[str, float]:
    """Score the files that were edited in one conversation, as evidence of where a task belongs.

    `turns` are the conversation's turns that resemble the task, each with its similarity, and
    `prompts` are the times of the user's prompts. A file scores higher the more similar the turn,
    and the fewer prompts (at most two) came between that turn and the edit.
    """
    scores: dict[str, float] = {}
    for likeness, turn in turns:
        share = 1 if turn.fields.get("role") == "user" else _REPLY_SHARE
        exchange = bisect_right(prompts, turn.t or 0)
        for edit in edits:
            if 0 <= (later := bisect_right(prompts, edit.t or 0) - exchange) <= 2:
                score = likeness**2 * share * _DECAY**later
                scores |= {file: max(score, scores.get(file, 0)) for file in _files(edit)}
    return scores


def _files(edit: Record) -> Iterator[str]:
    files = edit.fields.get("files")
    return (file for file in (files if isinstance(files, list) else ()) if isinstance(file, str))
