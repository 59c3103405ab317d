"""Runs a second process that indexes one batch's keywords while the next batch of files is read.

Feeding tantivy holds Python's interpreter lock, so a thread would gain nothing.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path


class KeywordWorker:
    """Starts and controls a second process that updates the keyword index during a long indexing
    run. If that process cannot be started or dies, the caller updates the index itself.
    """

    def __init__(self, generation: Path) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError, TypeError):  # sys.executable may be None in a host program
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, generation],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )

    def begin(self) -> bool:
        """Have the worker process add the newly catalogued records to the keyword index. Returns
        False if that process is not running.

        The caller must hold the index lock until `wait` returns.
        """
        if self._process is None or self._process.stdin is None:
            return False
        try:
            return self._process.stdin.write(b"\n") == 1
        except OSError:
            return False

    def wait(self) -> None:
        if self._process is not None and self._process.stdout is not None:
            self._process.stdout.read(1)

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process:
                process.kill()


def _serve(directory: Path) -> None:
    from pps_sync.index.generation import Generation

    indices = Generation(directory)
    while sys.stdin.buffer.read(1):
        indices.keywords.follow(indices.catalog)
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
