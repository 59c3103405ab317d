"""Builds the Markdown parsers for notes, for agents' replies, and for property values.

Tables, tasks, footnotes, maths and bare addresses are markdown-it's own or its plugins'. The rules
here are for what has no maintained plugin. Every pattern is bounded, so no text takes long.
"""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, escape
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from pps_sync.formats.links import TAG, WIKILINK

_Rule = Callable[[StateInline, bool], bool]

_COMMENTS = {"%%": "%%", "<!--": "-->"}
_CALLOUT = re.compile(r"\[!([^\[\]|\n]{1,80})(?:\|[^\[\]\n]*)?\]([+-]?)[ \t]*(.*)\n?")
_TASK = re.compile(r"\[([^\[\]\s\d])\][ \t]+")
_BLOCK_ID = re.compile(r"(?:^|(?<=[\s\]]))\^([A-Za-z0-9-]+)\Z")
# The only HTML tags that are rendered and not shown as text; attributes are dropped.
_FORMATTING = (
    r"<(?P<tag>b|strong|i|em|u|s|del|sub|sup|kbd|mark|small|span|p|h[1-6])(?: [^<>]{0,300})?>"
    r"(?P<inside>(?s:.){0,2000}?)</(?P=tag)>"
)
_SAME_AS = {"b": "strong", "i": "em", "del": "s"}


def _atom(name: str, pattern: str) -> _Rule:
    """Make an inline rule that emits one token, whose `meta` holds the pattern's groups."""
    match = re.compile(pattern).match

    def rule(state: StateInline, silent: bool) -> bool:
        if found := match(state.src, state.pos, state.posMax):
            if not silent:
                token = state.push(name, "", 0)
                token.content, token.meta = found[0], found.groupdict()
            state.pos = found.end()
        return bool(found)

    return rule


def _pair(tag: str | None, pattern: str) -> _Rule:
    """Make a markdown-it rule for text between a pair of markers, such as `==highlight==`.

    The pattern's group `inside` is parsed and wrapped in the element `tag`. If `tag` is None, the
    pattern's group named `tag` gives the element.
    """
    match = re.compile(pattern).match

    def rule(state: StateInline, silent: bool) -> bool:
        if silent or not (found := match(state.src, state.pos, state.posMax)):
            return False
        name, end = tag or _SAME_AS.get(found["tag"], found["tag"]), state.posMax
        state.push("pair_open", name, 1)
        state.pos, state.posMax = found.span("inside")
        state.md.inline.tokenize(state)
        state.pos, state.posMax = found.end(), end
        state.push("pair_close", name, -1)
        return True

    return rule


def _comment_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Skip a comment that spans several lines. A comment that is never closed stays as text."""
    start = state.bMarks[first] + state.tShift[first]
    for opening, closing in _COMMENTS.items():
        if state.src.startswith(opening, start) and not state.is_code_block(first):
            closed = state.src.find(closing, start + len(opening), state.eMarks[end - 1])
            if closed < state.eMarks[first]:
                return False
            last = first + state.src.count("\n", start, closed)
            if not silent:
                state.line = last + 1
                if rest := state.src[closed + len(closing) : state.eMarks[last]].strip():
                    state.tokens += _wrapped("p", rest, [last, last + 1])
            return True
    return False


def _wrapped(tag: str, text: str, lines: list[int] | None) -> list[Token]:
    inline = Token("inline", "", 0, content=text, children=[])
    return [Token(f"{tag}_open", tag, 1, map=lines), inline, Token(f"{tag}_close", tag, -1)]


def _callouts(state: StateCore) -> None:
    """Parse `> [!type] Title` callouts. markdown-it's own alerts lack titles and folding."""
    tokens: list[Token] = []
    for token in state.tokens:
        before = [each.type for each in tokens[-2:]]
        if before == ["blockquote_open", "paragraph_open"] and (
            found := _CALLOUT.match(token.content)
        ):
            sort, fold, title = found.groups()
            tokens[-2].meta |= {"callout": sort.strip().lower(), "fold": fold}
            tokens[-1:-1] = _wrapped("summary", title or sort.capitalize(), None)
            token.content = token.content[found.end() :]
        tokens.append(token)
    state.tokens = tokens


