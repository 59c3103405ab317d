"""An `openai:` model, against a local server that speaks the API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import FakeEmbedder, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, ModelUnavailable
from pps_sync.home.settings import Settings, save_setting
from pps_sync.index.embedders import make_embedder

KEY = "lantern-0123456789"
FERRY = "knowledge/Ferry.md"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, self.headers["Authorization"], body))
        if server.is_stuck:
            server.finished.wait()
            return
        texts = body["input"]
        rows = [
            {"index": n, "embedding": (3 * row).tolist()}
            for n, row in enumerate(server.model.embed(texts))
        ]
        status, answer = server.answer or (200, json.dumps({"data": rows[::-1]}))
        if not all(0 < len(text) <= server.longest for text in texts):
            status, answer = 400, "the input length exceeds the context length"
        if any("squid" in text for text in texts):
            status, answer = 500, "json: unsupported value: NaN"
        if server.limits:
            server.limits -= 1
            status, answer = 429, "slow down"
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("PPS_MODEL_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.model, server.requests, server.finished = FakeEmbedder(), [], threading.Event()
        server.answer, server.is_stuck, server.longest = None, False, 10_000
        server.limits = 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def device(server, folder, home):
    Memory.init(folder, home=home)
    write(folder, FERRY, "The ferry leaves the north pier at dawn.")
    write(folder, "knowledge/Dome.md", "Grease the shutter monthly.")
    save_setting(home / "settings.toml", "model", "openai:tiny:latest")
    save_setting(home / "settings.toml", "model_url", server.url)
    with Memory(folder, home=home) as memory:
        memory.index()
    return {"folder": folder, "home": home}


def connect(server, cache, **settings):
    embedder = make_embedder("openai:tiny", cache, Settings(model_url=server.url, **settings))
    embedder.fingerprint(download=True)
    return embedder


def test_rows_are_in_order_of_unit_length_and_prompted(server, tmp_path):
    embedder = connect(server, tmp_path, model_query_prompt="ask ", model_document_prompt="tell ")
    texts = [f"buoy {n}" for n in range(70)]
    assert np.allclose(embedder.embed(texts), server.model.embed([f"tell {t}" for t in texts]))
    assert np.allclose(embedder.embed_query("tea"), server.model.embed_query("ask tea"))
    assert {request[:2] for request in server.requests} == {("/v1/embeddings", f"Bearer {KEY}")}
    assert embedder.is_multilingual and embedder.token_vectors(texts) is None


def test_odd_and_overlong_texts_do_not_stop_the_rest(server, tmp_path):
    server.longest = 600
    rows = connect(server, tmp_path).embed(["", "half \ud83d", "word " * 50_000, "tea"])
    assert np.allclose(rows[2:], server.model.embed(["word " * 100, "tea"]))


def test_a_text_that_the_server_always_fails_on_stops_no_other(device, server, folder):
    write(folder, "knowledge/Squid.md", "A squid came up in the net.")
    write(folder, "knowledge/Tea.md", "Tea is served at four.")
    with Memory(**device) as memory:
        memory.index()
        assert memory.status().model_problem is None
        assert memory.search("tea at four", mode="vector")[0].path == "knowledge/Tea.md"
        assert memory.search("squid")[0].path == "knowledge/Squid.md"


def test_a_rate_limit_is_waited_out(server, tmp_path):
    embedder = connect(server, tmp_path)
    server.limits = 2
    assert np.allclose(embedder.embed(["tea"]), server.model.embed(["tea"]))


def test_openais_key_and_a_proxy_are_not_used_for_a_local_server(server, tmp_path, monkeypatch):
    monkeypatch.delenv("PPS_MODEL_KEY")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("http_proxy", server.url)  # a proxy would be sent the whole address
    monkeypatch.setenv("no_proxy", "")
    connect(server, tmp_path)
    assert [request[:2] for request in server.requests] == [("/v1/embeddings", None)]


@pytest.mark.parametrize(
    ("status", "body", "remedy"),
    [
        (401, f"wrong key {KEY}", "set PPS_MODEL_KEY"),
        (404, "no such model", "that it has tiny"),
        (400, "not for embedding", "is an embedding model"),
        (500, "broken", "again later"),
        (429, "slow down", "again later"),
        (503, "busy", "again later"),
        (307, "", "check model_url"),
        (200, f"<html>{KEY}", "a vector for each text"),
        (200, '{"data": [{"embedding": [1]}]}', "a vector for each text"),
    ],
)
def test_a_refusal_has_its_remedy_and_never_the_key(status, body, remedy, server, tmp_path):
    embedder = connect(server, tmp_path)
    server.answer = status, body
    with pytest.raises(ModelUnavailable, match=remedy) as raised:
        embedder.embed(["tea", "chess"])
    assert KEY not in str(raised.value)
    assert {request[0] for request in server.requests} == {"/v1/embeddings"}


def test_the_address_must_be_set_and_may_hold_no_login(tmp_path):
    with pytest.raises(InvalidInput, match="pps config model_url"):
        make_embedder("openai:tiny", tmp_path)
    with pytest.raises(InvalidInput, match="PPS_MODEL_KEY") as raised:
        save_setting(tmp_path / "settings.toml", "model_url", f"http://me:{KEY}@localhost/v1")
    assert KEY not in str(raised.value) and not list(tmp_path.iterdir())


def test_search_uses_the_server_and_no_file_holds_the_key(device, server):
    server.requests.clear()
    with Memory(**device) as memory:
        assert memory.status().model_problem is None and not server.requests
        assert memory.search("north pier", mode="vector")[0].path == FERRY
    assert [body["model"] for *_, body in server.requests] == ["tiny:latest"]
    assert not any(
        KEY.encode() in data for place in device.values() for data in tree(place).values()
    )


@pytest.mark.parametrize("other", [{"name": "other"}, {"dimensions": 32}])
def test_a_model_swapped_behind_its_name_is_never_mixed_in(other, device, server):
    server.model = FakeEmbedder(**other)
    with Memory(**device) as memory, pytest.raises(ModelUnavailable, match="another model"):
        memory.search("north pier", mode="vector")
    with Memory(**device) as memory:
        assert memory.index().embedded >= 2
        assert memory.search("north pier", mode="vector")[0].path == FERRY


def test_a_hook_answers_by_keyword_when_the_server_hangs(device, server):
    server.is_stuck = True
    server.requests.clear()
    prompt = "When does the ferry leave the north pier?"
    call = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    done = run_pps("hook", input=json.dumps(call), **device)
    assert "at dawn" in done.stdout and len(server.requests) == 1


def test_only_a_hurried_search_gives_up_early(device, server, monkeypatch):
    monkeypatch.setattr("pps_sync.index.embedders.endpoint._HURRIED_SECONDS", 0)
    with Memory(**device) as memory:
        memory.search("north pier")
        assert memory.status().model_problem is None
        memory.recall("north pier", quick=True)
        assert "did not answer in time" in memory.status().model_problem


def test_with_the_server_gone_keywords_answer_and_doctor_says_why(device, server):
    server.shutdown()
    server.server_close()
    with Memory(**device) as memory:
        assert memory.search("north pier")[0].path == FERRY
    assert "cannot reach" in run_pps("doctor", check=False, **device).stdout
