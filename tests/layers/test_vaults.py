"""Vaults as Obsidian, Logseq and their kin keep them."""

import base64
import json
import random
import time

import pytest
from mcp_support import call
from pdfs import pdf
from support import FakeClock, eventually, run_pps, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

BLOB = base64.b64encode(random.Random(1).randbytes(30_000)).decode()
WRAPPED = "\n".join(BLOB[at : at + 76] for at in range(0, len(BLOB), 76))
WEDNESDAY = 1_772_625_600_000  # noon in UTC on 4 March 2026


@pytest.fixture
def vault(memory):
    def with_files(files):
        for path, content in files.items():
            write(memory.folder, path, json.dumps(content) if type(content) is dict else content)
        memory.index()
        return memory

    return with_files


@pytest.fixture
def agent(memory):
    with Memory(memory.folder, home=memory.home, for_agent=True, catch_up=False) as opened:
        yield opened


def paths(memory, query, **more):
    return sorted({hit.path for hit in memory.search(query, 50, mode="keyword", **more)})


def broken(memory):
    return [link.target for link in memory.links.unresolved()]


@pytest.mark.parametrize(
    "data",
    [
        f"![jetty](data:image/png;base64,{BLOB})",
        f'<img src="data:image/jpeg;base64,{WRAPPED}">',
        f"[image1]: <data:image/png;base64,{BLOB}>",
        f"```\n{WRAPPED}\n```",
        f"```compressed-json\n{BLOB[:256]}\n\n{BLOB[256:512]}\n```",
        "```json !!!_START_OF_TLDRAW_DATA__DO_NOT_CHANGE!!!\n" + '{"x": 1},\n' * 500 + "```",
        "<svg>\n" + '<path d="M1 2 L3 4"/>\n' * 500 + "</svg>",
    ],
    ids=lambda data: data[:12],
)
def test_data_within_a_note_is_no_memory_and_the_words_around_it_are(data, vault):
    memory = vault({"a.md": f"The new jetty.\n\n{data}\n\n# Lamps\n\nTwo are lit."})
    first, second = memory.search("jetty lamps", mode="vector")
    assert len(first.text.split()) + len(second.text.split()) < 14
    assert len(first.text.strip()) + len(second.text.strip()) < 700
    assert memory.search("lit", mode="keyword")[0].line == 5 + data.count("\n")
    assert data in memory.show("a.md").text


def test_a_drawing_is_found_by_its_labels(vault):
    shapes = "```json\n" + '{"type": "ellipse"},\n' * 900 + "```"
    text = (
        "---\nexcalidraw-plugin: parsed\n---\n==⚠  Switch to EXCALIDRAW VIEW ⚠==\n\n"
        f"# Text Elements\nMainsail ^a1B2c3D4\n\n%%\n# Drawing\n{shapes}\n%%"
    )
    hits = vault({"Rig.excalidraw.md": text}).search("mainsail", mode="vector")
    assert [hit.text for hit in hits] == ["Mainsail"]


LOGSEQ = {
    "logseq/config.edn": '{:hidden ["/old"]\n ;; :journals-directory "unused"\n}',
    "logseq/bak/pages/Berth/2026-01-05T10_00_00.000Z.Desktop.md": "- Diesel at berth nine",
    "logseq/version-files/local/pages/Berth/1.md": "- Diesel at berth nine",
    "old/Berth.md": "- Diesel at berth two",
    "journals/2026_03_02.md": "- Varnished the oars #[[spring work]]\n  collapsed:: true",
    "pages/Boat___Engine%3F.md": "alias:: Motor, [[Iron sail]]\ntags:: upkeep\n"
    "make:: Volvo\n- Diesel",
    "pages/x.md": "- title:: Tide: tables\n- Six\n  id:: 65f0c1d2-0000-4000-8000-000000000000",
    "pages/Index.md": "- [[Boat/Engine?]] [[Motor]] [[iron sail]] "
    "[[Tide: tables]] [[Mar 2nd, 2026]]",
}


