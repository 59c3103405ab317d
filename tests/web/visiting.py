"""A browser tab, and a plain client, for a server that the test itself started."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlencode

import pytest

from pps_sync.formats.lessons import Header
from pps_sync.layers.lessons.saving import save_lesson

NOON = 1_773_144_000_000  # on 10 March 2026, in UTC
COPY = "{}.sync-conflict-20260305-101500-ABCDEFG.md"

# A toast fades after some seconds, which a test on a slow machine must not depend on.
_KEEP_TOASTS = """{
  const later = setTimeout;
  window.setTimeout = (run, ms, ...rest) => (ms >= 8000 ? 0 : later(run, ms, ...rest));
}"""

west_of_utc = pytest.mark.parametrize("zone", ["America/Los_Angeles"], indirect=True)


class Visit:
    def __init__(self, browser, zone):
        self.context = browser.new_context(locale="en-GB", timezone_id=zone)
        self.context.add_init_script(_KEEP_TOASTS)
        self.page = self.context.new_page()
        self.address = None
        self.errors, self.requests = [], []
        self._allowed = []
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.context.on("console", self._on_console)

    def _on_console(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(f"{message.text} {message.location.get('url')}")

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.address.port}"

    def open(self, view="search", **params):
        if self.page.url == "about:blank":
            self.page.goto(self.address.url)
        self.page.goto(f"{self.origin}/#/{view}{'?' * bool(params)}{urlencode(params)}")
        return self.page

    def allow_error(self, words):
        """Chromium logs every refused or failed request as an error."""
        self._allowed.append(words)

    def close(self):
        self.context.close()
        errors = [e for e in self.errors if not any(words in e for words in self._allowed)]
        assert not errors, errors
        for url in self.requests:
            assert url.removeprefix("blob:").startswith(f"{self.origin}/"), url
            assert self.address.token not in url.partition("#")[0], url


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def request(address, path, *, method="GET", body=None, **headers):
    """Status, headers and body. The token is sent unless `Authorization` is given, or is None."""
    headers = {"Authorization": f"Bearer {address.token}"} | headers
    with closing(http.client.HTTPConnection("127.0.0.1", address.port, timeout=60)) as client:
        client.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
        reply = client.getresponse()
        return reply.status, reply.headers, reply.read()


def ask(address, name, /, **params):
    status, _, body = request(address, f"/api/{name}?{urlencode(params)}")
    assert status == 200, body
    return json.loads(body)


def say(memory, text, session, project, role="user"):
    turn = {"kind": "message", "ns": "personal", "text": text, "role": role}
    return memory._store.events.append([turn | {"sessionId": session, "project": project}])[0]["id"]


def learn(memory, text, quote, *, session=None, project="orrery", **header):
    """Store a turn, and a lesson that rests on it, as the lessons job would."""
    turn = say(memory, f"Please note that {quote}.", session or text, project)
    header = Header(quote=quote, evidence=[turn], times=1, writer="command:test", **header)
    return save_lesson(memory._store, text, header, project=project, ns="personal", t=NOON)[0]


def rewrite(file, text):
    """Replace a file's text in one step, so that the open page cannot see it half written."""
    draft = file.with_name(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)


def type_in(box, text):
    """Replace what a box holds, by real key presses."""
    box.press("Control+A")
    box.press_sequentially(text)


def retype(page, text):
    """Replace the text in the open dialog, and save it, by real key presses."""
    type_in(page.locator("dialog textarea:focus"), text)
    page.keyboard.press("Control+Enter")
