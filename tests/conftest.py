import shutil

import pytest
from support import SAMPLE, FakeEmbedder

from pps_sync import Memory


@pytest.fixture(autouse=True)
def isolated_device(tmp_path_factory, monkeypatch):
    """No test sees the developer's own home, folder, model, agents or checkout."""
    monkeypatch.chdir(tmp_path_factory.mktemp("working"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "no-client"))
    monkeypatch.setenv("PPS_HOME", str(tmp_path_factory.mktemp("default-home")))
    monkeypatch.delenv("PPS_DIR", raising=False)
    monkeypatch.delenv("PPS_MODEL", raising=False)


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "folder"
    path.mkdir()
    return path


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def memory(request, folder, home):
    """An initialised folder, with the real model unless the test also uses `fake_model`."""
    if "fake_model" in request.fixturenames:
        request.getfixturevalue("fake_model")
    Memory.init(folder, home=home)
    with Memory(folder, home=home) as opened:
        yield opened


@pytest.fixture
def fake_model(monkeypatch):
    """The embedder of every Memory opened in this process. Commands still use the real one."""
    embedder = FakeEmbedder()
    monkeypatch.setattr("pps_sync.engine.embedding.make_embedder", lambda *_: embedder)
    return embedder


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")
