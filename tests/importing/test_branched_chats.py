"""A ChatGPT chat that was branched into new ones is stored once, marked or not."""

import pytest
from import_support import messages
from whole_exports import START, chatgpt, export, said

pytestmark = pytest.mark.usefixtures("fake_model")

SHARED = [said("user", "How much rope?", 1), said("assistant", "Forty metres.", 2)]


@pytest.mark.parametrize("sign", [{"start": START + 80}, {"title": "Branch · Boat"}])
def test_a_branch_that_names_no_origin(memory, tmp_path, sign):
    branch = chatgpt(*SHARED, said("user", "And chain?", 90), id="g2", **sign)
    memory.import_from(export(tmp_path, branch, chatgpt(*SHARED)))
    assert messages(memory, "sessionId") == [("g1",), ("g1",), ("g2",)]


def test_two_branches_of_a_deleted_chat(memory, tmp_path):
    mark = {"metadata": {"branching_from_conversation_id": "g1"}}
    branches = [chatgpt(*SHARED, said("user", id, 90, **mark), id=id) for id in ("g3", "g2")]
    memory.import_from(export(tmp_path, *branches))
    assert sorted(messages(memory, "sessionId")) == [("g2",), ("g2",), ("g2",), ("g3",)]
