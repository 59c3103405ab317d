"""The page in Chromium: finding, moving about, and the health of the sync."""

import os
import re
import shutil
import threading
import time
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect
from support import eventually, jsonl, run_pps, tree, write

from pps_sync import Memory
from pps_sync.web.desktop import opened_in_browser
from pps_sync.web.server import serving
from web.visiting import COPY, NOON, button, link, rewrite, say, type_in, west_of_utc

IMAGE = "<img src=x onerror=window.ran=1>"
MARKUP = f"<script>window.ran=1</script>{IMAGE}"


def messages(count):
    return jsonl(
        *(
            {"t": NOON + n * 1000, "kind": "message", "text": f"turn {n}", "sessionId": "s"}
            for n in range(count)
        )
    )


def test_search_marks_matches_and_filters(sample_site):
    page = sample_site.open()
    rows = page.locator("a.row")
    page.get_by_label("Match by").select_option("keyword")
    page.get_by_role("searchbox").press_sequentially("shutters")
    expect(rows.filter(has_text="Opening the dome").locator("mark")).to_have_text(["shutter"])
    page.get_by_label("Kind").select_option("message")
    page.get_by_label("Namespace").select_option("wick")
    expect(rows).to_have_text([re.compile("Take dark frames")])
    page.get_by_label("From").fill("2026-03-05")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("From")).to_have_value("")
    page.reload()
    expect(rows).to_have_text([re.compile("Take dark frames")])
    expect(page.get_by_role("searchbox")).to_have_value("shutters")
    assert sample_site.address.token not in page.url


def test_from_search_to_a_note_and_the_graph_by_keyboard(sample_site):
    page = sample_site.open("timeline")
    keys = page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            keys.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return keys.press("Enter")
        raise AssertionError("Tab never reached it")

    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
    keys.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    keys.type("adrenaline pen")
    expect(page.locator("a.row").first).to_contain_text("Ana > Food")
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(page.get_by_role("heading", name="Food")).to_be_focused()
    tab_to(link(page, "Show in the graph"))
    tab_to(page.locator(".facts").get_by_role("link", name="Telescope"))
    expect(page).to_have_title("Around Telescope · pps-sync")
    for _ in range(3):
        page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("adrenaline pen")
    page.go_forward()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ana")


def test_wikilinks_and_backlinks_lead_to_their_lines(sample_site):
    page = sample_site.open("item", id="Home.md")
    link(page, "Storm checklist").click()
    expect(page.get_by_role("checkbox")).to_have_count(4)
    link(page, "telescope").click()
    expect(page.locator(".target")).to_have_text("Opening the dome")
    expect(page.locator("pre")).to_have_text("domectl open --slit full")
    backlinks = page.locator("[data-key=Backlinks]")
    backlinks.locator("a.row", has_text="studies variable stars").click()
    expect(page.locator(".target")).to_contain_text("Ana directs the observatory")
    sample_site.allow_error("404")
    sample_site.open("item", id="Atlantis.md")
    expect(page.get_by_text("Nothing is called 'Atlantis.md'")).to_be_visible()


def test_the_graph_draws_what_it_lists(sample_site):
    page = sample_site.open("graph")
    type_in(page.get_by_label("Around"), "Anna")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing in personal is called “Anna”")).to_be_visible()
    link(page, "Ana").click()
    fact = page.locator(".facts li", has_text="oat milk")
    expect(fact).to_contain_text("1 Mar 2026")
    expect(fact).to_contain_text("memory/facts/personal/2026-03-01.json")
    drawing = page.locator("#drawing")
    expect(drawing.locator("canvas").first).to_be_visible()
    assert drawing.evaluate("e => e._cyreg.cy.edges().length") == page.locator(".facts li").count()
    where = "e => e._cyreg.cy.$('node[label=\"Telescope\"]').renderedPosition()"
    drawing.click(position=drawing.evaluate(where))
    expect(page.get_by_role("heading", level=2)).to_have_text("Telescope")


