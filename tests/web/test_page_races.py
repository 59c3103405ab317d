"""The page in Chromium, when the user is faster than the server. Each test holds a reply back."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from support import eventually, write

from web.visiting import COPY, button, learn, link, rewrite, say, type_in

pytestmark = pytest.mark.usefixtures("interception")


@contextmanager
def held_back(page, pattern):
    """Hold back the replies to the matching requests until the block ends.

    The server answers at once. The block is given a function that waits until it has.
    """
    replies, is_holding = {}, True

    def hold(route):
        if is_holding:
            replies[route] = None
            replies[route] = route.fetch()
        else:
            route.continue_()

    def wait_until(condition):
        eventually(lambda: page.evaluate("true") and condition())  # a call lets `hold` run

    page.route(re.compile(f"/api/{pattern}"), hold)
    yield lambda: wait_until(lambda: any(replies.values()))
    is_holding = False
    wait_until(lambda: all(replies.values()))
    for route, response in replies.items():
        route.fulfill(response=response)


def wait_for_two_polls(page):
    """Wait until the page has noticed what changed before this call."""
    for _ in range(2):
        with page.expect_response(re.compile("/api/revision")):
            pass


def open_lessons(site, memory, *texts):
    """Show these lessons in this order, and put the focus on the first."""
    for weight, text in zip((3, 2, 1), texts, strict=False):
        learn(memory, text, text.lower(), weight=weight)
    page = site.open("lessons")
    expect(page.locator(".statement")).to_have_text(list(texts))
    page.keyboard.press("ArrowDown")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_late_reply_does_not_replace_a_newer_one(sample_site):
    page = sample_site.open(mode="keyword")
    finished = page.expect_event("requestfinished", lambda request: "peanuts" in request.url)
    with finished, held_back(page, "search.*q=peanuts") as answered:
        type_in(page.get_by_role("searchbox"), "peanuts")
        answered()
        type_in(page.get_by_role("searchbox"), "adrenaline")
        expect(page.locator("mark")).to_have_text(["adrenaline"])
    wait_for_two_polls(page)
    assert page.locator("mark").all_inner_texts() == ["adrenaline"]


def test_arrow_and_enter_open_the_best_hit_for_all_that_was_typed(sample_site):
    page = sample_site.open(q="shutter", mode="keyword")
    expect(page.locator("a.row").first).to_be_visible()
    with held_back(page, "search"):
        type_in(page.get_by_role("searchbox"), "adrenaline pen")
        press(page, "ArrowDown", "Enter")
    expect(page.get_by_role("heading", name="Food")).to_be_focused()


def test_a_view_is_never_refreshed_with_the_next_views_parameters(site, memory):
    """A browser sends "hashchange" some time after the address changes. Here it never arrives."""
    turn = say(memory, "The otter is back", "s", "orrery")
    site.page.add_init_script("""addEventListener("hashchange", (event) => {
      if (location.hash.startsWith("#/item")) event.stopImmediatePropagation();
    })""")
    page = site.open(mode="keyword")
    expect(page.locator("a.row")).to_have_count(1)
    site.open("item", id=turn)
    say(memory, "It was a mink", "s", "orrery")
    expect(page.locator(".turn")).to_have_count(2)


def test_letters_typed_straight_after_the_slash_are_searched_for(site):
    page = site.open("timeline")
    expect(page.get_by_text("Nothing has happened yet")).to_be_visible()
    focused = page.evaluate("""() => {
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "/", bubbles: true}));
      return document.activeElement.id;
    }""")
    assert focused == "query"


def test_a_half_typed_filter_does_not_follow_to_another_view(site, memory):
    turn = say(memory, "The otter is back", "s", "orrery")
    page = site.open("item", id=turn)
    link(page, "Search").click()
    page.get_by_text("More filters").click()
    type_in(page.get_by_label("Author"), "An")
    page.go_back()
    expect(page.locator(".turn")).to_contain_text("The otter is back")
    assert page.url.endswith(f"#/item?id={turn}")


def test_typing_keeps_the_focus_after_going_back_to_a_search(sample_site):
    page = sample_site.open(q="adrenaline", mode="keyword")
    page.locator("a.row").click()
    expect(page.get_by_role("heading", name="Food")).to_be_focused()
    with held_back(page, "search") as answered:
        page.go_back()
        answered()
        type_in(page.get_by_role("searchbox"), "shutter")
    expect(page.locator("mark").first).to_have_text("shutter")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_keys_pressed_during_a_write_take_effect_in_order(site, memory):
    page = open_lessons(site, memory, "Oil it.", "Wind it.", "Dust it.")
    with held_back(page, "revise") as answered:
        press(page, "d")
        answered()
        press(page, "d", "u", "g")
    expect(page.locator(".lesson:has(.chip.wide) .statement")).to_have_text(["Wind it."])
    assert {one.text: one.project for one in memory.lessons.list()} == {
        "Wind it.": None,
        "Dust it.": "orrery",
    }


def test_a_key_pressed_before_the_redraw_acts_on_the_changed_lesson(site, memory):
    page = open_lessons(site, memory, "Oil it.")
    with held_back(page, "lessons") as answered:
        press(page, "g")
        answered()
        press(page, "d")
    expect(page.locator("[data-key^=Dropped]")).to_contain_text("Oil it.")
    assert memory.lessons.list() == []


def test_a_click_elsewhere_cancels_waiting_keys_and_keeps_the_focus(site, memory):
    page = open_lessons(site, memory, "Oil it.", "Wind it.")
    draft = page.get_by_label("Something to remember")
    with held_back(page, "revise"):
        press(page, "d", "d")
        draft.click()
    expect(page.locator(".statement")).to_have_text(["Wind it."])
    page.keyboard.type("dust")
    expect(draft).to_have_value("dust")
    assert [one.text for one in memory.lessons.list()] == ["Wind it."]


def test_each_button_pressed_during_a_write_acts_once(site, memory):
    page = open_lessons(site, memory, "Oil it.", "Wind it.", "Dust it.")
    with held_back(page, "revise"):
        for number in (0, 0, 2):
            button(page.locator(".lesson").nth(number), "Drop").click()
    expect(page.locator(".statement")).to_have_text(["Wind it."])
    assert sum(url.endswith("/api/revise") for url in site.requests) == 2


def test_a_lesson_keeps_the_focus_when_it_moves_to_another_list(site, memory):
    learn(memory, "The dial is brass.", "that dial is brass", kind="fact", weight=1)
    page = site.open("lessons")
    page.locator("[data-key^='Told when'] .lesson").focus()
    (lesson,) = memory.lessons.list()
    text = (memory.folder / lesson.path).read_text().replace("kind: fact", "kind: rule")
    rewrite(memory.folder / lesson.path, text.replace("weight: 1", "weight: 3"))
    memory.index()
    expect(page.locator("[data-key^='In the briefing'] .lesson")).to_be_focused()


def test_the_next_lesson_is_typed_while_one_is_saved_and_a_refused_one_comes_back(site):
    site.allow_error("400")
    page = site.open("lessons")
    draft = page.get_by_label("Something to remember")
    with held_back(page, "remember"):
        draft.press_sequentially("Use tabs")
        press(page, "Control+Enter")
        draft.press_sequentially("Be brief")
    expect(page.locator(".statement")).to_have_text(["Use tabs"])
    expect(draft).to_have_value("Be brief")
    type_in(draft, "   ")
    with page.expect_response("**/api/remember"):
        press(page, "Control+Enter")
    expect(draft).to_have_value("   ")


def test_a_write_that_ends_after_the_user_has_left_does_not_move_them(site, memory):
    site.allow_error("404")  # the open view may ask for its turn once more as that goes
    turn = say(memory, "The otter is back", "s", "orrery")
    page = site.open("item", id=turn)
    with held_back(page, "forget"):
        button(page, "Forget all of it").click()
        link(page, "Notes").click()
    expect(page.locator("#toast")).to_contain_text("Forgotten.")
    assert page.url.endswith("#/notes")


def test_a_merge_is_saved_with_choices_that_were_not_drawn_yet(site, memory, folder):
    write(folder, "trip.md", "Ferry at nine\n\nBring the post\n\nBack by dusk\n")
    write(folder, COPY.format("trip"), "Ferry at ten\n\nBring the post\n\nBack by noon\n")
    memory.index()
    page = site.open("sync")
    button(page, "Merge").press("Enter")
    hunks, save = page.locator(".hunk"), button(page, "Save the result")
    with held_back(page, "preview"):
        for hunk in range(2):
            button(hunks.nth(hunk), "Take trip.md").press("Enter")
    expect(save).to_be_enabled()
    with held_back(page, "preview"):
        button(hunks.last, f"Take {COPY.format('trip')}").press("Enter")
        save.press("Enter")
    expect(page.get_by_text("All is well")).to_be_visible()
    assert (folder / "trip.md").read_text() == "Ferry at nine\n\nBring the post\n\nBack by noon\n"
