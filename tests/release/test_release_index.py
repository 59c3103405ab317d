"""Two versions of pps-sync on one home each keep their own indices."""

import subprocess
import sys
import time

import pytest
from support import write

from pps_sync import Memory
from pps_sync.engine.embedding import SHORT_BACKLOG
from pps_sync.formats.times import DAY_MS
from pps_sync.home.files import write_names
from pps_sync.upkeep.purge.requests import request as purge_request

_OTHER_VERSION = """
import sys
from pps_sync.index.catalog import schema
schema.VERSION = int(f"{schema.VERSION}0")  # its number starts as ours does
from pps_sync import Memory
with Memory(sys.argv[1], home=sys.argv[2]) as memory:
    getattr(memory, sys.argv[3])(vectors=False)
"""


def other_version(command, folder, home):
    """Run `index` or `rebuild` with another catalog version."""
    subprocess.run([sys.executable, "-c", _OTHER_VERSION, folder, home, command], check=True)


def catalogs(home):
    return set(home.glob("folders/*/*/*/catalog.sqlite"))


@pytest.fixture(params=["indices", "index"])
def theirs(request, fake_model, folder, home):
    """Another version's catalog, where it is kept now or where it once was."""
    Memory.init(folder, home=home)
    with Memory(folder, home=home) as memory:
        memory.log.add("The code of the boathouse is heron")
        memory.index()
    before = catalogs(home)
    other_version("index", folder, home)
    [catalog] = catalogs(home) - before
    place = catalog.parents[2] / request.param
    place.mkdir(exist_ok=True)
    return catalog.parent.rename(place / catalog.parent.name) / catalog.name


def test_a_rebuild_by_either_version_leaves_the_other_ones_indices(fake_model, folder, home):
    Memory.init(folder, home=home)
    write(folder, "ferry.md", "The ferry leaves at noon.")
    with Memory(folder, home=home) as memory:
        memory.index()
        [ours] = catalogs(home)
        other_version("rebuild", folder, home)
        [theirs] = catalogs(home) - {ours}
        assert memory.search("ferry") and catalogs(home) == {ours, theirs}
        memory.rebuild()
    other_version("index", folder, home)
    assert len(catalogs(home)) == 2 and theirs.exists() and not ours.exists()


@pytest.mark.parametrize(("days", "is_kept"), [(6, True), (8, False)])
def test_another_versions_indices_go_after_a_week_unused(theirs, folder, home, days, is_kept):
    with Memory(folder, home=home, clock=lambda: int(1000 * time.time()) + days * DAY_MS) as memory:
        memory.index()
        assert theirs.exists() == is_kept
    assert len(catalogs(home) - {theirs}) == 1


def test_a_purge_leaves_no_text_in_another_versions_indices(theirs, folder, home):
    assert b"heron" in theirs.read_bytes()
    with Memory(folder, home=home) as memory:
        memory.forget(memory.search("boathouse")[0].id, purge=True)
    assert not theirs.parent.exists()


def test_a_purge_that_the_last_release_has_applied_is_applied_again(fake_model, folder, home):
    Memory.init(folder, home=home)
    with Memory(folder, home=home) as memory:
        id = memory.log.add("The code of the boathouse is heron")["id"]
        memory.index()
        [request] = memory._store.events.append([purge_request(id, "personal", set())])
        write_names(memory._store.state.directory / "purges-cleaned.txt", [request["id"]])
        memory.upkeep()
    assert [f for f in home.rglob("*") if f.is_file() and b"heron" in f.read_bytes()] == []


def test_after_an_upgrade_keywords_answer_before_any_vector_is_made(fake_model, folder, home):
    Memory.init(folder, home=home)
    for number in range(SHORT_BACKLOG + 1):
        write(folder, f"knowledge/{number}.md", f"Buoy b{number} needs paint.")
    other_version("index", folder, home)

    with Memory(folder, home=home) as memory:
        assert memory.search("b17")[0].path == "knowledge/17.md"
        assert not fake_model.embedded
        assert memory.index().embedded > SHORT_BACKLOG
        assert memory.search("b17", mode="vector")
