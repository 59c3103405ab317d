"""What the tests of lessons say, how a scripted LLM answers, and a sync tool in small."""

import json

from support import tree, write
from writers.llm_server import says

PROJECT = "lantern"
ASKED = "Please always run the linter before you commit anything"
RULE = "Run the linter before every commit."
HOUR_MS = 3_600_000


def converse(memory, *texts, session="s1", project=PROJECT, hours_ago=2, ns="personal"):
    """Log a conversation in which the user and the agent take turns. Gives the ids."""
    start = memory._store.clock() - int(hours_ago * HOUR_MS)
    shared = {"kind": "message", "ns": ns, "sessionId": session, "project": project}
    speakers = ({"role": "user", "author": "User"}, {"role": "assistant", "author": "Claude"})
    events = [
        {"t": start + at, "id": f"{session}-{start}-{at}", "text": text} | speakers[at % 2] | shared
        for at, text in enumerate(texts)
    ]
    memory._store.events.append(events, verbatim=True)
    return [event["id"] for event in events]


def proposal(text=RULE, quote="run the linter before you commit", **fields):
    return {"kind": "rule", "text": text, "quote": quote, "lines": [1], **fields}


def reply(*lessons, **fields):
    about = {"title": "Tidy the wick", "outcome": "It is trimmed.", "state": "done"}
    return says(json.dumps({**about, "lessons": lessons, **fields}))


def learn(memory, llm, *lessons, **fields):
    """Reflect, with an LLM that proposes these lessons."""
    llm.answer = reply(*lessons, **fields)
    return memory.reflect()


def standing(memory, **where):
    return [lesson.text for lesson in memory.lessons.list(**where)]


def found(memory, query):
    return [hit.text for hit in memory.search(query, mode="keyword")]


class Link:
    """Carries each folder's new, changed and deleted files to the other."""

    def __init__(self, one, other):
        self._sides, self._agreed = (one, other), tree(one.folder)

    def sync(self):
        trees = [tree(side.folder) for side in self._sides]
        for files, target in zip(trees, reversed(self._sides), strict=True):
            for path in files.keys() | self._agreed.keys():
                if path not in files:
                    (target.folder / path).unlink(missing_ok=True)
                elif files[path] != self._agreed.get(path):
                    write(target.folder, path, files[path])
        self._agreed = tree(self._sides[0].folder)
        for side in self._sides:
            side.index()
            side.upkeep()

    def agreed(self):
        """Sync, and give the statements that then stand on both devices."""
        self.sync()
        here, there = (side.lessons.list() for side in self._sides)
        assert here == there
        return sorted(lesson.text for lesson in here)