def test_a_logseq_graph(vault):
    memory, engine = vault(LOGSEQ), "pages/Boat___Engine%3F.md"
    assert {link.target: link.path for link in memory.links.of("Index").links} == {
        **dict.fromkeys(("Boat/Engine?", "Motor", "iron sail"), engine),
        "Tide: tables": "pages/x.md",
        "Mar 2nd, 2026": "journals/2026_03_02.md",
    }
    assert paths(memory, "diesel") == paths(memory, "diesel", tag="upkeep") == [engine]
    assert paths(memory, "diesel", where="make=volvo") == [engine]
    assert paths(memory, "oars", since="2026-03-02", until="2026-03-02", tag="spring work")
    assert memory.show(engine).title == "Boat/Engine?"
    assert paths(memory, "collapsed 65f0c1d2") == []
    assert memory.status().unread == {"an editor's backup": 2, ".edn": 1, "hidden in Logseq": 1}


def test_logseqs_property_marks_a_page_private(vault, agent):
    vault({"a.md": "tags:: x\nprivate:: maybe\n\n- Fog", "b.md": "private:: false\n\n- Fog"})
    assert paths(agent, "fog") == ["b.md"]


def test_no_break_spaces_from_a_web_page_change_no_name_property_or_mark(vault, agent):
    pasted = {
        "a.md": "alias:: Iron sail\ntags:: spring work\n\nFog, [[Tide tables]]",
        "c.md": "- Fog\n" + "- More\n" * 9 + "  private:: true",
    }
    memory = vault(
        {path: text.replace(" ", "\xa0") for path, text in pasted.items()}
        | {"Tide tables.md": "[[Iron sail]]", "d.md": "Fog\n" * 9 + "private::Sealed"}
    )
    assert (broken(memory), paths(memory, "fog", tag="spring work")) == ([], ["a.md"])
    assert paths(agent, "fog") == ["a.md", "d.md"]


def test_a_header_that_is_read_as_text_is_reported_and_prose_between_rules_is_not(vault, agent):
    mistyped = ["---\ntitle:\xa0Fog\ntags: a", "---\ntitle:Fog", "---\xa0\ntitle: Fog"]
    mistyped += ["---\ntitle:Fog\n", "---\n---\nprivate: true", "---\n```yaml\ntitle: Fog\n```"]
    prose = [
        "---\nNote:x\n\nSo we left.",
        "---\n---\nFog lifted.",
        "---\nhttps://example.org",
        "---\n12:30 lunch",
        "---\nFog lifted.",
    ]
    memory = vault({f"{n}.md": f"{top}\n---\nRain." for n, top in enumerate(mistyped + prose)})
    assert [problem.path for problem in memory.status().problems] == [f"{n}.md" for n in range(6)]
    assert "4.md" in set(paths(memory, "rain")) - set(paths(agent, "rain"))


def test_a_purge_names_the_backups_and_pdfs_that_still_hold_the_text(vault):
    memory = vault(LOGSEQ | {"Bill.pdf": pdf("Dues", "Pay for berth nine")})
    done = memory.forget(text="berth nine", purge=True)
    assert {left.path.partition("/pages")[0] for left in done.leftovers} == {
        *("Bill.pdf", "logseq/bak", "logseq/version-files/local")
    }


def test_a_link_by_title_or_permalink_yields_to_a_file_of_that_name(vault):
    header = "---\ntitle: '{}'\npermalink: {}\n---\nOil.".format
    memory = vault(
        {
            "boat/Engine- Service.md": header("Engine: Service", "boat/engine-service"),
            "a.md": header("Sails", "a1"),
            "deep/Sails.md": "[[Engine: Service]] [[boat/engine-service]] [[Sails]] [[Nothing]]",
        }
    )
    found = {link.target: link.path for link in memory.links.of("deep/Sails").links}
    assert found.pop("Sails") == "deep/Sails.md"
    assert found.pop("Nothing") is None
    assert set(found.values()) == {"boat/Engine- Service.md"}


def test_templates_are_no_problem(vault):
    memory = vault(
        {
            "T/Trip.md": "---\ncreated: {{date}} {{time}}\ntags: [trips]\n---\n"
            "# {{title}}\n[[{{date}}]]",
            "T/Day.md": "---\n<%* let a = {b: 1} %>\nup: <% x ? 'a': 'b' %>\n---\n[[<% y %>]]",
            "Bad.md": "---\na: {{date}}\nb: [unclosed\n---\n",
        }
    )
    assert [problem.path for problem in memory.status().problems] == ["Bad.md"]
    assert (broken(memory), memory.show("T/Trip.md").title) == ([], "Trip")


