import pytest
from resident_support import Device


@pytest.fixture
def device(folder, home, tmp_path):
    with Device(folder, home, tmp_path) as one:
        yield one
