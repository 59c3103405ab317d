import os
import shutil
import time

import pytest
from sync_harness import require_tool

from pps_sync import Memory
from pps_sync.web.server import serving
from web.visiting import Visit

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")  # no longer: its event loop would break `asyncio.run` elsewhere
def browser():
    require_tool("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # only ends a failing test
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=_QUIET,
            chromium_sandbox=os.geteuid() != 0,
        )
        yield chromium
        chromium.close()


@pytest.fixture
def address(memory):
    with serving(memory, 0) as served:
        yield served


@pytest.fixture
def zone(request, monkeypatch):
    """Of the browser and the server: UTC, unless the test is marked with `west_of_utc`."""
    name = getattr(request, "param", "UTC")
    if not hasattr(time, "tzset"):
        pytest.skip("needs to set the time zone")
    with monkeypatch.context() as patched:
        patched.setenv("TZ", name)
        time.tzset()
        yield name
    time.tzset()


@pytest.fixture
def tab(browser, zone):
    """Every test that uses it also proves that no error was logged and no request left."""
    visit = Visit(browser, zone)
    yield visit
    visit.close()


@pytest.fixture
def interception(tab):
    """Switch interception on before the page loads. Every test that calls `page.route` needs this,
    since a page that is already open may send a request before its first route takes effect.
    """
    tab.page.route("**/never-requested", lambda route: route.abort())


@pytest.fixture
def site(fake_model, memory, address, tab):
    """A tab on an empty folder. What a test writes there shows once it is indexed."""
    tab.address = address
    yield tab
    tab.page.close()  # before the server goes


@pytest.fixture
def sample_site(fake_model, sample, home, tab):
    with Memory(sample, home=home) as memory, serving(memory, 0) as tab.address:
        memory.index()
        yield tab
        tab.page.close()
