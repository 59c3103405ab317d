"""A loopback server that speaks both HTTP APIs, and fails on request."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GOOD = json.dumps(
    {
        "facts": [{"type": "preference", "subject": "Ana", "value": "No peanuts", "lines": [1]}],
        "relations": [{"subject": "Ana", "predicate": "AVOIDS", "object": "peanuts", "lines": [1]}],
        "summary": "Ana avoids peanuts.",
        "Field State": "Ana avoids peanuts at the picnic.",
    }
)
_STOPS = {"done": ("stop", "end_turn"), "cut": ("length", "max_tokens")}
_STOPS["refused"] = ("content_filter", "refusal")


def says(text, stop="done"):
    def answer(handler):
        if handler.path.endswith("/chat/completions"):
            choice = {"message": {"content": text}, "finish_reason": _STOPS[stop][0]}
            handler.send(200, json.dumps({"choices": [choice]}))
        else:
            blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
            handler.send(200, json.dumps({"content": blocks, "stop_reason": _STOPS[stop][1]}))

    return answer


def quotes(handler):
    """A model that only repeats the start of the first line."""
    text = handler.texts[0][:40]
    fact = {"type": "topic", "subject": text, "value": text, "lines": [1]}
    facts = [fact] if re.search(r"\w", text) else []
    says(json.dumps({"facts": facts, "summary": text, "Field State": text}))(handler)


def status(code, message="No.", headers=()):
    return lambda handler: handler.send(code, json.dumps({"error": {"message": message}}), headers)


def hangs(handler):
    handler.server.closing.wait(30)


def hangs_up(handler):
    handler.close_connection = True


FAULTS = {  # the answer, whether the writer is then unavailable, the requests, and the message
    "time-out": (hangs, True, 3, "writer_timeout_seconds"),
    "rate limit": (status(429), True, 3, "429"),
    "come back tomorrow": (status(429, headers={"Retry-After": "86400"}), True, 1, "429"),
    "the same in ms": (status(429, headers={"Retry-After-Ms": "86400000"}), True, 1, "429"),
    "overloaded": (status(529), True, 3, "529"),
    "dropped": (hangs_up, True, 3, "cannot reach"),
    "spend limit": (
        status(400, "You have reached your specified API usage limits."),
        True,
        1,
        "limits",
    ),
    "bad key": (status(401), True, 1, "PPS_WRITER_KEY"),
    "no such model": (status(404), True, 1, "model's name"),
    "refusal": (says(GOOD, "refused"), False, 3, "refused"),
    "refusal in words": (says("I cannot help with that."), False, 3, "not a JSON object"),
    "cut-off": (says(GOOD, "cut"), False, 3, "cut off"),
    "too long": (status(400, "prompt is too long: 9 > 8"), False, 3, "writer_context_tokens"),
    "empty": (says(""), False, 3, "empty"),
    "other JSON": (says('{"answer": 4}'), False, 3, "the reply"),
    "web page": (lambda handler: handler.send(200, "<html>"), False, 3, "API's form"),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.material = self.body["messages"][-1]["content"]
        self.texts = [json.loads(t) for t in re.findall(r'(?m)^\[\d+\] .*?: (".*)$', self.material)]
        self.server.requests.append(self)
        (self.server.first.pop(0) if self.server.first else self.server.answer)(self)

    def send(self, code, body, headers=()):
        self.send_response(code)
        fields = {"Content-Type": "application/json", "Content-Length": len(body.encode())}
        for name, value in (fields | dict(headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class LlmServer(ThreadingHTTPServer):
    """Gives the answers in `first`, then `answer` every time."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.first, self.answer = [], [], says(GOOD)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def isolate(monkeypatch, server):
    """Keep the developer's keys out of a test, and make the default address the server's."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "PPS_WRITER_", "PPS_INTERNAL")):
            monkeypatch.delenv(name)
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, server.url)
    monkeypatch.setattr("keyring.get_password", lambda service, name: None)
