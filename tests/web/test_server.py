import hashlib
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import PPS, eventually, pps_env, run_pps, tree, write

import pps_sync.web
from pps_sync.web.api import api_routes
from pps_sync.web.server import Address, serving
from web.visiting import ask, request

pytestmark = pytest.mark.usefixtures("fake_model")


def test_every_data_route_needs_this_runs_token(memory, address):
    with serving(memory, 0) as other_run:
        wrong = [None, "", "Bearer ", "Bearer é", address.token, f"Bearer {other_run.token}"]
    for route in api_routes(memory, lambda: True):
        method = "POST" if "POST" in route.methods else "GET"
        for given in wrong:
            path = f"{route.path}?token={address.token}"
            assert request(address, path, method=method, Authorization=given)[0] == 401
        assert request(address, route.path, method=method)[0] in (200, 400)


def test_only_our_own_host_and_origin_are_answered(address):
    own = f"127.0.0.1:{address.port}"
    for path in ("/", "/api/overview"):
        for host in ("pages.test", f"localhost.pages.test:{address.port}", f"{own}@pages.test", ""):
            assert request(address, path, Host=host)[0] == 403
        for origin in ("http://pages.test", "null", "http://127.0.0.1:1", f"https://{own}"):
            assert request(address, path, Origin=origin)[0] == 403
        assert request(address, path, Origin=f"http://{own}")[0] == 200
        tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
        assert request(address, path, **tunnel)[0] == 200


def test_every_reply_carries_the_policy(address):
    for path, token in [("/", None), ("/app.js", None), ("/api/health", "old"), ("/nothing", None)]:
        _, headers, _ = request(address, path, Authorization=token)
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Cache-Control"] == "no-store"
        assert "Access-Control-Allow-Origin" not in headers


def test_files_outside_the_page_and_the_index_are_not_served(memory, folder, address):
    outside = write(folder.parent, "private.md", "not memory")
    write(folder, ".ppsignore", "hidden.md\n")
    write(folder, "hidden.md", "not memory")
    memory.index()
    assert request(address, "/../server.py")[0] == 404
    for name in ("../private.md", outside, "hidden.md"):
        assert request(address, f"/api/item?id={name}")[0] == 404


def test_only_a_post_from_our_own_page_writes(memory, folder, address):
    write(folder, "a.md", "one\n")
    write(folder, "a.sync-conflict-20260305-101500-ABCDEFG.md", "two\n")
    memory.index()
    before = tree(folder)
    for name in ("search", "timeline", "graph", "overview", "locks"):
        ask(address, name)
    (conflict,) = ask(address, "health")["conflicts"]
    body = json.dumps({"path": "a.md", "shown": conflict["seal"], "keep": 2})
    assert request(address, "/api/resolve", body=body)[0] == 405
    post = {"method": "POST", "body": body}
    assert request(address, "/api/resolve", **post, Origin="http://pages.test")[0] == 403
    assert tree(folder) == before
    assert request(address, "/api/resolve", **post)[0] == 200
    assert (folder / "a.md").read_text() == "two\n"


def test_no_write_is_taken_from_another_site(memory, folder, address):
    kept = memory.remember("Use tabs", everywhere=True)
    before, body = tree(folder), json.dumps({"id": kept.id})
    for route in api_routes(memory, lambda: True):
        if "POST" in route.methods:
            post = {"method": "POST", "body": body, "Origin": "http://pages.test"}
            assert request(address, route.path, **post)[0] == 403
            assert request(address, f"{route.path}?id={kept.id}")[0] == 405
    assert tree(folder) == before


def test_attachments_come_only_from_inside_the_folder(memory, folder, address):
    outside = write(folder.parent, "outside.png", "not memory")
    write(folder, ".ppsignore", "hidden/\n")
    for name in ("in.png", "hidden/a.png", ".git/a.png", "page.html", "note.md"):
        write(folder, name, "bytes")
    (folder / "link.png").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    status, headers, body = request(address, "/api/attachment?path=in.png")
    assert (status, headers["Content-Type"], body) == (200, "image/png", b"bytes")
    assert request(address, "/api/attachment?path=absent.png")[0] == 404
    _, headers, _ = request(address, "/api/attachment?path=page.html")
    assert headers["Content-Type"] == "application/octet-stream"  # so it is saved, and never run
    refused = ("../outside.png", outside, "link.png", "up/outside.png", "hidden/a.png")
    for name in (*refused, ".git/a.png", ".ppsignore", "note.md"):
        assert request(address, f"/api/attachment?path={name}")[0] == 400, name


def test_bad_requests_are_explained(address):
    for query, words in {
        "search?q=a&mode=psychic": "mode",
        "search?q=a&limit=999999": "limit",
        "search?q=a&since=someday": "is not a time",
        "timeline?t=99999999999999999999999": "$.t",
        "timeline?since=2026&until=2025": "swap them",
        "graph?name=a&ns=../x": "namespace",
        "crystals": "ns",
        "item?id=a&colour=red": "colour",
    }.items():
        status, _, body = request(address, f"/api/{query}")
        assert (status, words in json.loads(body)["error"]) == (400, True), body
    for body in (b"", b"[]", b'{"path": "\xff"}', b'{"path": 1, "shown": ""}'):
        assert request(address, "/api/resolve", method="POST", body=body)[0] == 400


def test_a_taken_port_is_named_with_the_remedy(address, folder, home):
    done = run_pps("ui", "--port", address.port, folder=folder, home=home, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"port {address.port} is taken" in done.stderr
    assert "--port" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGTERM")
def test_the_command_serves_on_loopback_watches_and_stops(folder, home):
    command = [*PPS, "ui", "--port", "0", "--no-vectors", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=pps_env(folder, home), **pipes) as running:
        try:
            address = Address(**json.loads(running.stdout.readline()))
            assert address.url == f"http://127.0.0.1:{address.port}/#token={address.token}"
            sockets = psutil.Process(running.pid).net_connections()
            assert [tuple(s.laddr) for s in sockets] == [("127.0.0.1", address.port)]
            eventually(lambda: ask(address, "revision"))
            assert ask(address, "search", q="puffin", mode="keyword")["rows"] == []
            write(folder, "birds.md", "A puffin landed.\n")
            eventually(lambda: ask(address, "search", q="puffin", mode="keyword")["rows"])
        finally:
            running.send_signal(signal.SIGTERM)
        _, errors = running.communicate(timeout=60)
    assert running.returncode == 0
    assert address.token not in errors
    assert "Traceback" not in errors


def test_the_vendored_library_is_the_one_its_notice_names():
    vendor = Path(pps_sync.web.__file__).parent / "static" / "vendor"
    noted = re.search(r"SHA-256: (\w+)", (vendor / "cytoscape.LICENSE.txt").read_text())[1]
    assert hashlib.sha256((vendor / "cytoscape.min.js").read_bytes()).hexdigest() == noted
