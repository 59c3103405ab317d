"""An agent that follows `has_more` sees every result once."""

import pytest
from mcp_support import call


@pytest.mark.parametrize(
    ("tool", "arguments", "key"),
    [
        ("search", {"query": "puffin", "kind": "message"}, "results"),
        ("raw_search", {"query": "puffin"}, "results"),
        ("anchor_search", {"query": "puffin"}, "results"),
        ("search_summaries", {"query": "puffin"}, "results"),
        ("get_recent_summaries", {}, "summaries"),
    ],
)
def test_limit_is_the_size_of_a_page(fake_model, memory, tool, arguments, key):
    for number in range(5):
        text = f"puffin {number}"
        id = call(memory, "store_message", content=text)["id"]
        call(memory, "store_summary", summary_text=text, start_id=id, end_id=id)
        call(memory, "anchor_save", title=text, content=text)
    pages = [call(memory, tool, **arguments, limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [page["has_more"] for page in pages] == [True, True, False]
    assert [row for page in pages for row in page[key]] == call(memory, tool, **arguments)[key]
    assert pages[-1]["total_count"] == 5
