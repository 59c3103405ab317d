import subprocess
import sys

import msgspec
import pytest
from llm_server import GOOD, LlmServer, hangs, hangs_up, isolate, says, status
from support import FakeClock, tree

from pps_sync import Memory
from pps_sync.errors import InvalidInput, WriterFailed, WriterUnavailable
from pps_sync.home.settings import Settings, save_setting
from pps_sync.writers.backends.endpoint import Endpoint
from pps_sync.writers.backends.openai_chat import OPENAI
from pps_sync.writers.base import Said
from pps_sync.writers.llm import llm_writer

TURNS = [Said("e1", FakeClock().now, "Ana", "user", "I avoid peanuts.")]
FAULTS = {  # the answer, whether the writer is then unavailable, the requests, and the message
    "time-out": (hangs, True, 3, "writer_timeout_seconds"),
    "rate limit": (status(429), True, 3, "429"),
    "come back tomorrow": (status(429, headers={"Retry-After": "86400"}), True, 1, "429"),
    "overloaded": (status(529), True, 3, "529"),
    "dropped": (hangs_up, True, 3, "cannot reach"),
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


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The clients take no clock, so their back-off is recorded here."""
    isolate(monkeypatch)
    monkeypatch.setattr("time.sleep", (taken := []).append)
    return taken


@pytest.fixture
def server():
    with LlmServer() as started:
        yield started


@pytest.fixture(params=["openai", "anthropic"])
def settings(request, server):
    return Settings(writer=f"{request.param}:small", writer_url=server.url)


def changed(settings, **values):
    return msgspec.structs.replace(settings, **values)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_retried_with_back_off_if_that_can_help(fault, server, settings, pauses):
    server.answer, is_unavailable, requests, words = FAULTS[fault]
    timeout = 0.2 if fault == "time-out" else 30
    with pytest.raises(WriterFailed, match=words) as failure:
        llm_writer(changed(settings, writer_timeout_seconds=timeout)).distil(TURNS)
    assert isinstance(failure.value, WriterUnavailable) == is_unavailable
    assert len(pauses) == requests - 1
    assert pauses == sorted(set(pauses))
    assert fault == "time-out" or len(server.requests) == requests


def test_no_fault_marks_anything_as_done(server, settings, folder, home, fake_model, monkeypatch):
    Memory.init(folder, home=home)
    values = {"writer": settings.writer, "writer_url": server.url}
    for name, value in (values | {"summary_turns": "2", "crystal_turns": "1"}).items():
        save_setting(home / "settings.toml", name, value)
    with Memory(folder, home=home, clock=FakeClock()) as memory:
        for text in ("I avoid peanuts.", "Then no satay at the picnic."):
            memory.log.add(text, kind="message", author="Ana")
        before = tree(folder)
        for fault, (server.answer, _, _, words) in FAULTS.items():
            with monkeypatch.context() as patch:
                if fault == "time-out":  # shorter than the setting allows
                    patch.setattr(
                        "pps_sync.writers.llm.llm_writer",
                        lambda given: llm_writer(changed(given, writer_timeout_seconds=0.1)),
                    )
                work = memory.reflect().work
            assert {one.outcome for one in work} == {"failed"}, fault
            assert words in work[0].detail
            assert tree(folder) == before, fault
        server.answer = says(GOOD)
        done = memory.reflect()
        assert [(one.outcome, one.events) for one in done.work] == [("done", 2)] * 3
        (fact,) = memory.facts.list()
        assert (fact["value"], fact["writer"]) == ("No peanuts", settings.writer)
        assert memory.reflect().work == []


def test_retry_after_is_heeded(server, settings, pauses):
    server.first = [status(429, headers={"Retry-After": "7"})]
    writer = llm_writer(settings)
    assert writer.summarise(TURNS) == "Ana avoids peanuts."
    assert (pauses, writer.calls) == ([7], 1)


def test_a_server_that_is_not_running(settings):
    with LlmServer() as stopped:
        pass
    with pytest.raises(WriterUnavailable, match="cannot reach"):
        llm_writer(changed(settings, writer_url=stopped.url)).summarise(TURNS)


def test_the_extra_is_not_installed(settings, monkeypatch):
    monkeypatch.setitem(sys.modules, settings.writer.partition(":")[0], None)
    with pytest.raises(WriterUnavailable, match=r"pps-sync\[llm\]"):
        llm_writer(settings).summarise(TURNS)


def test_a_providers_credentials_go_to_no_other_address(server, settings, monkeypatch):
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_{name}", "providers-own")
    for provider in ("OPENAI", "ANTHROPIC"):
        headers = "Authorization: Bearer providers-own\nX-Gateway: providers-own"
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", headers)
    llm_writer(settings).summarise(TURNS)
    assert "providers-own" not in str(server.requests[0].headers)


def test_only_the_providers_own_address_gets_its_key():
    def key_name(url):
        return Endpoint(OPENAI, Settings(writer_url=url)).key_name

    assert key_name(None) == key_name(f"{OPENAI.url}/") == "OPENAI_API_KEY"
    assert key_name(OPENAI.url.replace("https", "http")) == "PPS_WRITER_KEY"


@pytest.mark.parametrize("source", ["environment", "keyring"])
def test_a_key_is_sent_but_never_shown(source, server, settings, monkeypatch):
    if source == "environment":
        monkeypatch.setenv("PPS_WRITER_KEY", "tulip-bulb\n")
    else:
        stored = {("pps-sync", "PPS_WRITER_KEY"): "tulip-bulb"}
        monkeypatch.setattr("keyring.get_password", lambda *entry: stored.get(entry))
    server.answer = status(401, "tulip-bulb is wrong")
    with pytest.raises(WriterUnavailable, match="is wrong") as failure:
        llm_writer(settings).summarise(TURNS)
    assert "tulip-bulb" in str(server.requests[0].headers)
    assert "tulip" not in str(failure.value)


def test_a_badly_pasted_key_is_not_quoted(settings, monkeypatch):
    monkeypatch.setenv("PPS_WRITER_KEY", "tulip\nbulb")
    with pytest.raises(WriterUnavailable, match="set it again") as failure:
        llm_writer(settings).summarise(TURNS)
    assert "tulip" not in str(failure.value)


def test_text_goes_to_the_destination_and_nowhere_else(server, settings, monkeypatch):
    with LlmServer() as other:
        variable = f"{settings.writer.partition(':')[0].upper()}_BASE_URL"
        monkeypatch.setenv(variable, other.url)
        assert llm_writer(changed(settings, writer_url=None)).destination.startswith(other.url)
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        server.answer = status(307, headers={"Location": other.url})
        writer = llm_writer(settings)
        with pytest.raises(WriterUnavailable, match="307"):
            writer.summarise(TURNS)
        assert writer.destination == server.url + server.requests[0].path
        assert other.requests == []


def test_parameters_that_a_compatible_server_rejects_are_given_up(server):
    server.first = [
        status(400, "'response_format.type' must be 'json_schema' or 'text'"),
        status(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    ]
    llm_writer(Settings(writer="openai:small", writer_url=server.url)).summarise(TURNS)
    first, _, last = (request.body for request in server.requests)
    assert first["max_tokens"] == last["max_completion_tokens"] == 1024
    assert not {"max_tokens", "response_format"} & set(last)


@pytest.mark.parametrize(
    "url", ["localhost:1", "http://", "http://localhost:x", "http://a:tulip@localhost", "http://[:"]
)
def test_an_unusable_address(url):
    with pytest.raises(InvalidInput, match="writer_url") as failure:
        llm_writer(Settings(writer="openai:small", writer_url=url))
    assert "tulip" not in str(failure.value)


def test_making_a_writer_loads_no_client(server):
    code = f"""
import sys
from pps_sync.writers.llm import Settings, llm_writer
for kind in ("openai", "anthropic"):
    llm_writer(Settings(writer=kind + ":small", writer_url="{server.url}"))
print(sorted({{"openai", "anthropic", "keyring"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert server.requests == []
