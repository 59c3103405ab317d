import re
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from manual.reference import PAGES, PLACE, every_command
from pps_sync.home.settings import describe_settings
from pps_sync.mcp.server import load_tools

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PROSE = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
MANUAL = [*PROSE, ROOT / "data-layout.md"]
COMMANDS = {context.command_path: context.command for context in every_command()}
each_page = pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield token
        yield from token.children or ()


def links(page):
    for token in tokens(page):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    found = list(tokens(page))
    titles = [found[i + 1].content for i, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def command_lines(page):
    for token in tokens(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("sh", "")):
            yield from re.findall(r"^pps [^#\n]*", token.content, re.MULTILINE)


def mistake_in(line):
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", line)
    words = re.split(r" (?:--|\||>|&&) ", unquoted)[0].replace("[", "").replace("]", "").split()[1:]
    if words[:1] == ["--dir"]:
        words = words[2:]
    path = "pps"
    while words and isinstance(COMMANDS[path], click.Group) and words[0][0].islower():
        choices = words.pop(0).split("|")
        if unknown := [word for word in choices if f"{path} {word}" not in COMMANDS]:
            return f"`{path}` has no command {unknown[0]}"
        path = f"{path} {choices[0]}"
    flags = {flag for p in COMMANDS[path].params for flag in (*p.opts, *p.secondary_opts)}
    if unknown := [w for w in words if w[:2] == "--" and w not in flags | {"--help"}]:
        return f"`{path}` has no option {unknown[0]}"
    if path == "pps config" and words and words[0][0].islower():
        return None if words[0] in {s.name for s in describe_settings()} else "no such setting"
    return None


@pytest.mark.parametrize("name", PAGES)
def test_the_reference_is_what_the_code_gives(name):
    assert (PLACE / name).read_text(encoding="utf-8") == PAGES[name](), "run `make reference`"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


@each_page
def test_commands_that_a_page_shows_exist(page):
    assert not {line: mistake for line in command_lines(page) if (mistake := mistake_in(line))}


@pytest.mark.parametrize("line", ["pps serch x", "pps log add x --nope", "pps config colour on"])
def test_a_wrong_command_would_be_noticed(line):
    assert mistake_in(line)


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        if (page := waiting.pop()) not in reached and page in MANUAL:
            reached.add(page)
            waiting += [target for target, _ in links(page)]
    assert reached == set(MANUAL)


def words(pages):
    return sum(len(page.read_text(encoding="utf-8").split()) for page in pages)


def test_the_manual_is_short_enough_to_finish():
    """The generated reference and the specification of the folder's format are not counted."""
    assert words(page for page in PROSE if page.parent != PLACE) < 28_000
    for_users = [ROOT / "README.md", DOCS / "tutorial.md", DOCS / "when-not-to-use-it.md"]
    assert words([*for_users, *(DOCS / "guide").glob("*.md")]) <= 12_000


def test_source_files_that_a_page_names_exist():
    named = {
        path
        for page in PROSE
        for token in tokens(page)
        if token.type == "code_inline"
        for path in re.findall(r"^\w+/[\w/]+\.py$", token.content)
        if page.parent.name == "internals" or page.name == "CONTRIBUTING.md"
    }
    assert "engine/plan.py" in named
    assert not [
        p for p in named if not any((top / p).exists() for top in (ROOT, ROOT / "pps_sync"))
    ]


def test_every_command_and_tool_says_what_it_does():
    assert [path for path, command in COMMANDS.items() if not command.help] == []
    assert [name for name, tool in load_tools().items() if not tool.description] == []
