"""C and C++ are parsed with their macros unexpanded, so sound files show errors too."""

import re

_CPP_ONLY = re.compile(
    rb"^[ \t]*(?:namespace\s+\w*\s*\{|template\s*<|class\s+\w[\w ]*\s*[:{;])", re.M
)
_DIRECTIVE = re.compile(rb"^[ \t]*#", re.M)
_TOKEN = re.compile(
    rb"""//[^\n]*+ | /\*.*?(?:\*/|\Z) | \bR"(\w{0,16})\(.*?(?:\)\1"|\Z) | \b\d[\w']*+
      | "(?:\\.|[^"\\\n])*+" | '(?:\\.|[^'\\\n])*+'
      | ^[ \t]*+\#[ \t]*+(?P<directive>\w*+)(?P<rest>(?:\\.|/\*.*?(?:\*/|\Z)|[^\n])*+)
      | (?P<bracket>[{}()])""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_MACRO = rb"_*[A-Z][A-Za-z0-9]*_[A-Z0-9_]++"
_EXPORTED_CLASS = re.compile(
    rb"\b(?:class|struct)\s++([A-Z][A-Z0-9_]++)\s++(?!final\b)(?=\w++\s*+(?:final\s*+)?(?:\{|:[^:]))"
)
_DECORATIONS = (
    # Alone on a line, unless it is the return type of a function on the next.
    re.compile(rb"^[ \t]*+(%b)[ \t]*+$(?!\n[ \t]*+[\w:]++ ?\()" % _MACRO, re.M),
    # Before a return type.
    re.compile(
        rb"^[ \t]*+(?:(?:static|inline|extern|virtual) )*+(%b(?: %b(?= \w++[\s*&]++\w))*+) "
        rb"(?=[\w:<>]++[\s*&]++\w)" % (_MACRO, _MACRO),
        re.M,
    ),
)


def is_cpp(source: bytes) -> bool:
    """For a `.h` file, which may be either."""
    return bool(_CPP_ONLY.search(source))


def without_export_macros(source: bytes) -> bytes:
    """`class API Name {}` would be read, with no error, as a function."""
    return _EXPORTED_CLASS.sub(_blank_group, source)


def without_decorating_macros(source: bytes) -> bytes:
    for pattern in _DECORATIONS:
        source = pattern.sub(_blank_group, source)
    return source


def could_be_macros(source: bytes) -> bool:
    """Whether errors may be put down to macros: the file has directives and its brackets pair."""
    depth = 0
    is_left_out: list[bool] = []  # for each open `#if`; only one branch counts
    is_taken: list[bool] = []
    for token in _TOKEN.finditer(source):
        directive = token["directive"] or b""
        if directive.startswith(b"if"):
            is_off = token["rest"].split()[:1] == [b"0"]
            is_left_out.append(is_off)
            is_taken.append(not is_off)
        elif directive.startswith(b"el") and is_left_out:
            is_left_out[-1], is_taken[-1] = is_taken[-1], True
        elif directive == b"endif" and is_left_out:
            del is_left_out[-1], is_taken[-1]
        elif token["bracket"] and not any(is_left_out):
            depth += 1 if token["bracket"] in b"{(" else -1
    return depth == 0 and bool(_DIRECTIVE.search(source))


def _blank_group(match: re.Match[bytes]) -> bytes:
    """Every other byte keeps its place."""
    start, end = (place - match.start() for place in match.span(1))
    return match[0][:start] + b" " * (end - start) + match[0][end:]
