"""The page in Chromium. One module, so that the browser starts once."""

import re
import threading

from playwright.sync_api import expect
from support import eventually, jsonl, run_pps, tree, write

from pps_sync.web.server import serving

NOON = 1_773_144_000_000
COPY = "{}.sync-conflict-20260305-101500-ABCDEFG.md"
IMAGE = "<img src=x onerror=window.ran=1>"
MARKUP = f"<script>window.ran=1</script>{IMAGE}"


def messages(count):
    return jsonl(
        *(
            {"t": NOON + n * 1000, "kind": "message", "text": f"turn {n}", "sessionId": "s"}
            for n in range(count)
        )
    )


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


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


def test_a_late_reply_does_not_replace_a_newer_one(sample_site):
    page, held = sample_site.open(mode="keyword"), []
    page.route(re.compile(r"api/search.*q=peanuts"), lambda route: held.append(route))
    page.get_by_role("searchbox").fill("peanuts")
    eventually(lambda: page.evaluate("true") and held)
    page.get_by_role("searchbox").fill("adrenaline")
    expect(page.locator("mark")).to_have_text(["adrenaline"])
    with page.expect_event("requestfinished", lambda request: "peanuts" in request.url):
        held[0].continue_()
    with page.expect_response(re.compile("api/revision")):
        pass
    assert page.locator("mark").all_inner_texts() == ["adrenaline"]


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
    page.locator("aside a.row", has_text="studies variable stars").click()
    expect(page.locator(".target")).to_contain_text("Ana directs the observatory")
    sample_site.allow_error("404")
    sample_site.open("item", id="Atlantis.md")
    expect(page.get_by_text("Nothing is called 'Atlantis.md'")).to_be_visible()


def test_the_graph_draws_what_it_lists(sample_site):
    page = sample_site.open("graph")
    page.get_by_label("Around").fill("Anna")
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
    memory.locks.acquire("personal", MARKUP)
    memory.index()
    for view, params, place in [
        ("search", {"q": MARKUP}, ".rows"),
        ("item", {"id": turn["id"]}, ".turns"),
        ("graph", {"name": MARKUP}, ".facts"),
        ("timeline", {}, ".rows"),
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
        write(folder, "long.md", "\n\n".join(["New at the top.", *paragraphs]))
        expect(page.get_by_text("New at the top.")).to_be_attached()
    expect(reading).to_be_focused()
    assert abs(reading.bounding_box()["y"] - place) < 2


def test_what_another_process_indexes_arrives_while_one_types(site, memory, folder, home):
    memory.texture.add_triplet("Ana", "plays", "cello")
    page = site.open("graph", name="Ana")
    expect(page.locator(".facts li")).to_have_count(1)
    page.get_by_label("Around").fill("half a na")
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
    for card, button in [
        (fuel, "Save the result"),
        (letter, "These are different notes"),
        (hens, "Keep every line"),
        (lost, "Keep this"),
        (trip, "Save the result"),
    ]:
        card.get_by_role("button", name=button).press("Enter")
        expect(card).to_have_count(0)
    expect(page.get_by_text("All is well")).to_be_visible()
    assert {path: data.decode() for path, data in tree(folder).items() if ".md" in path} == {
        "fuel.md": "Order 400 litres\n",
        "hens.md": "Six hens\nFive hens\n",
        "lost.md": "Only the copy is left\n",
        "trip.md": "Ferry at ten\n\nBring the post\n\nBack by noon\n",
    }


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
        ("search", {"q": "shutter"}, "mark"),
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
