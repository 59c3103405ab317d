import pytest

from pps_sync.formats.notes import parse_note
from pps_sync.index.graph.links import LinkGraph

NOTES = {
    "Home.md": "[[Beans#Care: water]]\n[[Beans#^sow]] [[Beans#Gone]]\n[[Lost]] ![[a.png]] #plot",
    "crops/Beans.md": "---\naliases: [Pulses]\n---\nSow. ^sow\n## Care water\n[[#^sow]] #Plot/east",
    "crops/Index.md": "",
    "tools/Index.md": "",
    "tools/hand/Cafe\u0301 v1.2.md": "#plotter",
}


def build(notes):
    documents = []
    for path, text in notes:
        parsed = parse_note(text.encode(), path=path, original=path, kind="note", ns=None)
        parsed.records[0].path = path
        documents.append(parsed.records[0])
    return LinkGraph(documents)


@pytest.fixture(params=[list, reversed])
def graph(request):
    return build(request.param(NOTES.items()))


@pytest.mark.parametrize(
    ("name", "source", "path"),
    [
        ("beans", None, "crops/Beans.md"),
        ("pulses", None, "crops/Beans.md"),
        ("Index", None, "crops/Index.md"),
        ("Index", "tools/hand/x.md", "tools/Index.md"),
        ("crops/Index", "tools/x.md", "crops/Index.md"),
        ("../Home.md", "crops/Beans.md", "Home.md"),
        ("../../Home.md", "crops/Beans.md", None),
        ("hand/CAFÉ v1.2", None, "tools/hand/Cafe\u0301 v1.2.md"),
        ("eans", None, None),
    ],
)
def test_names_resolve_whatever_order_the_notes_came_in(graph, name, source, path):
    assert graph.resolve(name, source) == path


def test_backlinks_lead_to_headings_and_blocks(graph):
    found = [(link.line, link.anchor_line) for link in graph.backlinks("crops/Beans.md")]
    assert found == [(1, 5), (2, 4), (2, None)]
    assert [link.anchor_line for link in graph.links("crops/Beans.md")] == [4]


def test_missing_notes_are_reported_and_attachments_are_not(graph):
    assert [link.target for link in graph.unresolved()] == ["Lost"]
    assert graph.links("nowhere.md") == graph.backlinks("nowhere.md") == []


def test_a_tag_includes_those_nested_under_it(graph):
    assert graph.tagged("#PLOT") == ["Home.md", "crops/Beans.md"]
    assert graph.tags("crops/Beans.md") == ["Plot/east"]


def test_a_note_named_like_a_tag_stays_a_note():
    graph = build([("#a.md", "[[B]]"), ("B.md", "[x](%23a.md) [y](%23b) #b")])
    assert [link.source for link in graph.backlinks("#a.md")] == ["B.md"]
    assert graph.tagged("b") == ["B.md"]