def test_the_timeline_pages_and_opens_a_conversation(site, memory, folder):
    write(folder, "memory/log/2026-03-10.jsonl", messages(120))
    memory.index()
    memory.crystals.add("# Counting\n\nWe counted turns.")
    page = site.open("timeline", kind="message")
    texts = page.locator("a.row p")
    expect(texts).to_have_text([f"turn {n}" for n in range(119, 69, -1)])
    link(page, "Older").click()
    expect(texts).to_have_text([f"turn {n}" for n in range(69, 19, -1)])
    texts.last.scroll_into_view_if_needed()
    texts.last.click()
    expect(page.locator(".turns .target .prose")).to_have_text("turn 20")
    expect(page.locator(".turns .target")).to_be_in_viewport()
    expect(page.locator("aside a.row")).to_contain_text("We counted turns.")
    page.go_back()
    expect(texts.last).to_be_in_viewport()
    link(page, "Newer").click()
    expect(texts.first).to_have_text("turn 119")


def test_the_crystal_chain_and_sync_health(sample_site, sample, home):
    page = sample_site.open("crystals")
    expect(page.locator(".chain h2")).to_have_text(["Crystal 2", "Crystal 1"])
    expect(page.get_by_text("Find out whether FW-113 dims again.")).to_be_visible()
    link(page, "Sync").click()
    expect(page.get_by_text("All is well")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="laptop-3f9a")).to_contain_text("5 Mar 2026")
    run_pps("lock", "acquire", "wick", folder=sample, home=home)
    expect(page.get_by_role("row").filter(has_text="wick")).to_contain_text("Held")


def test_every_view_says_when_it_is_empty(site):
    for view, words in {
        "start": "Nothing is remembered yet",
        "lessons": "No lesson holds everywhere yet.",
        "conversations": "No conversations here yet",
        "notes": "No notes yet",
        "search": "Nothing is remembered yet",
        "graph": "The graph is empty",
        "timeline": "Nothing has happened yet",
        "crystals": "No crystals yet",
        "sync": "No note has a conflict.",
    }.items():
        expect(site.open(view).get_by_text(words)).to_be_visible()


