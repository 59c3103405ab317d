"""An index in the release's version is replaced unasked, and keywords answer meanwhile."""

from support import write

from pps_sync import Memory
from pps_sync.engine.embedding import SHORT_BACKLOG

RELEASED = "v5-0123456789ab"


def test_it_is_rebuilt_and_keywords_answer_before_any_vector_is_made(fake_model, folder, home):
    Memory.init(folder, home=home)
    for number in range(SHORT_BACKLOG + 1):
        write(folder, f"knowledge/{number}.md", f"Buoy b{number} needs paint.")
    with Memory(folder, home=home) as memory:
        memory.index(vectors=False)
    [current] = home.glob("folders/*/index/current")
    old = current.with_name(current.read_text()).rename(current.with_name(RELEASED))
    current.write_text(RELEASED)

    with Memory(folder, home=home) as memory:
        assert memory.search("b17")[0].path == "knowledge/17.md"
        assert not old.exists() and not fake_model.embedded
        assert memory.index().embedded > SHORT_BACKLOG
        assert memory.search("b17", mode="vector")
