"""Parses and renders a note's YAML header, tolerating common typing mistakes."""

import json
import re
from functools import cache
from typing import Any

import msgspec

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.placeholders import as_if_filled
from pps_sync.formats.text import scrub

MAX_HEADER_CHARS = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000  # counted after aliases are expanded

_OPENING = LazyPattern(r"\n*---[ \t]*\n")
_CLOSING = LazyPattern(r"^(?:-{3,}|\.\.\.)[ \t]*$\n?", re.MULTILINE)
_PAIR = LazyPattern(r"""(["']?\w[\w ./"'-]{0,80}):(?:[ \t]+(.*))?$""")
# Matches a header that failed to parse: two `---` lines with `key: value` lines between.
_MISTYPED = LazyPattern(
    r"\s*+---[^\S\n]*+\n(?:---\n|```(?:ya?ml)?\n)?\s*+[^\W\d][\w-]{0,80}:(?![/:\\]).*\n"
    r"(?:(?>[^\S\n].*|-[^\S\n].*|\w[\w -]*:.*|```|)\n){0,200}?---[^\S\n]*+(?:\n|\Z)"
)
_CONTINUATION = LazyPattern(r"\s|- |#|<{7}|={7}|>{7}")
_NUMBER = LazyPattern(r"-?\d{1,16}(\.\d{1,16})?")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_VALUE = LazyPattern(r"( *(?:- +)*(?:\w[^:\n]{0,80}: +)?)(.*)")
_BLOCK_SCALAR = LazyPattern(r"[|>][-+\d]{0,2}\s*(?:#.*)?$")
_LINK_OR_TAG = LazyPattern(r"!?\[\[[^\[\]]+\]\]|#[^\s#]")
_TAG_LINE = LazyPattern(r"tags?: +\w[^#]*#[^\s#]", re.IGNORECASE)
_LIST_PIECE = LazyPattern(
    r""""(?>(?:[^"\\]|\\.)*)"?|'[^']*'|(\[\[[^\[\]]+\]\]|(?<=[\[, ])#[^\s,\[\]]+)"""
)


class FrontMatter(msgspec.Struct, frozen=True):
    """Holds a note's parsed header and its body."""

    meta: dict[str, Any]  # JSON values only
    body: str
    body_line: int = 1
    warning: str | None = None


class _TooLarge(Exception):
    """Raised when a note's YAML header exceeds the limit on nesting or size."""


def split_front_matter(text: str) -> FrontMatter:
    """Separate a note's YAML header from its body. Text that only looks like a header stays in the
    body.
    """
    opening = _OPENING.match(text)
    if not opening:
        return _without_header(text)
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        if _PAIR.match(text[opening.end() : opening.end() + 200].partition("\n")[0]):
            return FrontMatter({}, text, 1, "the header never ends; close it with a line of ---")
        return FrontMatter({}, text)
    header = text[opening.end() : closing.start()]
    if len(header) > MAX_HEADER_CHARS:
        too_long = f"the header is over {MAX_HEADER_CHARS:,} characters, read as text; shorten it"
        return FrontMatter({}, text, 1, too_long if _looks_like_header(header) else None)
    meta, warning = _read_header(header)
    if meta is None:
        return _without_header(text)
    body_line = text.count("\n", 0, closing.start()) + 2
    if not header:  # an empty header may be a real header whose opening `---` was typed twice
        warning = _without_header(text).warning
    return FrontMatter(meta, text[closing.end() :], body_line, warning)


def render_front_matter(meta: dict[str, Any], body: str) -> str:
    """Render a generated note from its header values and body.

    Do not use this to rewrite a person's note, since the header's comments would be lost.
    """
    if not meta:
        return f"---\n---\n{body}" if _OPENING.match(body) else body
    lines = (f"{_render(str(key))}: {_render(value)}\n" for key, value in meta.items())
    return f"---\n{''.join(lines)}---\n{body}"


def _without_header(text: str) -> FrontMatter:
    warning = (
        "the header was read as text; open it with one line of just ---, and put a plain "
        "space after each colon, not a no-break space"
    )
    return FrontMatter({}, text, 1, warning if _MISTYPED.match(text) else None)


def _render(value: Any) -> str:
    """Format a value for a YAML header. Plain words are written without quotes, and anything else
    as JSON, which is also valid YAML.
    """
    if (
        isinstance(value, str)
        and re.fullmatch(r"[A-Za-z](?:[\w .-]*\w)?", value)
        and value.lower() not in {*_WORDS, "yes", "no", "on", "off", "y", "n"}
    ):
        return value
    encoded = scrub(json.dumps(value, ensure_ascii=False, default=str))
    unprintable = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(unprintable, lambda found: f"\\u{ord(found[0]):04x}", encoded)