def test_obsidians_excluded_files_but_never_the_memorys_own(vault):
    filters = ["Archive/", r"/\.draft\.md$/", "memory/", "entities/", "knowledge/"]
    notes = ["Archive/Old.md", "archive/Kept.md", "x/a.draft.md", "Archives.md", "knowledge/k.md"]
    memory = vault(
        dict.fromkeys([*notes, "entities/personal/e.md"], "Fog. [[Old]] [[Gone]]")
        | {".obsidian/app.json": {"userIgnoreFilters": filters}, ".ppsignore": "!Kept.md"}
    )
    memory.log.add("Fog")
    assert [path.split("/")[0] for path in paths(memory, "fog")] == [
        *("Archives.md", "archive", "entities", "knowledge", "memory")
    ]
    assert set(broken(memory)) == {"Gone"}
    assert memory.status().unread == {"excluded in Obsidian": 2}

    with memory.watch(vectors=False) as watcher:
        watcher.ready.wait()
        write(memory.folder, ".obsidian/app.json", "{")
        eventually(lambda: "Archive/Old.md" in paths(memory, "fog"))
    assert [problem.path for problem in memory.status().problems] == [".obsidian/app.json"]


def test_a_pdf_is_searched_by_page(vault):
    memory = vault({"boat/Manual.pdf": pdf("Safety first", "", "Bleed the fuel pump")})
    (hit,) = memory.search("pump", mode="keyword")
    assert (hit.path, hit.line, hit.title) == ("boat/Manual.pdf", 3, "Manual > page 3")
    assert [item.text for item in memory.show(hit.id).before] == ["Safety first"]
    assert memory.show("boat/Manual.pdf").text == "Safety first"
    assert memory.show("boat/Manual.pdf:3").id == hit.id
    assert call(memory, "read", id=hit.path, line=3)["text"] == "Bleed the fuel pump"
    with pytest.raises(NotFound):
        memory.show("boat/Manual.pdf:4")
    (memory.folder / hit.path).unlink()
    assert paths(vault({}), "pump") == []
    assert memory.history.deleted() == []


def test_status_counts_what_is_not_read(vault):
    whole = pdf("Fog")
    files = {"Scan.pdf": pdf(""), "Cut.pdf": whole[:60], "a.png": b"", "b.PNG": b"", "c.docx": b""}
    memory = vault(files | {"Ok.pdf": whole, "Ok (conflicted copy 2026-01-02).pdf": whole})
    status = memory.status()
    assert status.unread == {".pdf without readable text": 2, ".png": 2, ".docx": 1}
    assert [(problem.path, problem.message[:10]) for problem in status.problems] == [
        ("Cut.pdf", "is damaged")
    ]
    assert (paths(memory, "fog"), memory.conflicts.list()) == (["Ok.pdf"], [])
    assert "5 files (" in run_pps("status", folder=memory.folder, home=memory.home).stdout


def test_a_listed_pdf_or_another_namespaces_is_not_an_agents(vault, agent):
    names = ("Open.pdf", "Diary/Letter.pdf", "entities/work/Pay.pdf")
    files = {name: pdf(f"Fog {name}") for name in names} | {"Diary/Cut.pdf": b"%PDF", "n.md": "Fog"}
    memory = vault(files | {".ppsprivate": "Diary/"})
    assert paths(agent, "fog", ns="personal") == ["Open.pdf", "n.md"]
    told = call(agent, "note_related", path="n"), call(agent, "pps_health"), agent.recall("fog")
    assert "Diary" not in str(told)
    for id in (memory.search("letter", mode="keyword")[0].id, "Diary/Letter.pdf:1"):
        with pytest.raises(NotFound):
            agent.show(id)


@pytest.mark.parametrize("name", ["ana", "Ana.md", "Annie", "Ana Lind"])
def test_append_and_read_find_a_note_anywhere(name, memory):
    write(memory.folder, "people/Ana.md", "---\naliases: [Annie]\ntitle: Ana Lind\n---\nSails.")
    write(memory.folder, "entities/work/Ana.md", "Audits.")
    assert memory.notes.append(name, "Sings.").path == "people/Ana.md"
    page = memory.notes.read(name)
    assert page.text.endswith("Sails.\n\nSings.\n")
    assert memory.notes.write(name, "Rows.", version=page.version).path == "people/Ana.md"


def test_append_guesses_between_no_two_notes_and_reaches_no_private_one(vault, agent):
    memory = vault({"a/Ana.md": "---\nprivate: true\n---\n", "b/Ana.md": ""})
    with pytest.raises(InvalidInput, match=r"a/Ana\.md, b/Ana\.md"):
        memory.notes.append("Ana", "Sings.")
    assert agent.notes.append("Ana", "Sings.").path == "b/Ana.md"
    assert memory.notes.append("Bram", "Rows.").path == "knowledge/Bram.md"


