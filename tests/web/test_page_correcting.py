"""The page in Chromium: what stands, what agents were told, and each way to put it right."""

import re

from playwright.sync_api import expect
from support import tree

from web.visiting import button, link, say, west_of_utc

pytestmark = west_of_utc


def standing(memory):
    return [(kept.text, kept.project) for kept in memory.remembered.list(every_project=True)]


def held(folder):
    return b"".join(tree(folder).values()).decode()


def test_remember_correct_and_undo(site, memory):
    say(memory, "Mend the gears", "s", "orrery")
    page = site.open("remembered")
    here, everywhere = (page.locator(f"[data-key='{key}']") for key in ("For orrery", "Everywhere"))
    for text, holds, place in (
        ("Use tabs", "Everywhere", everywhere),
        ("Ship on Monday", "This project", here),
    ):
        page.get_by_label("Something to remember").press_sequentially(text)
        page.get_by_label("Holds for").select_option(label=holds)
        button(page, "Remember").click()
        expect(place).to_contain_text(text)
        expect(page.get_by_label("Something to remember")).to_have_value("")
    button(here, "Correct").click()
    expect(page.get_by_label("What is true")).to_have_value("Ship on Monday")
    expect(page.get_by_label("What is true")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("Ship on Friday")
    page.keyboard.press("Control+Enter")
    expect(here.locator(".typed")).to_have_text(["Ship on Friday", "Ship on Monday"])
    assert standing(memory) == [("Ship on Friday", "orrery"), ("Use tabs", None)]
    button(here, "Undo the correction").click()
    expect(here.locator(".typed")).to_have_text(["Ship on Monday"])
    assert standing(memory) == [("Ship on Monday", "orrery"), ("Use tabs", None)]


def test_a_refused_correction_keeps_what_was_typed(site, memory):
    memory.remember("Use tabs", everywhere=True)
    site.allow_error("400")
    page = site.open("remembered")
    button(page, "Correct").click()
    page.get_by_label("What is true").fill("<private>Use spaces</private>")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("blank or all private")
    expect(page.get_by_label("What is true")).to_have_value("<private>Use spaces</private>")
    assert standing(memory) == [("Use tabs", None)]


def test_forget_and_bring_back(site, memory):
    memory.remember("Use tabs", everywhere=True)
    page = site.open("remembered")
    for undo in ("Undo", "Bring back"):
        button(page, "Forget").press("Enter")
        expect(page.locator("[data-key=Forgotten]")).to_contain_text("Use tabs")
        assert standing(memory) == []
        button(page, undo).press("Enter")
        expect(page.locator("[data-key=Everywhere]")).to_contain_text("Use tabs")
        assert standing(memory) == [("Use tabs", None)]


def test_a_recorded_decision_is_changed_and_keeps_its_past(site, memory):
    memory.projects.decide("angle unit", "degrees", project="orrery")
    page = site.open("remembered", project="orrery")
    button(page, "Correct").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("radians")
    button(page, "Save").click()
    expect(page.locator(".entry .typed")).to_have_text(
        ["angle unit: radians", re.compile("degrees$")]
    )
    assert [each.value for each in memory.projects.decisions(project="orrery")] == ["radians"]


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
    expect(page.locator("[data-key=Forgotten]")).to_contain_text("2 more records")
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_have_text("It is back.")
    site.open("item", id=first["id"])
    expect(page.locator(".turn .prose")).to_have_text([texts[0], texts[2]])
    button(page, "Purge all of it…").click()
    button(page.get_by_role("dialog"), "Purge").click()
    expect(page.get_by_role("dialog")).to_contain_text("Purged 3 records")
    assert not any(text in held(folder) for text in texts)


def test_a_conversation_shows_what_was_told_and_why(site, memory):
    memory.remember("Ship on Monday", project="orrery")
    memory.telling.at_start(session="s", project="orrery")
    say(memory, "When do we ship?", "s", "orrery")
    page = site.open("conversations")
    page.locator("a.row", has_text="was told things").click()
    page.get_by_text("Told 1 thing at start-up").click()
    expect(page.locator(".entry")).to_contain_text(
        re.compile("Ship on Monday.*Why: written by you")
    )
    link(page, "What the agent was told").click()
    expect(page.get_by_role("heading", name="What the agent was told")).to_be_visible()
    button(page.locator(".entry"), "Correct").click()
    expect(page.get_by_label("What is true")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("Ship on Friday")
    button(page, "Save").click()
    expect(button(page.locator(".entry"), "Correct")).to_have_count(0)
    expect(page.locator(".entry")).to_contain_text("Ship on Monday")  # it was told all the same
    assert "Ship on Friday" in memory.telling.at_start(session="next", project="orrery")
