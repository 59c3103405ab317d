"""Runs the child process that carries out an MCP server's writes to the memory.

It is used when another process watches the folder, so that the MCP server itself stays small; see
resident/workers.py. The only command-line argument is the memory folder.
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
