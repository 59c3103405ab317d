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
    projects: list[ProjectCounts]  # ordered by each project's latest conversation, newest first
    lessons: int
    lessons_for_everywhere: int
    conversations: int  # the total, including conversations that belong to no project


def read_overview(store: Store) -> Overview:
    """Count the conversations, and the lessons in force (not replaced or dropped), by project.

    All namespaces are counted together.
    """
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
