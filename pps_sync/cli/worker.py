"""Runs the child process in which a server that is not the folder's watcher does its writes.

See resident/workers.py. Its argument is the folder.
"""

import sys
from typing import Any

from pps_sync.cli.handlers import HANDLERS
from pps_sync.cli.reporting import run_reporting
from pps_sync.memory import Memory
from pps_sync.resident.server import Request
from pps_sync.resident.workers import serve_parent


def _handle(op: str, arguments: dict[str, Any]) -> Any:
    with Memory(sys.argv[1], catch_up=False) as memory:
        return HANDLERS[op](memory, Request(op, arguments)).result


if __name__ == "__main__":
    sys.exit(run_reporting(lambda: serve_parent(_handle)))
