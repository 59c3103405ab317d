"""Shows the progress of long work on stderr: a bar on a terminal, else an occasional line."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Seconds before progress first appears, and between lines when stderr is not a terminal.
_SHOWN_AFTER, _LINE_EVERY = 0.7, 10.0


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._stage = ""
        self._began = self._printed = time.monotonic()

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *_: object) -> None:
        self._hide()

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._stage or done >= total:
            self._hide()
            self._stage, self._began, self._printed = stage if done < total else "", now, now
        elif now - self._began < _SHOWN_AFTER:
            pass
        elif sys.stderr.isatty():
            bar = self._bar or self._show(stage)
            bar.update(bar.task_ids[0], completed=done, total=total)
        elif now - self._printed > _LINE_EVERY:
            self._printed = now
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    def _show(self, stage: str) -> "Progress":
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task(stage)
        self._bar.start()
        return self._bar

    def _hide(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.stop()