def _other_tasks(state: StateCore) -> None:
    """Parse list items such as `- [/] text` as tasks.

    markdown-it knows only `[ ]` and `[x]`, but Obsidian allows other characters as a task's status.
    """
    tokens = state.tokens
    for item, paragraph, text in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_item = (item.type, paragraph.type) == ("list_item_open", "paragraph_open")
        if is_item and "checked" not in item.meta and (found := _TASK.match(text.content)):
            item.meta |= {"checked": False, "status": found[1]}
            text.content = text.content[found.end() :]


def _block_ids(state: StateCore) -> None:
    """Remove each Obsidian block id (`^id`) from the text, and attach the id to the block that it
    names."""
    parents: list[Token] = []
    last_closed = None
    for token in state.tokens:
        if token.nesting > 0:
            parents.append(token)
        elif token.nesting < 0:
            last_closed = parents.pop()
        elif token.type != "inline":
            last_closed = token
        elif parents and (found := _BLOCK_ID.search(token.content)):
            token.content = token.content[: found.start()].rstrip()
            around = [p for p in parents if p.tag in ("li", "blockquote", "table")]
            block = around[-1] if around else parents[-1] if token.content else last_closed
            (block or parents[-1]).meta["block"] = found[1].casefold()


def _with_links(parser: MarkdownIt) -> MarkdownIt:
    parser.inline.ruler.before("link", "wikilink", _atom("wikilink", WIKILINK))
    return parser.use(gfm_autolink_plugin)


def _note_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "tasklists": True})
    _with_links(parser).enable(["table", "strikethrough"]).use(footnote_plugin)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.block.ruler.before("table", "comment", _comment_block, {"alt": ["paragraph"]})
    parser.core.ruler.after("block", "block_ids", _block_ids)
    parser.core.ruler.after("block", "callouts", _callouts)
    parser.core.ruler.after("block", "other_tasks", _other_tasks)
    for name, rule in {
        "comment": _atom("comment", r"(?s)%%.{0,5000}?%%|<!--.{0,5000}?-->"),
        "tag": _atom("tag", rf"(?<!\S)#(?:\[\[(?P<words>[^\[\]\n]++)\]\]|(?!\d++(?![\w/-])){TAG})"),
        "highlight": _pair("mark", r"==(?![\s=])(?P<inside>(?s:.){1,2000}?)(?<!\s)=="),
        "html_break": _atom("hardbreak", r"<br ?/?>\n?|<p ?/>"),
        "html": _pair(None, _FORMATTING),
    }.items():
        parser.inline.ruler.push(name, rule)
    return parser


def _reply_parser() -> MarkdownIt:
    """Build the parser for agents' replies, which keeps every character of unquoted code.

    Replies often have `__init__`, `2*3*4` or a path with backslashes outside backticks.
    """
    parser = MarkdownIt("commonmark", {"html": False, "tasklists": True}).enable("table")
    parser.disable(["emphasis", "escape", "entity", "reference", "lheading"])
    before, after = r"(?<![^\s(\"“—])", r"(?![^\s.,:;!?)\"”—'’-])"
    bold = (
        rf"{before}\*\*(?![\s*/])(?P<inside>(?>(?:(?!\*\*)[^\n]){{1,2000}}))(?<![\s/])\*\*{after}"
    )
    italic = rf"{before}\*(?P<inside>\w[^*\n]{{0,200}}+)(?<![\s/])\*{after}"
    parser.inline.ruler.push("bold", _pair("strong", bold))
    parser.inline.ruler.push("italic", _pair("em", italic))
    return parser.use(gfm_autolink_plugin)


def _escape_in_quotation(state: StateInline, silent: bool) -> bool:
    """Apply Markdown's backslash escapes, but only after the opening of a quotation (`Name: “`).

    Summaries made without an LLM escape the turns that they quote in that form. Elsewhere a
    backslash is kept, since it may be part of a path.
    """
    return ": “" in state.src[: min(state.pos, 200)] and escape(state, silent)


NOTE = _note_parser()
REPLY = _reply_parser()
QUOTING = _reply_parser()  # parses a note that quotes turns, such as a summary
QUOTING.inline.ruler.before("link", "wikilink", _atom("wikilink", WIKILINK))
QUOTING.inline.ruler.before("backticks", "quoted_escape", _escape_in_quotation)
VALUE = _with_links(MarkdownIt("zero").enable(["link", "newline"]))
