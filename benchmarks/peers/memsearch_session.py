"""Run by memsearch's own Python: it has no server, and its store admits one process at a time."""

import asyncio
import json
import sys
import time
from pathlib import Path

from memsearch import MemSearch  # type: ignore[import-not-found]


async def main(model: str, notes: str) -> None:
    """Answers each line of stdin, a query, with a line of JSON: seconds taken and the hits."""
    with MemSearch([notes], embedding_provider="onnx", embedding_model=model) as memory:
        watcher = memory.watch()
        try:
            for query in sys.stdin:
                started = time.perf_counter()
                hits = await memory.search(query.strip())
                seconds = time.perf_counter() - started
                text = "\n".join(f"{Path(hit['source']).name} {hit['content']}" for hit in hits)
                print(json.dumps([seconds, text]), flush=True)
        finally:
            watcher.stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
