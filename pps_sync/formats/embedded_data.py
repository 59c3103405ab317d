"""Strips data that editors embed in notes, such as images, drawings and plugin settings."""

import re

_BASE64 = "[A-Za-z0-9+/_=-]"
_FENCED = r"^[ \t>]*```+(?:{})[ \t]*\n(?s:.*?)(?:^[ \t>]*```+[ \t]*$|\Z)".format
_DATA = [
    (mark, re.compile(pattern, re.MULTILINE))
    for mark, pattern in [
        (
            "data:",
            rf"data:[\w.+/;=-]{{0,100}};base64,{_BASE64}{{60,}}+(?>(?:\n{_BASE64}{{60,}}+)*)",
        ),
        ("data:image/", r"data:image/svg\+xml[\w;=-]{0,30},%3[cC][^\s\")]{60,}+"),
        ("```", _FENCED("compressed-json|handdrawn-ink|handwritten-ink")),
        ("TLDRAW_DATA", _FENCED(r"json !!!_START_OF_TLDRAW_DATA\S*")),
        ("%% kanban:settings", r"^%% kanban:settings\n(?s:.*?)(?:^%%$|\Z)"),
        (":LOGBOOK:", r"^[ \t]*:LOGBOOK:\n(?>(?:[ \t]*(?:CLOCK:|\* State).*\n)*)[ \t]*:END:$"),
        ("::", r"^[ \t]*(?:id:: [\da-f-]{36}|(?:collapsed|heading|logseq\.[\w.-]+):: \w+)[ \t]*$"),
    ]
]
_DRAWING = re.compile(
    rf"{_FENCED('json')}|^==⚠.*|^%%$|^#+ (?:Excalidraw Data|Text Elements|Drawing|Element Links)$"
    r"|^#+ Embedded [Ff]iles$|^[\da-f]{40}: | \^\w{8}$",
    re.MULTILINE,
)
_SVG = re.compile(r"<svg\b[^<>]*+>(?>(?:[^<]++|<(?!/?svg\b))*)</svg>")
_ENCODED = re.compile(
    rf"(?<!{_BASE64}){_BASE64}{{1000,}}+|(?>(?:^[ \t]*+{_BASE64}{{60,}}+\n){{16,}})", re.MULTILINE
)
# An inline SVG is removed from a note only from about this many characters. A shorter SVG is kept,
# since it may be an example meant to be read.
_LONG_PICTURE = 2_000


def without_embedded_data(text: str, *, is_drawing: bool = False) -> str:
    """Remove embedded data from a note, keeping every remaining line at its line number.

    Set `is_drawing` for an Excalidraw note, to remove that plugin's markup too.
    """
    for mark, pattern in _DATA:
        if mark in text:
            text = pattern.sub(_its_line_ends, text)
    if is_drawing:
        text = _DRAWING.sub(_its_line_ends, text)
    if "<svg" in text:
        text = _SVG.sub(_labels_of_picture, text)
    return _ENCODED.sub(_unless_text, text)


def _its_line_ends(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _labels_of_picture(found: re.Match[str]) -> str:
    if len(found[0]) < _LONG_PICTURE:
        return found[0]
    return re.sub(r"<[^<>]*>", lambda tag: _its_line_ends(tag) or " ", found[0]).strip(" ")


def _unless_text(found: re.Match[str]) -> str:
    """Blank out a long match if it is Base64 or one run of hex, and otherwise keep it.

    Base64 is recognised by having digits and both cases. A list of hashes, one to a line, is kept
    because someone may search for a hash.
    """
    is_base64 = all(re.search(kind, found[0]) for kind in ("[0-9]", "[a-z]", "[A-Z]"))
    is_hex = re.fullmatch(r"[\da-fA-F]+", found[0]) and len(set(found[0])) > 10
    return _its_line_ends(found) if is_base64 or is_hex else found[0]
