"""Counts a folder's lessons and conversations by project, for `pps status` and `pps setup`."""

from collections import Counter

import msgspec

from pps_sync.formats.events import DEFAULT_NAMESPACE
from pps_sync.formats.records import project_key
from pps_sync.layers.lessons.standing import standing_lessons
from pps_sync.store.store import Store


class ProjectCounts(msgspec.Struct, frozen=True):
    name: str
    lessons: int
    conversations: int


class Overview(msgspec.Struct, frozen=True):
    projects: list[ProjectCounts]  # the one with the latest conversation first
    lessons: int
    lessons_for_everywhere: int
    conversations: int  # those outside any project too


def read_overview(store: Store) -> Overview:
    """Count the lessons that stand and the conversations, in all namespaces together."""
    standing = {
        (lesson.id, project_key(lesson.project))
        for ns in {DEFAULT_NAMESPACE, *store.census.namespaces()}
        for lesson in standing_lessons(store, ns, None)
    }
    lessons = Counter(project for _, project in standing)
    conversations = store.turns.conversation_counts()
    names = dict.fromkeys([*conversations, *store.census.projects()])
    return Overview(
        projects=[ProjectCounts(n, lessons[n], conversations[n]) for n in names if n],
        lessons=lessons.total(),
        lessons_for_everywhere=lessons[None],
        conversations=conversations.total(),
    )
