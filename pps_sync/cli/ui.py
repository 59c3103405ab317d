"""Defines `pps ui`."""

import sys
import threading
import time
from contextlib import ExitStack

import click

from pps_sync.cli.common import catch_stop_signals, json_option, residing, say


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8203,
    show_default=True,
    help="On 127.0.0.1; 0 takes any free one.",
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option("--no-vectors", is_flag=True, help="Index keywords and links only.")
@json_option
def ui(port: int, no_open: bool, no_vectors: bool, as_json: bool) -> None:
    """Serve a local web page for reading and correcting the memory, until Ctrl-C or SIGTERM."""
    import json

    from pps_sync.web.desktop import opened_in_browser
    from pps_sync.web.server import serving

    signals = catch_stop_signals()

    is_indexed = threading.Event()
    with (
        residing(vectors=not no_vectors) as residence,
        residence.memory() as memory,
        serving(memory, port, is_indexed.is_set) as address,
        ExitStack() as until_the_end,
    ):
        # Print a single line even as JSON, so that a script can read it while the server runs.
        say(json.dumps(address._asdict()) if as_json else address.url)
        sys.stdout.flush()
        print(f"Showing {memory.folder}; Ctrl-C stops it.", file=sys.stderr, flush=True)
        if not (no_open or as_json) and sys.stdout.isatty():
            until_the_end.enter_context(opened_in_browser(address.url))
        while not signals and not residence.is_watched():
            time.sleep(0.02)
        is_indexed.set()
        while not signals:
            time.sleep(0.2)
