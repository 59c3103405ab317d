"""The page in Chromium: reviewing lessons, and the conversations that they came from."""

import re

from playwright.sync_api import expect
from support import tree, write

from web.visiting import button, learn, link, retype, say


def standing(memory):
    return sorted((one.text, one.project or "") for one in memory.lessons.list())


def test_new_lessons_are_reviewed_by_keyboard_and_each_step_is_undone(site, memory, folder):
    learn(memory, "Oil the gears monthly.", "oil the gears every month", weight=3)
    learn(memory, "The dial is brass.", "that dial is brass", kind="fact", weight=1)
    memory._store.state.spending.write_text('{"2026-03-10": {"calls": 3, "tokens": 12500}}')
    page = site.open("lessons")
    expect(page.locator("aside dl")).to_contain_text("In all3 calls, about 12,500 tokens")
    keys, toast = page.keyboard, page.locator("#toast")
    new, briefed, rest = (
        page.locator(f"[data-key^='{key}'] .statement")
        for key in ("New", "In the briefing", "Told when")
    )
    expect(briefed).to_have_text(["Oil the gears monthly."])
    expect(rest).to_have_text(["The dial is brass."])
    assert page.locator(".briefing").inner_text() == memory.telling.at_start(
        session="first", project="orrery"
    )
    assert [one.session for one in memory.telling.sessions()] == ["first"]

    learn(memory, "Wind it on Monday.", "always wind it on Monday", weight=3)
    expect(new).to_have_text(["Wind it on Monday."])
    expect(page.locator(".lesson", has_text="Oil")).to_contain_text(
        re.compile("oil the gears every month.*came up in 1 conversation.*told in 1 conversation")
    )
    page.reload()
    expect(new).to_have_count(1)
    before = {path: data for path, data in tree(folder).items() if path.endswith(".md")}
    lesson = page.locator(".lesson", has_text="Wind it")
    keys.press("ArrowDown")
    keys.press("c")
    expect(lesson.locator(".chip.good")).to_have_text("confirmed")
    keys.press("e")
    retype(page, "Wind it on Friday, and dust it.")
    expect(page.locator(".briefing")).to_contain_text("Wind it on Friday, and dust it.")
    expect(lesson).to_be_focused()
    keys.press("g")
    expect(lesson.locator(".chip.wide")).to_have_text("everywhere")
    assert "on Friday" in memory.telling.at_start(session="far", project="lantern")
    keys.press("d")
    expect(lesson).to_have_count(0)
    expect(page.locator(".lesson").first).to_be_focused()
    expect(page.locator("[data-key^=Dropped]")).to_contain_text("Wind it on Friday")

    button(toast, "Undo").click()
    expect(lesson).to_be_focused()
    for undone in (".chip.wide", ".statement:has-text('Friday')", ".chip.good"):
        keys.press("u")
        expect(lesson.locator(undone)).to_have_count(0)
    assert {path: data for path, data in tree(folder).items() if path.endswith(".md")} == before

    page.evaluate("sessionStorage.clear()")  # as a new tab has it
    page.reload()
    expect(briefed).to_have_count(2)
    expect(new).to_have_count(0)


def test_a_draft_and_an_edit_stay_where_they_were_meant(site, memory, folder):
    say(memory, "Mend the gears", "s", "orrery")
    write(folder, "memory/rules.md", "- Use tabs\n- Be brief\n")
    memory.index()
    site.allow_error("400")
    page = site.open("lessons")
    draft = page.get_by_label("Something to remember")
    draft.press_sequentially("Ship under ")
    say(memory, "Trim the wick", "t", "lantern")
    expect(page.get_by_label("Project", exact=True)).to_contain_text("lantern")
    page.keyboard.type("guard")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_have_text("Remembered for orrery.")
    expect(draft).to_have_value("")

    button(page.locator(".lesson", has_text="Use tabs"), "Edit").click()
    retype(page, "<private>Use spaces</private>")
    expect(page.get_by_role("dialog")).to_contain_text("inside <private> tags")
    expect(page.get_by_label("What is true")).to_have_value("<private>Use spaces</private>")
    retype(page, "Use spaces")
    expect(page.locator(".lesson", has_text="Use spaces")).to_be_focused()
    assert standing(memory) == [
        ("Be brief", ""),
        ("Ship under guard", "orrery"),
        ("Use spaces", ""),
    ]


