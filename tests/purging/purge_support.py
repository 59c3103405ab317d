"""What the tests of purging say, and how they look for it afterwards."""

import os

from support import tree, write

SECRET = "kelp7gull9rope"
SAID = f"We decided to set the router password to {SECRET} for the office."
OTHER = "We decided to paint the lighthouse yellow before the regatta in June."


def say(memory, text, session="s", **fields):
    fields = {"kind": "message", "author": "Ana", "role": "user", **fields}
    return memory.log.add(text, session_id=session, **fields)["id"]


def holders(text, *memories):
    """The files, and the versions in history, that hold a text in any case."""
    found, wanted = [], text.lower().encode()
    for memory in memories:
        history = memory._store.files.history
        versions = {f"{p}#{v.number}": v.data for p in history.paths() for v in history.of(p)}
        for files in (tree(memory.folder), tree(memory.home), versions):
            found += [path for path, data in files.items() if wanted in data.lower()]
    return found


def deliver(source, target, pattern="**/*"):
    for path in filter(os.path.isfile, source.folder.glob(pattern)):
        write(target.folder, path.relative_to(source.folder), path.read_bytes())
    target.index()
    target.upkeep()
