"""A long hit is shown by the part that matched."""

from mcp_support import call
from support import run_pps

from pps_sync.web.answers import finding

FILLER = "among many other things that were said on that long and rainy afternoon"


def test_every_door_shows_the_part_of_a_long_turn_that_matched(fake_model, memory, folder, home):
    text = f"We talked, {FILLER}. " * 400 + "The roofer is called Pemberton."
    memory.turns.add(text, author="Mara")
    (hit,) = memory.search("Pemberton")
    assert hit.text == text and len(hit.excerpt) < 1000
    shown = [
        hit.excerpt,
        call(memory, "search", query="Pemberton")["results"][0]["excerpt"],
        call(memory, "raw_search", query="Pemberton")["results"][0]["excerpt"],
        "".join(finding.search(memory, "Pemberton")["rows"][0]["text"]),
        run_pps("search", "Pemberton", "--mode=keyword", folder=folder, home=home).stdout,
        run_pps("turns", "search", "Pemberton", folder=folder, home=home).stdout,
    ]
    assert all("Pemberton" in part and len(part) < 1200 for part in shown)
