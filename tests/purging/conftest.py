import shutil

import pytest
from support import write

from pps_sync import Memory


@pytest.fixture
def home(tmp_path):
    """Masking is off, or it would leave a purge nothing to find."""
    settings = "crystal_turns = 1\nsummary_turns = 2\nmask_credentials = false\n"
    write(tmp_path / "home", "settings.toml", settings)
    return tmp_path / "home"


@pytest.fixture
def peer(memory, folder, home, tmp_path):
    shutil.copytree(folder, tmp_path / "folder-b")
    write(tmp_path / "home-b", "settings.toml", (home / "settings.toml").read_text())
    with Memory(tmp_path / "folder-b", home=tmp_path / "home-b") as opened:
        yield opened