def _read_header(header: str) -> tuple[dict[str, Any] | None, str | None]:
    """Parse a header, and return its values with any warning.

    The values are None if the text is not a header but prose between two horizontal rules.
    """
    if not header.strip():
        return {}, None
    if re.match(r"\n+#+ ", header):
        return None, None
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        quoted = _quote_links_and_tags(header)
        _check_nesting(quoted)
        meta = YAMLHandler().load(quoted, Loader=_loader())
        return (meta if isinstance(meta, dict) else None), None
    except _TooLarge:
        fault = "is nested too deeply or repeats too much through aliases"
    except (yaml.YAMLError, ValueError, RecursionError):
        fault = "is not valid YAML"
    if not _looks_like_header(header):
        return None, None
    if (filled := as_if_filled(header)) != header and _read_header(filled)[1] is None:
        # a template with placeholders, which is valid YAML only once they are filled in
        return _read_pairs(header), None
    return _read_pairs(header), (
        f"the header {fault}, so it was read as plain `key: value` lines; "
        "simplify it, and put quotes around values that hold punctuation"
    )


def _quote_links_and_tags(header: str) -> str:
    """Quote `[[Note]]` and `#tag` values, which YAML would read as a list and a comment."""
    if "[[" not in header and "#" not in header:
        return header
    lines = []
    literal_indent = None
    for line in header.split("\n"):
        indent = len(line) - len(line.lstrip())
        if literal_indent is None or (line.strip() and indent <= literal_indent):
            lead, value = _VALUE.findall(line)[0]
            literal_indent = indent if _BLOCK_SCALAR.match(value) else None
            if (lead.strip() and _LINK_OR_TAG.match(value)) or _TAG_LINE.match(line):
                line = lead + _render(value.rstrip())
            elif lead.strip() and value.startswith("["):
                line = lead + _LIST_PIECE.sub(lambda m: _render(m[1]) if m[1] else m[0], value)
        lines.append(line)
    return "\n".join(lines)


def _check_nesting(header: str) -> None:
    """Refuse a header that is nested too deeply, which could overflow libyaml's stack."""
    import yaml

    if sum(map(header.count, "[{-:?")) < 200:
        return
    depth = 0
    for event in yaml.parse(header, Loader=_loader()):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _TooLarge


@cache
def _loader() -> Any:
    import yaml

    base = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    return type("AsWrittenLoader", (base,), {"construct_document": lambda _, node: _to_json(node)})


def _to_json(root: Any) -> Any:
    values = characters = 0

    def convert(node: Any, depth: int) -> Any:
        nonlocal values, characters
        values += 1
        if depth > MAX_DEPTH or values > MAX_VALUES or characters > 4 * MAX_HEADER_CHARS:
            raise _TooLarge
        if node.id == "scalar":
            characters += len(node.value)
            return scrub(node.value) if node.style else _plain_scalar(node.value)
        if node.id == "sequence":
            return [convert(item, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise ValueError("a key is not text, as in the template {{date}}")
            characters += len(key.value)
            converted = convert(value, depth + 1)
            if key.value == "<<" and not key.style and isinstance(converted, dict):
                mapping = converted | mapping
            else:
                mapping[scrub(key.value)] = converted
        return mapping

    return convert(root, 0)


def _plain_scalar(text: str) -> Any:
    """Convert an unquoted YAML value to a boolean, None, a number or a string.

    It becomes a number only if printing the number gives the same text, so the version `1.10` stays
    a string.
    """
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if found := _NUMBER.fullmatch(text):
        number = float(text) if found[1] else int(text)
        if str(number) == text:
            return number
    return text


def _looks_like_header(header: str) -> bool:
    lines = [line for line in header.split("\n") if line.strip()]
    lines = [line for line in lines if not _CONTINUATION.match(line)] or lines
    pairs = [bool(_PAIR.match(line.strip())) for line in lines]
    return bool(pairs) and pairs[0] and sum(pairs) * 2 >= len(pairs)


def _read_pairs(header: str) -> dict[str, Any]:
    """Read a header line by line, without YAML. Each line goes under the nearest key above it."""
    written: dict[str, list[str]] = {}
    current: list[str] = []
    for line in header.split("\n"):
        if pair := _PAIR.match(line if written else line.strip()):
            current = written.setdefault(_unquote(pair[1]), [])
            line = pair[2] or ""
        if line.strip() and not re.match(r"# |<{7}|={7}|>{7}", line):
            current.append(line.strip())
    return {key: _lenient_value(lines) for key, lines in written.items()}


def _lenient_value(lines: list[str]) -> Any:
    if lines and all(line.startswith("- ") for line in lines):
        return [_unquote(line[2:]) for line in lines]
    text = " ".join(dict.fromkeys(lines))
    if re.fullmatch(r"\[[^\[\]]*\]", text):
        return [_unquote(item) for item in text[1:-1].split(",") if item.strip()]
    return _unquote(text) if text.startswith(("'", '"')) else _plain_scalar(text)


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
