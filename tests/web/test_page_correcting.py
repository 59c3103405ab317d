"""The page in Chromium: correcting, forgetting and purging what was said."""

import re

from playwright.sync_api import expect
from support import tree

from web.visiting import button, link, retype, say, west_of_utc

pytestmark = west_of_utc


def held(folder):
    return b"".join(tree(folder).values()).decode()


def test_one_passage_of_a_long_reply_is_corrected(site, memory):
    filler = " ".join(f"Gear number {n} was cleaned and oiled." for n in range(60))
    reply = f"{filler}\n\nThe coiled mainspring is made of zinc alloy.\n\n{filler}"
    say(memory, "Please overhaul the whole of the orrery today.", "s", "orrery")
    id = say(memory, reply, "s", "orrery", role="assistant")
    memory.index()
    question = "Which alloy did we say the coiled mainspring is made of?"
    assert "zinc" in memory.telling.with_prompt(question, session="asks", project="orrery")
    page = site.open("told", session="asks")
    button(page.locator(".entry", has_text="zinc"), "Correct").click()
    passage = page.get_by_label("What is true").input_value()
    assert "zinc" in passage
    assert passage in " ".join(reply.split())
    assert len(passage) < len(reply) / 3
    page.keyboard.press("Escape")

    site.open("item", id=id).get_by_text("mainspring is made of zinc").first.wait_for(
        state="attached"
    )
    page.locator(".target .prose p").nth(1).click(click_count=3)
    button(page.locator(".target"), "Correct").click()
    expect(page.get_by_label("What is true")).to_have_value(re.compile("^The coiled.*alloy.$"))
    retype(page, "The mainspring is made of steel.")
    expect(page.locator(".target .notice")).to_contain_text(
        "told instead: The mainspring is made of steel."
    )
    told = memory.telling.at_start(session="next", project="orrery")
    told += memory.telling.with_prompt(question, session="next", project="orrery")
    assert "steel" in told
    assert "zinc" not in told
    button(page, "Undo").click()
    expect(page.locator(".target .notice")).to_have_count(0)
    assert "zinc" in memory.telling.with_prompt(question, session="last", project="orrery")


def test_turns_that_were_forgotten_apart_come_back_apart(site, memory):
    texts = ("The otter is back", "It was a mink", "Shut the hen house")
    ids = [say(memory, text, "s", "orrery") for text in texts]
    page = site.open("item", id=ids[2])
    for text in texts[:2]:
        turn = page.locator(".turn", has_text=text)
        turn.hover()
        button(turn, "Forget").click()
        expect(turn).to_have_count(0)
    link(page, "Lessons").click()
    hidden = page.locator("[data-key^=Dropped] .entry")
    expect(hidden).to_have_count(2)
    button(hidden.filter(has_text="mink"), "Bring back").press("Enter")
    expect(hidden).to_have_text([re.compile("otter")])
    assert [entry.text for entry in memory.browsing.entries(ids)] == list(texts[1:])


def test_a_purge_shows_an_echo_and_can_take_it_too(site, memory, folder):
    site.allow_error("404")  # the open view may ask for its turn once more as that goes
    key = "heron" + "49-Xq7zK2"
    turn = say(memory, f"The password of the boathouse is {key} {'and so on ' * 9}", "s", "orrery")
    say(memory, f"{'Very well. ' * 40}I will use {key} there.", "s", "orrery", role="assistant")
    say(memory, "Thank you", "s", "orrery")
    page = site.open("item", id=turn)
    dialog = page.get_by_role("dialog")
    button(page.locator(".target"), "Purge…").click()
    expect(dialog.locator(".plan li")).to_have_text(
        [re.compile("The password.*…$"), re.compile(f"^….*I will use {key} there")]
    )
    button(dialog, "Purge this too").click()
    expect(dialog).to_contain_text("2 records would go")
    button(dialog, "Purge").click()
    expect(dialog).to_contain_text("Purged 2 records")
    assert key not in held(folder)


def test_a_purge_does_only_the_plan_that_was_shown(site, memory, folder):
    secret = "The boathouse code is heron four nine"
    turn = memory.log.add(secret, kind="message", session_id="s")
    memory.log.add("Thank you", kind="message", session_id="s")
    site.allow_error("409")
    page = site.open("item", id=turn["id"])
    dialog = page.get_by_role("dialog")
    button(page.locator(".target"), "Purge…").click()
    expect(dialog).to_contain_text(secret)
    button(dialog, "Cancel").click()
    button(page.locator(".target"), "Purge…").click()
    expect(dialog).to_contain_text("1 record would go")
    crystal = memory.crystals.add(f"We spoke of boats.\n\n{secret}")
    button(dialog, "Purge").click()
    expect(dialog).to_contain_text("nothing was purged")
    expect(dialog).to_contain_text(crystal.path)
    assert secret in held(folder)
    button(dialog, "Purge").click()
    expect(dialog).to_contain_text("cannot reach backups")
    button(dialog, "Close").click()
    expect(page.locator(".turn .prose")).to_have_text(["Thank you"])
    assert secret not in held(folder)
    site.allow_error("404")
    expect(site.open("item", id=turn["id"]).get_by_text("This was purged")).to_be_visible()


def test_a_whole_conversation_is_forgotten_brought_back_and_purged(site, memory, folder):
    site.allow_error("404")  # the open view may ask for its turn once more as that goes
    texts = ("The otter is back", "It was a mink", "Shut the hen house")
    first, second, _ = (memory.log.add(t, kind="message", session_id="s") for t in texts)
    memory.forget(second["id"])
    page = site.open("item", id=first["id"])
    button(page, "Forget all of it").click()
    expect(page.locator("[data-key^=Dropped]")).to_contain_text("1 more record")
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_have_text("It is back.")
    site.open("item", id=first["id"])
    expect(page.locator(".turn .prose")).to_have_text([texts[0], texts[2]])
    button(page, "Purge all of it…").click()
    button(page.get_by_role("dialog"), "Purge").click()
    expect(page.get_by_role("dialog")).to_contain_text("Purged 3 records")
    assert not any(text in held(folder) for text in texts)