def test_a_lesson_reaches_the_default_hook_whatever_the_namespaces(site, memory):
    memory.log.add("The lamp is lit", ns="wick")
    page = site.open("lessons")
    page.get_by_label("Something to remember").press_sequentially("Use tabs")
    button(page, "Remember").click()
    expect(page.locator(".statement")).to_have_text("Use tabs")
    assert "Use tabs" in memory.telling.at_start(session="s", project=None)
    page.get_by_label("Namespace").select_option("wick")
    expect(page.locator(".notice")).to_contain_text("only agents whose hook runs with --ns wick")


def test_a_conversation_has_its_title_its_lessons_and_what_was_told(site, memory):
    old = memory.remember("Ship on Sunday", project="orrery")
    memory.remember("Ship on Monday", replaces=old.id)
    told = memory.telling.at_start(session="s", project="orrery")
    learn(memory, "Oil the gears monthly.", "oil the gears every month", session="s")
    outcome = {"kind": "outcome", "ns": "personal", "text": "They turn again.", "until": 2**42}
    about = {"title": "Stuck gears", "state": "unfinished", "sessionId": "s", "project": "orrery"}
    memory._store.events.append([outcome | about])
    page = site.open("conversations")
    expect(page.locator("a.row")).to_have_text(
        [re.compile("Stuck gearsThey turn again.unfinished.*1 lessonwas told things")]
    )
    page.locator("a.row").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stuck gears")
    expect(page.locator("aside .statement")).to_have_text(["Oil the gears monthly."])
    page.get_by_text("Told 1 thing at start-up").click()
    assert "\n".join(page.locator(".verbatim").all_inner_texts()) == told
    expect(page.locator(".told")).to_contain_text("Why: written by you")

    link(page, "What the agent was told").click()
    expect(page.get_by_role("heading", name="What the agent was told")).to_be_visible()
    button(page, "Edit").click()
    retype(page, "Ship on Friday")
    expect(page.locator(".entry").last).to_contain_text(
        re.compile("Ship on Monday.*It now says: Ship on Friday")
    )
    assert standing(memory) == [("Oil the gears monthly.", "orrery"), ("Ship on Friday", "orrery")]
    button(site.open("lessons"), "Go back to this").click()
    expect(page.locator(".statement", has_text="Ship on")).to_have_text(["Ship on Sunday"])


def test_a_lesson_that_holds_a_secret_is_marked_and_briefed_masked(site):
    page = site.open("lessons")
    page.get_by_label("Something to remember").fill("The wifi password is hunter2" + "xyz99")
    button(page, "Remember").click()
    expect(page.locator("#toast")).to_contain_text("seems to hold a password")
    expect(page.locator(".lesson .notice")).to_contain_text("Purge the lesson")
    expect(page.locator(".briefing")).to_contain_text("password is [masked]")


def test_long_lists_of_lessons_come_a_part_at_a_time(site, memory):
    page = site.open("lessons", project="orrery", new=2)
    expect(page.get_by_text("no lessons yet")).to_be_visible()
    for part in ("gears", "dial", "spring", "case", "key"):
        learn(memory, f"Clean the {part}.", f"clean the {part}", weight=1)
    new = page.locator("[data-key^=New]")
    expect(new.get_by_role("heading")).to_have_text("New since your last visit (5)")
    expect(new.locator(".lesson")).to_have_count(2)
    button(new, "Show more").click()
    expect(new.locator(".lesson").nth(2)).to_be_focused()
    expect(new.locator(".lesson")).to_have_count(5)
    page.go_back()
    expect(new.locator(".lesson")).to_have_count(2)
    button(new, "Mark as seen").click()
    expect(new).to_have_count(0)
    expect(page.locator(".lesson")).to_have_count(5)
