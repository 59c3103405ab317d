"""What is learned goes to every namespace, so no entity's files may be learned or searched."""

import pytest
from support import write

from pps_sync import Memory
from pps_sync.errors import InvalidInput

pytestmark = pytest.mark.usefixtures("fake_model")

SECRET = "def payroll(): ...\n"


@pytest.mark.parametrize("inside", [".", "entities/work", "entities/work/tools", "knowledge"])
def test_the_folder_and_its_parts_are_refused(inside, memory):
    for directory in ("entities/work/tools", "knowledge"):
        write(memory.folder, f"{directory}/pay.py", SECRET)
    write(memory.folder, "entities/work/tools/.git/HEAD", "ref: refs/heads/main")
    with pytest.raises(InvalidInput, match="memory folder"):
        memory.projects.learn(memory.folder / inside)
    assert memory.projects.names() == []


def test_a_checkout_that_is_kept_in_the_folder_is_code(memory):
    write(memory.folder, "code/tides/.git/HEAD", "ref: refs/heads/main")
    repo = write(memory.folder, "code/tides/main.py", "def ebb(): ...\n").parent
    memory.projects.learn(repo)
    assert memory.projects.search("ebb", project=repo).total == 1


def test_a_folder_within_a_repository_is_left_out_even_if_it_was_learned_before(tmp_path, memory):
    repo = write(tmp_path, "repo/main.py", "def ebb(): ...\n").parent
    write(repo, ".git/HEAD", "ref: refs/heads/main")
    write(repo, "notes/entities/work/pay.py", SECRET)
    memory.projects.learn(repo)
    assert memory.projects.search("payroll", project=repo).total == 1

    Memory.init(repo / "notes", home=memory.home)
    assert memory.projects.search("payroll", project=repo).total == 0
    assert memory.projects.learn(repo).skipped == {"a memory folder": 1}
    assert list(memory.projects.snapshot(repo).files) == ["main.py"]
