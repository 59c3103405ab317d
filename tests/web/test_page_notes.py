"""The page in Chromium: notes as Obsidian shows them."""

import base64
import os
import re
import struct
import zlib

from layers.pdfs import pdf
from playwright.sync_api import expect
from support import eventually, write

from web.visiting import button, link, rewrite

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
    rewrite(folder / "Ferry.md", NOTE.replace("six", "ten"))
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


def photo(width, height):
    """Make a real PNG of one colour."""

    def chunk(kind, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    pixels = zlib.compress((b"\0" + b"\x80" * width) * height)
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )


def test_a_place_below_large_pictures_is_found_and_found_again(site, memory, folder):
    filler = "\n\n".join(f"Line {n}." for n in range(60))
    for number in range(3):
        write(folder, f"{number}.png", photo(700, 900))
    pictures = "\n\n".join(f"![[{number}.png]]\n\nView {number}." for number in range(3))
    ending = f"## Puffins\n\nThey nest in burrows. [[Boat]]\n\n## After\n\n{filler}"
    write(folder, "Album.md", f"{pictures}\n\n{ending}\n")
    write(folder, "Boat.md", "Back to [[Album#Puffins]].\n")
    memory.index()
    page = site.open(mode="keyword")
    passage = page.get_by_text("They nest in")

    def settled():
        expect(page.locator(".picture:not([aria-busy]) img")).to_have_count(3)
        expect(passage).to_be_in_viewport()
        return passage.bounding_box()["y"]

    page.get_by_role("searchbox").press_sequentially("burrows")
    page.locator("a.row", has=page.locator("mark", has_text="burrows")).click()
    first = settled()
    page.mouse.wheel(0, 120)
    eventually(lambda: passage.bounding_box()["y"] == first - 120)
    link(page.locator(".prose"), "Boat").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Boat")
    for come_back in (page.go_back, page.reload):
        come_back()
        assert abs(settled() - (first - 120)) < 2
    link(site.open("item", id="Boat.md").locator(".prose"), "Album › Puffins").click()
    settled()


def test_a_hit_far_down_a_block_or_a_page_opens_at_its_line(site, memory, folder):
    def lines(word, count=400):
        return [
            *(f"row {n} of the ledger" for n in range(count)),
            f"the {word} ledger",
            *["end"] * 60,
        ]

    write(folder, "knowledge/plain.txt", "\n".join(lines("walrus")))
    write(folder, "code.md", "\n".join(["Intro", "", "```", *lines("narwhal"), "```"]))
    write(folder, "poem.md", "\n".join(lines("beluga")))
    write(folder, "paper.pdf", pdf("Title", ") Tj 0 -4 Td (".join(lines("dugong", 110))))
    memory.index()
    for word in ("walrus", "narwhal", "beluga", "dugong"):
        page = site.open(q=f"{word} ledger", mode="keyword")
        page.locator("a.row", has_text=word).first.click()
        expect(page.locator("article mark", has_text=word)).to_be_in_viewport()
    site.allow_error("404")
    (folder / "paper.pdf").rename(folder / "article.pdf")
    memory.index()
    expect(page.locator(".empty")).to_contain_text(re.compile("under Notes.*pps has no copy"))


def test_other_files_addresses_tasks_and_a_picture_that_comes_late(site, memory, folder):
    sheet, address = write(folder, "files/Budget.xlsx", b"PK\3\4"), "zotero://select/items/AB#1"
    write(
        folder, "Plan.md", f"- [/] Half done\n\n[[Budget.xlsx]] [Paper]({address}) ![[late.png]]\n"
    )
    for number in (10, 2, 1):
        write(folder, f"Term/Lecture {number}.md", f"Topic {'abc'[number % 3] * number}\n")
    memory.index()
    site.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = site.open("item", id="Plan.md")
    expect(page.locator(".prose li").get_by_role("checkbox")).to_have_text("/")
    with page.expect_download() as saved:
        button(page, "Save Budget.xlsx").click()
    assert saved.value.suggested_filename == sheet.name
    assert saved.value.path().read_bytes() == sheet.read_bytes()
    button(page, "Copy the address").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == address
    expect(page.locator(".missing")).to_have_text("late.png")
    write(folder, "late.png", photo(300, 200))
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 300)
    names = site.open("notes", folder="Term").locator("a.row strong")
    expect(names).to_have_text(["Lecture 1", "Lecture 2", "Lecture 10"])
    write(folder, "Term/Lecture 3.md", "---\ntitle: Tides\n---\nTwice a day.\n")
    memory.index()
    expect(page.locator("a.row .details")).to_have_text(["", "", "Lecture 3.md", ""])
