"""The page in Chromium: notes as Obsidian shows them."""

import base64
import os
import re

from layers.pdfs import pdf
from playwright.sync_api import expect
from support import eventually, write

from web.visiting import button, link

DOT = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NOTE = """---
draft: false
boat:
  keeper: "[[Ana]]"
  stops: [Skerry, https://example.invalid/pier]
---
First line
second ==bright== line %%unsaid%% #sea/ferry[^1] and https://example.invalid/times. ^opening

> [!warning]- Mind the **tide**
> It turns at six.

![[Ana#Food]]

![[Ana#^hat]]

[^1]: From the harbour office.
"""


def test_a_note_reads_as_in_obsidian(site, memory, folder):
    write(folder, "Ferry.md", NOTE)
    write(
        folder,
        "Ana.md",
        "- A red hat ^hat\n- A coat\n\n## Food\n\nNo peanuts.\n\n## Work\n\nStars.",
    )
    write(folder, "Timetable.md", "The ferry waits for the tide at the harbour.\n")
    memory.index()
    page = site.open("item", id="Ferry.md")
    body = page.locator("article > .prose")
    expect(body.locator("mark")).to_have_text("bright")
    assert re.sub(" +", " ", body.locator("p").first.inner_text()) == (
        "First line\nsecond bright line #sea/ferry1 and https://example.invalid/times."
    )
    expect(body.locator("a.outside")).to_have_attribute("href", "https://example.invalid/times")
    expect(body.get_by_text("It turns at six.")).to_be_hidden()
    body.get_by_text("Mind the tide").click()
    write(folder, "Ferry.md", NOTE.replace("six", "ten"))
    memory.index()
    expect(body.get_by_text("It turns at ten.")).to_be_visible()
    expect(body.locator(".embed")).to_have_text(["AnaFoodNo peanuts.", "AnaA red hat"])
    button(body, "Footnote 1").click()
    expect(body.locator(".footnotes li")).to_be_focused()
    expect(page.locator("[data-key='Related notes']")).to_contain_text("Timetable")
    properties = page.locator(".properties")
    expect(properties.locator("dt")).to_have_text(["draft", "boat", "keeper", "stops"])
    expect(properties.locator("dd").first).to_have_text("false")
    expect(link(properties, "https://example.invalid/pier↗")).to_be_visible()
    link(properties, "Ana").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ana")


def test_pictures_show_and_run_no_script(site, memory, folder):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.ran=1"/>'
    inline = base64.b64encode(DOT + bytes(150_000)).decode()  # longer than a part of a note
    write(folder, "files/a dot.png", DOT)
    write(folder, "files/plan.svg", drawing)
    embeds = "![[a dot.png|40]] ![](../files/a%20dot.png) ![[plan.svg]] ![[gone.png]]"
    write(folder, "notes/Album.md", f"{embeds} ![pasted](data:image/png;base64,{inline})\n")
    memory.index()
    page = site.open("item", id="notes/Album.md")
    expect(page.locator(".missing")).to_have_text("gone.png")
    pictures = page.locator(".prose img")
    sizes = "all => all.map(each => each.naturalWidth && each.width)"
    eventually(lambda: pictures.evaluate_all(sizes) == [40, 1, 9, 1])
    expect(pictures.nth(2)).to_have_attribute("src", re.compile("^data:"))
    assert page.evaluate("window.ran") is None


def test_a_pdf_opens_at_its_page_and_can_be_saved(site, memory, folder):
    file = write(folder, "manual.pdf", pdf("The pump", "Bleed the valve"))
    write(folder, "Shed.md", "![[manual.pdf#page=2]]\n")
    memory.index()
    page = site.open(q="valve", mode="keyword")
    page.locator("a.row").click()
    expect(page.locator(".target")).to_have_text("Page 2")
    expect(page.locator("mark")).to_have_text("valve")
    link(site.open("item", id="Shed.md").locator(".prose"), "manual.pdf").click()
    expect(page.locator(".target")).to_have_text("Page 2")
    with page.expect_download() as saved:
        button(page, "Save a copy").click()
    assert saved.value.path().read_bytes() == file.read_bytes()


def test_the_open_note_is_followed_when_renamed_and_missed_when_deleted(site, memory, folder):
    write(folder, "Home.md", "The top one.\n")
    write(folder, "Boats/Home.md", "The other one.\n")
    memory.index()
    site.allow_error("404")
    page = site.open("item", id="Home")
    expect(page).to_have_url(re.compile(r"id=Home\.md"))
    for old, new in (("Home", "Index"), ("Index", "Home")):
        (folder / f"{old}.md").rename(folder / f"{new}.md")
        memory.index()
        expect(page.get_by_role("heading", level=1)).to_have_text(new)
        expect(page).to_have_url(re.compile(rf"id={new}\.md"))
        expect(page.locator("article")).to_contain_text("The top one.")
    (folder / "Home.md").unlink()
    memory.index()
    expect(page.get_by_text("Nothing is called 'Home.md' now")).to_be_visible()


def test_a_note_is_handed_to_the_desktops_editor(site, memory, folder, monkeypatch):
    opened = []
    monkeypatch.setattr("click.launch", lambda path: opened.append(path) or 0)
    monkeypatch.setenv("DISPLAY", ":0")
    note = write(folder, "Tide & time.md", "Six o'clock.\n")
    (folder / ".obsidian").mkdir()
    memory.index()
    page = site.open("item", id="Tide & time.md")
    address = re.compile(r"^obsidian://open\?path=.*Tide%20%26%20time\.md$")
    expect(link(page, "Open in Obsidian")).to_have_attribute("href", address)
    button(page, "Open in an editor").click()
    expect(page.locator("#toast")).to_contain_text("Asked the desktop")
    assert opened == [os.path.realpath(note)]