DAILY = ".obsidian/daily-notes.json"
PERIODIC = ".obsidian/plugins/periodic-notes/data.json"


@pytest.mark.parametrize(
    ("files", "path", "text"),
    [
        ({}, "knowledge/2026-03-04.md", "Fog.\n\nSun.\n"),
        ({".obsidian/app.json": {}}, "2026-03-04.md", None),
        (
            {"log/2025/12/2025-12-31.md": "", "x/2024-01-01.md": ""},
            "log/2026/03/2026-03-04.md",
            None,
        ),
        ({"knowledge/today.md": ""}, "knowledge/today.md", None),
        ({"logseq/config.edn": "{}"}, "journals/2026_03_04.md", "- Fog.\n- Sun.\n"),
        ({PERIODIC: {"daily": {"enabled": True, "folder": "P"}}}, "P/2026-03-04.md", None),
        (
            {
                DAILY: {"folder": "Days/", "format": "YYYY/[week] ww/ddd Do MMM", "template": "T"},
                "T.md": "# {{title}} {{date:D.M.}}\n",
            },
            "Days/2026/week 10/Wed 4th Mar.md",
            "# Wed 4th Mar 4.3.\n\nFog.\n\nSun.\n",
        ),
    ],
)
def test_today_is_the_daily_note_where_the_vault_keeps_it(files, path, text, vault, zone):
    zone("UTC")
    memory = vault(files)
    with Memory(memory.folder, home=memory.home, clock=FakeClock(WEDNESDAY)) as timed:
        assert {timed.notes.append("today", each).path for each in ("Fog.", "Sun.")} == {path}
        assert timed.notes.read("today").text == (text or "Fog.\n\nSun.\n")


def test_an_agent_starts_no_daily_note_whose_template_is_private(vault, agent):
    memory = vault({DAILY: {"template": "T"}, "T.md": "---\nprivate: true\n---\n"})
    for _ in range(2):  # before it exists, and after
        with pytest.raises(InvalidInput, match="hidden from agents"):
            agent.notes.append("today", "Fog.")
        memory.notes.append("today", "Sun.")


@pytest.fixture
def zone(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change a process's time zone")

    def change(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield change
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("name", ["LAX+8", "UTC", "AKL-13"])
def test_a_days_filter_gives_the_notes_typed_with_that_day_in_any_zone(name, vault, zone):
    zone(name)
    files = {}
    for day in (14, 15, 16):
        files[f"entities/personal/journals/2026-01-{day}.md"] = "Fog."
        for hour in ("2:00 AM", "11:30 PM"):
            files[f"{day} at {hour[-2:]}.md"] = f"---\ncreated: 2026-01-{day} {hour}\n---\nFog."
    memory, span = vault(files), {"since": "2026-01-15", "until": "2026-01-15"}
    wanted = sorted(path for path in files if "15" in path)
    for mode in ("keyword", "vector"):
        assert sorted(hit.path for hit in memory.search("fog", mode=mode, **span)) == wanted
    assert sorted(entry.path for entry in memory.browsing.timeline(**span).entries) == wanted
    assert [entry.path for entry in memory.entities.journal(**span)] == wanted[2:]


def test_commands_show_a_notes_time_as_it_was_typed(vault):
    daily = "entities/personal/journals/2026-01-15.md"
    memory = vault({"a.md": "Date: 2026-01-15 2:00 AM\n\nFog.", daily: "Rain."})
    options = {"folder": memory.folder, "home": memory.home, "env": {"TZ": "LAX+8"}}
    assert "2026-01-15 02:00" in run_pps("search", "fog", "--mode", "keyword", **options).stdout
    assert "2026-01-15 02:00" in run_pps("show", "a.md", **options).stdout
    assert run_pps("entity", "journal", **options).stdout.startswith("2026-01-15  ")


def test_notes_are_listed_as_people_sort_them(memory, folder):
    names = ["Apple", "Ärger", "Éclair 2", "Eclair 10", "Zebra"]
    for name in names:
        write(folder, f"{name}.md", "Something.")
    memory.index(vectors=False)
    assert [one.path for one in memory.browsing.contents.notes().notes] == [
        f"{n}.md" for n in names
    ]
