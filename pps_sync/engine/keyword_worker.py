"""Runs a second process that indexes keywords while the first goes on reading files.

Feeding tantivy holds Python's interpreter lock, so a thread would gain nothing.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


class KeywordWorker:
    """Starts and controls a second process that updates the keyword index during a long indexing
    run. That process may fail to start or die, so the caller updates the index itself at the end.
    """

    def __init__(self, generation: Path, state: Path) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError, TypeError):  # sys.executable may be None in a host program
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, generation, state],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )

    def notify(self) -> None:
        """Tell the worker that the catalog has new records."""
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError):
                self._process.stdin.write(b"\n")

    def finish(self) -> None:
        """Wait until the worker has caught up with the catalog and ended."""
        if self._process is not None:
            self._process.communicate()

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process:
                process.kill()


def _serve(directory: Path, state: Path) -> None:
    from pps_sync.home.state import State
    from pps_sync.index.generation import Generation

    indices, lock = Generation(directory), State(state).lock("keywords")
    keywords = indices.keywords
    while os.read(sys.stdin.fileno(), 4096):  # every notification since the last commit
        with suppress(TimeoutError), lock.acquire(blocking=False):  # or another process does it
            keywords.follow(indices.catalog)
    indices.close()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Path(sys.argv[2]))
