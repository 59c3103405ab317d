"""Everything that a Memory says about a folder, in a form that can be compared."""

import tempfile

from msgspec.structs import replace

from pps_sync import Memory


def answers(memory, queries):
    status = memory.status()
    records = memory._engine.select("1 ORDER BY id")
    notes = [record.path for record in records if record.family == "document"]
    return {
        "records": records,
        "log": memory.log.show(),
        "links": [memory.links.of(path) for path in notes],
        "hits": {
            (query, mode): memory.search(query, limit=20, mode=mode)
            for query in queries
            for mode in ("keyword", "vector", "hybrid")
        },
        "status": replace(status, device="", reflection=None, vectors_pending=0),
    }


def fresh_answers(folder, queries):
    with tempfile.TemporaryDirectory() as home, Memory(folder, home=home) as memory:
        memory.index()
        return answers(memory, queries)


def found(memory, query, **options):
    """The paths of the keyword hits."""
    return [hit.path for hit in memory.search(query, mode="keyword", **options)]


def texts(memory):
    return [event["text"] for event in memory.log.show()]
