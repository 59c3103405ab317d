import pytest

from pps_sync.agents.recall.wording import agrees
from pps_sync.formats.records import Record


def reply(text):
    return Record("id", "event", "message", "personal", 0, "", text, {"role": "user"})


@pytest.mark.parametrize("text", ["yes", "Yes, please.", "yeah go", "OK, let's do that!"])
def test_a_reply_that_is_wholly_an_assent_approves(text):
    assert agrees(reply(text))


@pytest.mark.parametrize(
    "text",
    ["Please stop. That would be a disaster.", "Good grief, never.", "Let's keep Redis", "ok?"],
)
def test_any_other_reply_does_not(text):
    assert not agrees(reply(text))
