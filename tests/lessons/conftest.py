import shutil

import pytest
from lesson_support import ASKED, Link, converse, learn, proposal
from support import FakeClock, write
from writers.llm_server import LlmServer, isolate

from pps_sync import Memory

_SETTINGS = 'writer = "openai:stub"\nwriter_context_tokens = 32000\nmask_credentials = false\n'


@pytest.fixture
def llm(monkeypatch):
    with LlmServer() as server:
        isolate(monkeypatch, server)
        yield server


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def device(llm, clock, fake_model):
    """Opens a folder on a home whose writer is `llm`. Masking is off, so a purge has work."""

    def opened(folder, home, settings=""):
        write(home, "settings.toml", _SETTINGS + settings)
        Memory.init(folder, home=home)
        return Memory(folder, home=home, clock=clock)

    return opened


@pytest.fixture
def memory(device, folder, home):
    with device(folder, home) as opened:
        yield opened


@pytest.fixture
def peer(device, memory, folder, tmp_path):
    with device(shutil.copytree(folder, tmp_path / "folder-b"), tmp_path / "home-b") as opened:
        yield opened


@pytest.fixture
def link(memory, peer):
    return Link(memory, peer)


@pytest.fixture
def lesson(memory, llm):
    """A rule that was learned from one conversation."""
    converse(memory, ASKED, "I will do that from now on.")
    learn(memory, llm, proposal())
    (learned,) = memory.lessons.list()
    return learned
