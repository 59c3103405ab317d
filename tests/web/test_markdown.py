import pytest
from support import write

from pps_sync.reflect.writers.extractive.quotes import escaped
from pps_sync.web import syntax
from pps_sync.web.answers import finding, reading
from pps_sync.web.markdown import elements, markdown_tree, words_of


def outline(nodes):
    return "".join(
        node if isinstance(node, str) else f"{node['tag']}({outline(node['children'])})"
        for node in nodes
    )


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("> [!tip]\n> Oil it", "blockquote(summary(Tip)p(Oil it))"),
        ("> [!faq|wide]+ *Why*", "blockquote(summary(em(Why)))"),
        ("> [!a] A\n> > [!b] B\n> > c", "blockquote(summary(A)blockquote(summary(B)p(c)))"),
        ("- > [!a] A\n  > b", "ul(li(blockquote(summary(A)p(b))))"),
        ("a\n%%\nb\n\n# c\n%% d\n\ne", "p(a)p(d)p(e)"),
        ("%% a %%\n\n<!--\nb\n\nc -->", ""),
        ("%% never closed\n\n100%", "p(%% never closed)p(100%)"),
        ("==a **b**== and x == y == z", "p(mark(a strong(b)) and x == y == z)"),
        ("a^[b]", "p(afootnote_ref())footnotes(li(p(bfootnote_anchor())))"),
        ("#a #12 #1b c#d", "p(a(#a) #12 a(#1b) c#d)"),
        ("- a\n\n^list\n\nx^2", "ul(li(a))p(x^2)"),
        ("$a_1*b_2*c$ costs $5 or $6", "p(code(a_1*b_2*c) costs $5 or $6)"),
        ("<u onclick=x>a</u><br>b <name>", "p(u(a)br()b <name>)"),
        ("`==a== [^1] %%b%% #c`", "p(code(==a== [^1] %%b%% #c))"),
    ],
)
def test_obsidians_syntax(markdown, shown):
    assert outline(markdown_tree(markdown)) == shown


def test_a_reply_keeps_its_structure():
    reply = "## Done\n\n- **Fixed** `a_b`, *twice*\n- *.py and *.js"
    assert outline(markdown_tree(reply, parser=syntax.REPLY)) == (
        "h2(Done)ul(li(strong(Fixed) code(a_b), em(twice))li(*.py and *.js))"
    )


def test_embeds_end_however_they_loop_or_multiply(fake_model, memory, folder):
    write(folder, "a.md", "A ![[a]] ![[b]]\n")
    write(folder, "b.md", "B ![[a]]\n")
    write(folder, "many.md", "![[more]] " * 300)
    write(folder, "more.md", "![[most]] " * 300)
    write(folder, "most.md", "word " * 1_000)
    memory.index(vectors=False)
    assert words_of(reading.item(memory, "a.md")["body"]) == "A a B A a b"
    assert len(words_of(reading.item(memory, "many.md")["body"])) < 400_000


def test_footnotes_follow_an_embed_and_a_part(fake_model, memory, folder):
    write(folder, "a.md", "![[b#One]]\n")
    write(folder, "b.md", "# One\n\nSix.[^x]\n\n# Two\n\nTen.[^y]\n\n[^x]: Hens\n[^y]: Geese\n")
    write(folder, "long.md", "Six.[^x]\n\n" + "Filler text here.\n\n" * 6_000 + "[^x]: Hens\n")
    memory.index(vectors=False)
    for path in ("a.md", "long.md"):
        body = reading.item(memory, path)["body"]
        assert [words_of([e]) for e in elements(body) if e["tag"] == "footnotes"] == ["Hens"]


def test_a_list_shows_a_notes_words_without_its_marks(fake_model, memory, folder):
    write(folder, "a.md", "> [!tip] Kelp\n> Run `__init__.py`.[^1] ![[dot.png]] %%no%% ^id\n")
    memory.index(vectors=False)
    (row,) = finding.search(memory, "kelp", mode="keyword")["rows"]
    assert "".join(row["text"]) == "Kelp Run __init__.py."


def test_the_offline_writers_quotation_reads_as_it_was_said():
    said = r"**Tar** C:\*.md, [x] and __init__ <b>"
    tree = markdown_tree(f"- Ana: “{escaped(said)}”", parser=syntax.QUOTING)
    assert words_of(tree) == f"Ana: “{said}”"
