"""A second process for long runs: it indexes one batch's words while the next batch is read.

Feeding tantivy is Python's work, so a thread would only take turns with the reader.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path


class KeywordWorker:
    """Only a short cut: whatever it fails to do, the caller's own `follow` does later."""

    def __init__(self, generation: Path) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError, TypeError):  # an embedding program may have no interpreter to offer
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, generation],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )

    def begin(self) -> bool:
        """Have it follow the catalog; hold the index lock until `wait`. False if it is gone."""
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
