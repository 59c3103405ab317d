"""Converts the markup in exported ChatGPT and Claude replies into the plain text that the user saw.
Citation codes and hidden thinking are removed, and artifacts and widgets become their text.
"""

import re

from pps_sync.formats.loose_json import decoded, list_at

_WIDGET = re.compile(r"( ?)\ue200(\w*)\ue202?([^\ue200\ue201\n]*)(?:\ue201|$)", re.MULTILINE)
_SOURCE = r"turn\d+[a-z]+\d+"
_CITATION = re.compile(
    r" ?(?:【\d+(?::\d+)?†[^【】\n]*】|(?:&#8203;)?:contentReference\[oaicite:\d+\]\{index=\d+\}"
    rf"|(?:file)?cite(?:{_SOURCE})+)|[\ue203-\ue206]"
)
_CITATION_SIGNS = ("†", "oaicite", "citeturn", *"\ue203\ue204\ue205\ue206")
_WRITING = re.compile(r"^:::writing\{([^\n]*)\}[ \t]*\n(.*?)(?:\n:::[ \t]*$|\Z)", re.M | re.S)
_THINKING = re.compile(r"<antThinking>.*?(?:</antThinking>\s*|\Z)", re.S)
_ARTIFACT = re.compile(r"<antArtifact\b([^<>]*)>\n?(.*?)\n?(?:</antArtifact>|\Z)", re.S)
_HEADING = re.compile(r'\b(?:title|subject)="([^"]*)"')
_PLACEHOLDER = re.compile(r"```\nThis block is not supported on your current device yet\.\n```\n*")


def as_shown_by_chatgpt(text: str) -> str:
    # Most replies have no markup, and a substring test is far quicker than these patterns.
    if "\ue200" in text:
        text = _WIDGET.sub(_widget, text)
    if any(sign in text for sign in _CITATION_SIGNS):
        text = _CITATION.sub("", text)
    return _WRITING.sub(_card, text) if ":::writing" in text else text


def as_shown_by_claude(text: str) -> str:
    return _ARTIFACT.sub(_card, _PLACEHOLDER.sub("", _THINKING.sub("", text)))


def titled(title: str, text: str) -> str:
    return f"{title}\n\n{text}" if title and text.strip() else text


def _card(match: re.Match[str]) -> str:
    heading = _HEADING.search(match[1])
    return titled(heading[1] if heading else "", match[2])


def _widget(match: re.Match[str]) -> str:
    """Return the text to put in place of a ChatGPT widget code in a reply: the name of an entity or
    product, or a link. Other widgets, such as citations and rows of images, give "".
    """
    space, kind, (first, *rest) = match[1], match[2], match[3].split("\ue202")
    words = ""
    if kind.endswith("entity"):
        words = _name(decoded(first))
    elif kind == "products":
        words = ", ".join(filter(None, map(_name, list_at(decoded(first), "selections"))))
    elif kind in ("url", "link_title", "video") and not re.fullmatch(_SOURCE, first):
        words = f"[{first}]({rest[0]})" if rest and rest[0].startswith("http") else first
    return space + words if words else ""


def _name(entity: object) -> str:
    """Return the name of a person, place or product from the JSON list that describes it in a
    ChatGPT widget. The name is the list's second element.
    """
    name = entity[1] if isinstance(entity, list) and len(entity) > 1 else None
    return name if isinstance(name, str) else ""