def test_markup_in_memories_stays_text_in_every_view(site, memory, folder):
    remote = f"http://localhost:{site.address.port}"  # our own server, under another origin
    body = (
        f"{MARKUP}\n\n[one](javascript:window.ran=1) [two](JaVaScRiPt&colon;window.ran=1) "
        f"<javascript:window.ran=1> [three](data:text/html,x) ![photo]({remote}/icon.svg) "
        f"[[{IMAGE}|{IMAGE}]] [site]({remote}/)\n"
    )
    write(folder, f"{IMAGE}.md", f'---\ntitle: "{MARKUP}"\n"{IMAGE}": "{IMAGE}"\n---\n{body}')
    write(folder, COPY.format(IMAGE), IMAGE)
    write(folder, f"memory/log/2026-03-01{IMAGE}.jsonl", "{broken\n")
    for _ in range(2):
        turn = memory.log.add(MARKUP, kind="message", author=MARKUP, channel=MARKUP)
    memory.log.add("odd kind", kind=IMAGE)
    memory.texture.add_triplet(MARKUP, "is", IMAGE + " too")
    memory.crystals.add(body)
    memory.remember(MARKUP, project="<img src=x>")
    memory.telling.at_start(session=IMAGE, project="<img src=x>")
    memory.locks.acquire("personal", MARKUP)
    memory.index()
    for view, params, place in [
        ("search", {"q": MARKUP}, ".rows"),
        ("item", {"id": turn["id"]}, ".turns"),
        ("graph", {"name": MARKUP}, ".facts"),
        ("timeline", {}, ".rows"),
        ("start", {}, "section:last-child .rows"),
        ("lessons", {}, ".rows"),
        ("told", {"session": IMAGE}, ".rows"),
        ("conversations", {}, "section:last-child .rows"),
        ("notes", {}, ".rows"),
        ("crystals", {}, ".chain"),
        ("sync", {}, ".versions"),
        ("item", {"id": f"{IMAGE}.md"}, ".item .prose"),
    ]:
        page = site.open(view, **params)
        expect(page.locator(place).first).to_contain_text(MARKUP)
        if view == "graph":
            expect(page.locator("canvas").first).to_be_visible()
        assert page.locator("main :is(script, img, [onerror])").count() == 0
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    addresses = page.locator("main a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert [a for a in addresses if not a.startswith("#/")] == [f"{remote}/icon.svg", f"{remote}/"]
    assert page.evaluate("window.ran") is None


def test_an_edit_arrives_without_moving_the_scroll_or_the_focus(site, memory, folder):
    paragraphs = [f"Paragraph {n} links [[other|to {n}]]." for n in range(100)]
    write(folder, "other.md", "Other.\n")
    write(folder, "long.md", "\n\n".join(paragraphs))
    memory.index()
    with memory.watch(vectors=False):
        page = site.open("item", id="long.md")
        reading = link(page, "to 60")
        reading.focus()
        place = reading.bounding_box()["y"]
        rewrite(folder / "long.md", "\n\n".join(["New at the top.", *paragraphs]))
        expect(page.get_by_text("New at the top.")).to_be_attached()
    expect(reading).to_be_focused()
    assert abs(reading.bounding_box()["y"] - place) < 2


def test_what_another_process_indexes_arrives_while_one_types(site, memory, folder, home):
    memory.texture.add_triplet("Ana", "plays", "cello")
    page = site.open("graph", name="Ana")
    expect(page.locator(".facts li")).to_have_count(1)
    type_in(page.get_by_label("Around"), "half a na")
    triplet = {"kind": "triplet", "subject": "Ana", "predicate": "AVOIDS", "object": "peanuts"}
    write(folder, "memory/log/2026-03-10.jsonl", jsonl(triplet | {"t": NOON, "text": "No nuts"}))
    run_pps("index", "--no-vectors", folder=folder, home=home)
    expect(page.get_by_text("Ana avoids peanuts")).to_be_visible()
    expect(page.get_by_label("Around")).to_be_focused()
    expect(page.get_by_label("Around")).to_have_value("half a na")


def test_conflicts_are_compared_and_resolved_in_a_click(site, memory, folder):
    base = "Ferry at nine\n\nBring the post\n\nBack by dusk\n"
    write(folder, "trip.md", base)
    memory.index()
    write(folder, "trip.md", base.replace("nine", "ten"))
    write(folder, COPY.format("trip"), base.replace("dusk", "noon"))
    write(folder, "fuel.md", "Order 300 litres\n")
    write(folder, COPY.format("fuel"), "Order 400 litres\n")
    write(folder, "hens.md", "<<<<<<< HEAD\nSix hens\n=======\nFive hens\n>>>>>>> theirs\n")
    write(folder, COPY.format("lost"), "Only the copy is left\n")
    for name in ("letter.txt", "letter 2.txt"):
        write(folder, f"knowledge/{name}", "The rent is due on the first day.\n")
    memory.index()
    page = site.open("sync")
    fuel, hens, lost, trip = (
        page.get_by_role("article", name=f"{name}.md") for name in ("fuel", "hens", "lost", "trip")
    )
    letter = page.get_by_role("article", name="letter.txt")
    expect(page.locator("#conflicts")).to_have_text("5")
    expect(fuel.locator("mark")).to_have_text(["300", "400"])
    fuel.get_by_role("button", name="Merge").click()
    expect(fuel.get_by_role("alert")).to_contain_text("Not merged")
    fuel.get_by_role("button", name="Take fuel.sync-conflict").click()
    expect(fuel.locator(".result")).to_have_text("Order 400 litres")
    trip.get_by_role("button", name="Merge").click()
    expect(trip.locator(".result")).to_have_text("Ferry at ten Bring the post Back by noon")
    assert "dusk" in (folder / "trip.md").read_text()
    for card, label in [
        (fuel, "Save the result"),
        (letter, "These are different notes"),
        (hens, "Keep every line"),
        (lost, "Keep this"),
        (trip, "Save the result"),
    ]:
        card.get_by_role("button", name=label).press("Enter")
        expect(card).to_have_count(0)
    expect(page.get_by_text("All is well")).to_be_visible()
    assert {path: data.decode() for path, data in tree(folder).items() if ".md" in path} == {
        "fuel.md": "Order 400 litres\n",
        "hens.md": "Six hens\nFive hens\n",
        "lost.md": "Only the copy is left\n",
        "trip.md": "Ferry at ten\n\nBring the post\n\nBack by noon\n",
    }


@pytest.mark.usefixtures("interception")
def test_a_conflict_that_changed_since_it_was_shown_is_left_alone(site, memory, folder):
    write(folder, "fuel.md", "Order 300 litres\n")
    write(folder, COPY.format("fuel"), "Order 400 litres\n")
    memory.index()
    site.allow_error("409")
    page = site.open("sync")
    expect(page.locator("mark")).to_have_text(["300", "400"])
    for litres, is_indexed in (("500", False), ("600", True)):

        def edit_on_the_way(route, _request, litres=litres, is_indexed=is_indexed):
            write(folder, COPY.format("fuel"), f"Order {litres} litres\n")
            if is_indexed:
                memory.index()
            route.continue_()

        page.route("**/api/resolve", edit_on_the_way, times=1)
        page.get_by_role("button", name="Keep this: fuel.md").click()
        expect(page.locator("mark")).to_have_text(["300", litres])
        expect(page.locator(".refusal")).to_contain_text("nothing was resolved")
        assert (folder / COPY.format("fuel")).read_text() == f"Order {litres} litres\n"


def test_the_page_says_when_it_lacks_a_token_an_index_or_a_server(fake_model, memory, tab):
    memory.log.add("The goat is back")
    tab.allow_error("401")
    tab.allow_error("net::ERR_")
    banner = tab.page.locator("#banner")
    indexed = threading.Event()
    with serving(memory, 0, indexed.is_set) as tab.address:
        tab.page.goto(tab.origin)
        expect(banner).to_contain_text("no valid token")
        assert "goat" not in tab.page.content()
        tab.page.goto(tab.address.url)
        expect(tab.page.get_by_text("Indexing the folder")).to_be_visible()
        indexed.set()
        expect(tab.page.get_by_text("The goat is back")).to_be_visible()
    expect(banner).to_contain_text("The server is gone")
    expect(tab.page.get_by_text("The goat is back")).to_be_visible()
    with serving(memory, tab.address.port) as tab.address:
        expect(banner).to_contain_text("no valid token")
        tab.page.goto(tab.address.url)
        expect(banner).to_be_hidden()
        tab.page.close()


def test_every_view_fits_a_phone_in_the_dark(sample_site):
    page = sample_site.page
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for view, params, place in [
        ("start", {}, ".tile"),
        ("lessons", {}, "textarea"),
        ("conversations", {}, ".row"),
        ("notes", {"folder": "knowledge"}, ".row"),
        ("search", {"q": "shutter", "path": "knowledge"}, "mark"),
        ("item", {"id": "knowledge/Telescope.md"}, "pre"),
        ("graph", {"name": "Ana"}, "canvas"),
        ("timeline", {}, "time"),
        ("crystals", {}, ".chain"),
        ("sync", {}, "table"),
    ]:
        expect(sample_site.open(view, **params).locator(place).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
    background = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50


def test_the_start_page_leads_to_notes_and_conversations(site, memory, folder):
    write(folder, "Garden/Beds/Beans.md", "Sown in May. #crop/legume\n")
    write(folder, "Garden/Shed.md", "The key hangs inside.\n")
    for project, text in (("orrery", "Mend the gears"), ("lantern", "Trim the wick")):
        say(memory, text, project, project)
    memory.index()
    page = site.page
    page.goto(site.address.url)
    tiles = ["2 notes", "2 conversations", "0 lessons", "0 facts"]
    expect(page.locator(".tile")).to_have_text(tiles)
    link(page, "Garden 2").click()
    expect(page.locator("a.row")).to_have_text([re.compile("Shed")])
    link(page, "Beds 1").click()
    page.locator("a.row", has_text="Beans").click()
    link(page.locator(".prose"), "#crop/legume").click()
    expect(page.locator("a.row")).to_contain_text(["Garden/Beds/Beans.md"])
    expect(site.open("notes", tag="crop").locator("a.row")).to_have_count(1)
    link(page, "Start").click()
    link(page, "orrery").click()
    expect(page.locator("a.row")).to_have_text([re.compile("Mend the gears")])
    link(page, "Start").click()
    expect(page.locator(".tile")).to_have_count(4)
    page.keyboard.type("wick")
    expect(page.locator("mark")).to_have_text(["wick"])


def test_search_narrows_by_project_tag_path_author_and_property(site, memory, folder):
    write(folder, "a/one.md", "---\nstatus: open\n---\nKelp one\n")
    write(folder, "b/two.md", "Kelp two #sea\n")
    memory.log.add("Kelp three", kind="message", author="Ana")
    memory.remember("Kelp four", project="orrery")
    memory.index()
    page = site.open(q="kelp")
    expect(page.locator("a.row")).to_have_count(4)
    page.get_by_text("More filters").click()
    for label, value, found in [
        ("Property", "status=open", "one"),
        ("Tag", "sea", "two"),
        ("Author", "Ana", "three"),
        ("Project", "orrery", "four"),
        ("Path", "a/", "one"),
    ]:
        type_in(page.get_by_label(label), value)
        page.get_by_label(label).blur()
        expect(page.locator("a.row p")).to_have_text([re.compile(f"Kelp {found}")])
        page.go_back()
        expect(page.locator("a.row")).to_have_count(4)


@west_of_utc
def test_a_day_is_the_browsers_day_wherever_the_server_is(site, memory, folder):
    os.environ["TZ"] = "Asia/Tokyo"  # the fixture `zone` sets it back
    time.tzset()
    write(folder, "tea.md", "---\ncreated: 2026-01-15T16:00:00-08:00\n---\nKelp for tea\n")
    for day in (14, 15, 16):
        write(folder, f"2026-01-{day}.md", f"Kelp on day {day}\n")
    write(folder, "call.md", "---\ndate: 2026-01-15 01:30\n---\nKelp by night\n")
    memory.log.add("Kelp at dusk", t="2026-01-15T18:00-08:00")
    memory.index()
    for view, params in (("search", {"q": "kelp"}), ("timeline", {})):
        page = site.open(view, **params)
        expect(page.locator("a.row")).to_have_count(6)
        if view == "timeline":
            days = [re.compile(f"{day} January") for day in (16, 15, 14)]
            expect(page.locator("h2.label")).to_have_text(days)
        page.get_by_label("From").fill("2026-01-15")
        page.get_by_label("To", exact=True).fill("2026-01-15")
        expect(page.locator("a.row")).to_have_count(4)
        expect(page.locator("a.row", has_text="for tea")).to_contain_text("16:00")
        expect(page.locator("a.row", has_text="day 15")).to_be_visible()
        expect(page.locator("a.row", has_text="by night")).to_contain_text("01:30")
        expect(page.locator("a.row", has_text="at dusk")).to_contain_text("18:00")


def test_a_hit_in_a_long_turn_opens_at_its_words(site, memory):
    filler = "\n\n".join(f"Gull number {n} flew past the rock." for n in range(150))
    for role in ("user", "assistant"):
        text = f"The {role} saw a puffin.\n\n{filler}\n\nA puffin dug a burrow.\n\n{filler[:900]}"
        memory.log.add(text, kind="message", role=role, session_id=role)
    memory.index()
    for number in range(2):
        page = site.open(q="puffin burrow", mode="keyword")
        page.locator("a.row").nth(number).click()
        expect(page.locator(".target mark")).to_have_text(["puffin", "puffin", "burrow"])
        expect(page.locator(".target mark").last).to_be_in_viewport()


def test_turns_read_as_typed(site, memory):
    typed = r"rename __init__.py and multiply 2*3*4 in C:\*.md &amp; src/**/a or lib/**/b"
    turn = memory.log.add(f"# {typed} **now**", kind="message", role="user", session_id="s")
    memory.log.add(f"{typed} **now**", kind="message", role="assistant", session_id="s")
    memory.crystals.add(typed)
    memory.index()
    page = site.open("item", id=turn["id"])
    expect(page.locator(".turn .prose")).to_have_text([f"# {typed} **now**", f"{typed} now"])
    expect(page.locator("aside a.row p")).to_have_text(typed)
    expect(site.open("crystals").locator(".prose")).to_have_text(typed)


def test_search_says_when_no_word_matched(site, memory):
    memory.log.add("The goat is back")
    memory.index()
    page = site.open(q="zzqqxx")
    expect(page.get_by_text("No word matched")).to_be_visible()
    expect(page.get_by_text(re.compile(r"\d results?"))).to_have_count(0)
    type_in(page.get_by_role("searchbox"), "goat")
    expect(page.get_by_text("1 result")).to_be_visible()
    expect(page.get_by_text("No word matched")).to_have_count(0)


def test_focus_and_scroll_are_where_they_were_left_or_sent(site, memory, folder):
    filler = "\n\n".join(f"Line {n}." for n in range(80))
    for number in range(20):
        write(folder, f"{number}.md", f"Kelp [[#End]]\n\n{filler}\n\n## End\n\n{filler}\n")
    memory.index()
    page = site.open(q="kelp", mode="keyword")
    twelfth = page.locator("a.row").nth(11)
    twelfth.scroll_into_view_if_needed()
    place = twelfth.bounding_box()["y"]
    twelfth.click()
    for _ in range(3):
        expect(link(page.locator(".prose"), "End")).to_be_visible()
        page.evaluate("scrollTo(0, 0)")
        link(page.locator(".prose"), "End").click()
        expect(page.get_by_role("heading", name="End")).to_be_in_viewport()
    page.go_back()
    expect(link(page.locator(".prose"), "End")).to_be_focused()
    page.go_back()
    expect(twelfth).to_be_focused()
    assert abs(twelfth.bounding_box()["y"] - place) < 2
    page.evaluate("scrollTo(0, 300); location.hash = '#/notes'")
    expect(page.get_by_text("20 notes")).to_be_visible()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(page.get_by_text("20 results")).to_be_attached()
    assert page.evaluate("scrollY") == 300


def conflict(folder, name, theirs="400"):
    write(folder, f"{name}.md", "Order 300 litres\n")
    write(folder, COPY.format(name), f"Order {theirs} litres\n")


def test_a_resting_pointer_resolves_nothing_unread(site, memory, folder):
    conflict(folder, "milk")
    memory.index()
    page = site.open("sync")
    button(page, "Keep this: milk.md").hover()
    conflict(folder, "fuel")
    memory.index()
    expect(page.locator(".conflict h3")).to_have_text(["milk.md", "fuel.md"])
    memory.conflicts.resolve(memory.conflicts.get("milk.md"), keep=1)  # so the other moves up
    expect(page.locator(".conflict h3")).to_have_text(["fuel.md"])
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    assert (folder / COPY.format("fuel")).exists()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_text("All is well")).to_be_visible()


def test_a_refusal_goes_with_its_conflict(site, memory, folder):
    conflict(folder, "fuel")
    memory.index()
    page = site.open("sync")
    button(page, "Merge").click()
    expect(page.locator(".refusal")).to_contain_text("Not merged")
    expect(button(page, "Save the result")).to_be_disabled()
    conflict(folder, "fuel", "500")
    memory.index()
    expect(page.locator("mark")).to_have_text(["300", "500"])
    expect(page.locator(".refusal, .draft")).to_have_count(0)


def test_each_hunk_takes_its_own_side(site, memory, folder):
    write(folder, "trip.md", "Ferry at nine\n\nBring the post\n\nBack by dusk\n")
    write(folder, COPY.format("trip"), "Ferry at ten\n\nBring the post\n\nBack by noon\n")
    memory.index()
    page = site.open("sync")
    button(page, "Merge").press("Enter")
    for hunk, name in ((0, "trip.md"), (1, COPY.format("trip"))):
        take = button(page.locator(".hunk").nth(hunk), f"Take {name}")
        take.press("Enter")
        expect(take).to_have_attribute("aria-pressed", "true")
    button(page, "Save the result").press("Enter")
    expect(page.get_by_text("All is well")).to_be_visible()
    assert (folder / "trip.md").read_text() == "Ferry at nine\n\nBring the post\n\nBack by noon\n"


@west_of_utc
def test_sync_shows_one_holder_and_when_a_device_wrote(site, memory, folder, tmp_path):
    apart = shutil.copytree(folder, tmp_path / "apart")
    memory.locks.acquire("personal")
    with Memory(apart, home=tmp_path / "other-home") as other:
        other.locks.acquire("personal")
    shutil.copytree(apart / "locks", folder / "locks", dirs_exist_ok=True)
    memory.log.add("The next eclipse", t="2999-06-01")
    page = site.open("sync")
    states = page.locator("[data-key=Locks] td:last-child")
    expect(states).to_have_count(2)
    assert sorted(states.all_inner_texts()) == ["Held", f"Lost: {memory.device} claimed it first"]
    device = page.locator("[data-key=Devices] tr", has_text="this device")
    expect(device).to_contain_text(re.compile(r"\w 20\d\d, "))


def test_a_broken_chain_and_a_lost_folder_show_in_every_view_they_affect(site, memory, folder):
    _, second, third = (memory.crystals.add(f"Stretch {n}") for n in range(3))
    (folder / second.path).unlink()
    memory.index()
    for view, params in [
        ("start", {}),
        ("sync", {}),
        ("crystals", {}),
        ("item", {"id": third.path}),
    ]:
        page = site.open(view, **params)
        expect(page.locator("main")).to_contain_text(re.compile("chain.* is broken"))
        expect(page.get_by_text("All is well")).to_have_count(0)
    away = folder.rename(folder.with_name("away"))
    for view in ("start", "search", "notes", "timeline", "graph", "lessons", "sync"):
        expect(site.open(view).locator("#banner")).to_contain_text("is missing; mount")
        expect(page.locator(".loading")).to_have_count(0)
    away.rename(folder)
    expect(page.locator("#banner")).to_be_hidden()


def test_the_graph_gives_sentences(site, memory, folder):
    memory.texture.add_triplet("Ana", "plays", "cello", text="Ana has played since she was six")
    fact = '[{"type": "preference", "subject": "Ana", "value": "prefers green tea"}]'
    write(folder, "memory/facts/personal/2026-03-01.json", fact)
    memory.index()
    expect(site.open("graph", name="Ana").locator(".facts p")).to_have_text(
        ["Ana has played since she was six", "Ana plays cello", "Ana: prefers green tea"]
    )


def test_a_completion_and_another_namespace_are_named_and_more_rows_get_the_focus(
    site, memory, folder
):
    write(folder, "memory/log/2026-03-10.jsonl", messages(60))
    memory.log.add("We drove to Sonoma")
    memory.texture.add_triplet("Ana", "plays", "cello", ns="wick")
    memory.index()
    page = site.open(mode="keyword")
    page.get_by_role("searchbox").press_sequentially("my son")
    expect(page.locator(".notice")).to_contain_text("“son”, so it was completed to “Sonoma”")
    button(page, "Search as typed").click()
    expect(page.get_by_text("Nothing found")).to_be_visible()

    button(site.open(q="turn", mode="keyword"), "Show more").press("Enter")
    expect(page.locator("a.row").nth(25)).to_be_focused()
    expect(page.locator("a.row").nth(25)).to_be_in_viewport()

    link(site.open("graph", name="Ana"), "See “Ana” in wick").click()
    expect(page.locator(".facts")).to_contain_text("Ana plays cello")


def test_a_conflict_in_a_folder_that_is_away_says_so(site, memory, folder):
    conflict(folder, "fuel")
    memory.index()
    site.allow_error("503")
    keep = button(site.open("sync"), "Keep this: fuel.md")
    expect(keep).to_be_visible()
    away = folder.rename(folder.with_name("away"))
    keep.press("Enter")
    refusal = site.page.locator(".refusal")
    expect(refusal).to_contain_text(re.compile("Not resolved.*is missing; mount.*“pps init”"))
    away.rename(folder)
    expect(refusal).to_have_count(0)


def test_the_browser_is_started_without_the_token(site, memory, monkeypatch):
    given = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", given.append)
    memory.log.add("The goat is back")
    with opened_in_browser(site.address.url):
        eventually(lambda: given)
        assert site.address.token not in given[0]
        file = Path(url2pathname(urlparse(given[0]).path))
        assert os.name == "nt" or not file.parent.stat().st_mode & 0o077
        site.page.goto(given[0], wait_until="commit")
        expect(site.page.get_by_text("The goat is back")).to_be_visible()
    assert not file.exists()
    site.requests.remove(given[0])
