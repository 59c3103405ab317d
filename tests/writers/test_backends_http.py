import json
import subprocess
import sys

import msgspec
import pytest
from llm_server import FAULTS, GOOD, LlmServer, isolate, says, status
from support import FakeClock

from pps_sync.errors import InvalidInput, WriterFailed, WriterUnavailable
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.endpoint import Endpoint
from pps_sync.reflect.writers.backends.openai_chat import OPENAI
from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.llm import llm_writer

TURNS = [Said("e1", FakeClock().now, "Ana", "user", "I avoid peanuts.")]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The clients take no clock, so their back-off is recorded here."""
    monkeypatch.setattr("time.sleep", (taken := []).append)
    return taken


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with LlmServer() as started:
        isolate(monkeypatch, started)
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
    with pytest.raises(WriterUnavailable, match="its `llm` extra"):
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

    assert key_name(OPENAI.url) == key_name(f"{OPENAI.url}/") == "OPENAI_API_KEY"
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
        status(400, "json_schema is not available for this model"),
        status(400, "'response_format.type' must be 'text'"),
        status(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    ]
    llm_writer(Settings(writer="openai:small", writer_url=server.url)).summarise(TURNS)
    first, second, _, last = (request.body for request in server.requests)
    assert first["response_format"]["json_schema"]["schema"]["required"] == ["summary"]
    assert second["response_format"] == {"type": "json_object"}
    assert first["max_tokens"] == last["max_completion_tokens"] == 1024
    assert not {"max_tokens", "response_format"} & set(last)


def thinker(needs, *, can_stop=True, knows_effort=True):
    """A reasoning model behind Ollama: it thinks for `needs` tokens before it answers."""

    def answer(handler):
        body = handler.body
        if "reasoning_effort" in body and not knows_effort:
            return status(400, "Unrecognized request argument: reasoning_effort")(handler)
        if "thinking" in body and not knows_effort:
            return status(400, "thinking.type.disabled is not supported for this model")(handler)
        is_off = body.get("reasoning_effort") == "none" or "thinking" in body
        if (is_off and can_stop) or body["max_tokens"] > needs:
            return says(GOOD)(handler)
        choice = {"message": {"content": "", "reasoning": "Hm."}, "finish_reason": "length"}
        blocks = {"content": [{"type": "thinking", "thinking": "Hm."}], "stop_reason": "max_tokens"}
        return handler.send(200, json.dumps({"choices": [choice]} | blocks))

    return answer


def test_thinking_that_uses_up_a_reply_is_switched_off_for_the_run(server, settings):
    server.answer, writer = thinker(50_000), llm_writer(settings)
    assert [writer.summarise(TURNS) for _ in range(2)] == ["Ana avoids peanuts."] * 2
    assert [request.body["max_tokens"] for request in server.requests] == [1024] * 3


@pytest.mark.parametrize("knows_effort", [True, False])
def test_a_model_that_must_think_gets_room_to(knows_effort, server, settings):
    server.answer = thinker(3_000, can_stop=False, knows_effort=knows_effort)
    assert llm_writer(settings).summarise(TURNS) == "Ana avoids peanuts."


def test_endless_thinking_is_named_as_the_cause(server, settings):
    server.answer = thinker(50_000, can_stop=False)
    with pytest.raises(WriterFailed, match="still thinking"):
        llm_writer(settings).summarise(TURNS)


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
from pps_sync.reflect.writers.llm import Settings, llm_writer
for kind in ("openai", "anthropic"):
    llm_writer(Settings(writer=kind + ":small", writer_url="{server.url}"))
print(sorted({{"openai", "anthropic", "keyring"}} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert server.requests == []
