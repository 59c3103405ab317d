"""How long each view of `pps ui` takes to be drawn, in the system's Chromium."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator

import psutil

from benchmarks.generated import queries, subject
from benchmarks.generated_words import Words
from benchmarks.measuring import PPS, Figure
from benchmarks.scale_site import Site

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTLE_SECONDS = 5  # for the watcher's first scan
_MS_TO_DRAW = """route => new Promise(done => {
  const began = performance.now();
  const isDrawn = () => document.querySelector("#content:not([aria-busy]) > :not(.loading)")
    && (!document.querySelector("#drawing") || document.querySelector("canvas"));
  const check = () => isDrawn()
    ? requestAnimationFrame(() => done(performance.now() - began)) : setTimeout(check, 3);
  location.hash = "#/" + route;
  check();
})"""


def _routes() -> dict[str, list[str]]:
    """List each view's addresses. Some have two, since the first may have to build a graph."""
    words = Words()
    return {
        "Search": [f"search?q={query}" for query in queries(2, 1)],
        "Note": [f"item?id={name}" for name in words.rare[:2]],
        "Graph": [f"graph?name={subject(words, rank)}&depth=2" for rank in (0, 300)],
        "Start": ["start"],
        "Lessons": ["lessons"],
        "Conversations": ["conversations"],
        "Notes": ["notes"],
        "Timeline": ["timeline", "timeline?until=2025-10-01&kind=message"],
        "Sync": ["sync"],
    }


def views(site: Site) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    site.pps("index")
    command = [PPS, "ui", "--port", "0", "--json"]
    with (
        sync_playwright() as playwright,
        subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout is not None
            page = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=_QUIET,
                chromium_sandbox=os.geteuid() != 0,
            ).new_page()
            page.goto(json.loads(server.stdout.readline())["url"])
            page.wait_for_selector("a.row")
            time.sleep(_SETTLE_SECONDS)
            for view, routes in _routes().items():
                for which, route in zip(("first", "second"), routes, strict=False):
                    seconds = page.evaluate(_MS_TO_DRAW, route) / 1000
                    if page.get_by_text("This cannot be shown").count():
                        raise RuntimeError(f"{route}: {page.inner_text('#content')}")
                    yield Figure(f"{view}, {which}", seconds, "s")
            yield Figure(
                "Server's memory", psutil.Process(server.pid).memory_info().rss / 1e6, "MB"
            )
        finally:
            server.terminate()
