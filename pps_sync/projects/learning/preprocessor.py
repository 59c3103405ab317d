"""Blanks out C and C++ macros and conditionals that would cause parse errors.

The parser does not expand macros, so even valid files can fail to parse without this.
"""

import re

import msgspec

_CPP_ONLY = re.compile(
    rb"^[ \t]*(?:namespace\s+\w*\s*\{|template\s*<|class\s+\w[\w ]*\s*[:{;])", re.M
)
_TOKEN = re.compile(
    rb"""//[^\n]*+ | /\*.*?(?:\*/|\Z) | \bR"(\w{0,16})\(.*?(?:\)\1"|\Z) | \b\d[\w']*+
      | "(?>(?:\\.|[^"\\\n])*)" | '(?>(?:\\.|[^'\\\n])*)'
      | ^[ \t]*+\#[ \t]*+(?P<directive>\w*+)(?P<rest>(?>(?:\\.|/\*.*?(?:\*/|\Z)|[^\n])*))
      | (?P<bracket>[{}()])""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_MACRO = rb"_*[A-Z][A-Za-z0-9]*_[A-Z0-9_]++"
_USES_MACROS = re.compile(rb"^[ \t]*#|\b%b \w+\(" % _MACRO, re.M)
_ENDS_PARAMETERS = re.compile(rb"\)[\w\s]*\Z")
_EXPORTED_CLASS = re.compile(
    rb"\b(?:class|struct)\s++([A-Z][A-Z0-9_]++)\s++(?!final\b)(?=\w++\s*+(?:final\s*+)?(?:\{|:[^:]))"
)
_DECORATIONS = (
    # A macro alone on a line, unless it is the return type of a function on the next line.
    re.compile(rb"^[ \t]*+(%b)[ \t]*+$(?!\n[ \t]*+[\w:]++ ?\()" % _MACRO, re.M),
    # A macro called at the start of a line, with neither a semicolon nor a body.
    re.compile(rb"^(%b\([^()\n]*+\))[ \t]*+(?://[^\n]*+)?$(?!\s*+[{;:])" % _MACRO, re.M),
    # A macro between a function's parameters and its body.
    re.compile(rb"\)\s++(?:const\s++)?(%b\([^()\n]*+\))\s*+\{" % _MACRO),
    # A macro before a return type.
    re.compile(
        rb"^[ \t]*+(?>(?:(?:static|inline|extern|virtual) )*)(%b(?>(?: %b(?= \w++[\s*&]++\w))*)) "
        rb"(?=[\w:<>]++[\s*&]++\w)" % (_MACRO, _MACRO),
        re.M,
    ),
)


def is_cpp(source: bytes) -> bool:
    """Return whether the source has C++-only syntax, since a `.h` file may be C or C++."""
    return bool(_CPP_ONLY.search(source))


def without_export_macros(source: bytes) -> bytes:
    """Blank the macro in `class API Name {}`, which would otherwise parse as a function."""
    return _EXPORTED_CLASS.sub(_blank_group, source)


def without_decorating_macros(source: bytes) -> bytes:
    for pattern in _DECORATIONS:
        source = pattern.sub(_blank_group, source)
    return source


def with_one_branch(source: bytes) -> bytes:
    """Blank out `#if 0` blocks and, inside functions, all but one branch of each `#if`.

    In a function, an `#if` may split a statement. Elsewhere each branch may define something, so
    all are kept.
    """
    plain = bytearray(source)
    for start, end in _Branches(source).unread:
        plain[start:end] = re.sub(rb"[^\n]", b" ", source[start:end])
    return bytes(plain)


def could_be_macros(source: bytes) -> bool:
    """Return whether macros may explain parse errors: the file has some, and its brackets pair."""
    return _Branches(source).depth == 0 and bool(_USES_MACROS.search(source))


class _Conditional(msgspec.Struct):
    is_in_function: bool
    is_off: bool  # `#if 0`
    # where the current skipped branch began; None in the branch that is kept
    left_out_from: int | None
    is_taken: bool


class _Branches:
    """Scans C or C++ source, following only one branch of each `#if`.

    Afterwards `unread` holds the byte ranges to blank out before parsing, and `depth` is the number
    of brackets that were left open.
    """

    def __init__(self, source: bytes) -> None:
        self.depth = 0
        self.unread: list[tuple[int, int]] = []
        self._open: list[_Conditional] = []
        self._function_depth: int | None = None
        for token in _TOKEN.finditer(source):
            if token["directive"]:
                self._directive(token)
            elif token["bracket"] and all(each.left_out_from is None for each in self._open):
                self._bracket(token)

    def _bracket(self, token: re.Match[bytes]) -> None:
        if token["bracket"] in b"})":
            self.depth -= 1
            if self.depth == self._function_depth:
                self._function_depth = None
            return
        before = token.string[max(0, token.start() - 40) : token.start()]
        is_body = token["bracket"] == b"{" and _ENDS_PARAMETERS.search(before)
        if is_body and self._function_depth is None and b"namespace" not in before:
            self._function_depth = self.depth
        self.depth += 1

    def _directive(self, token: re.Match[bytes]) -> None:
        name, (start, end) = token["directive"], token.span()
        if name.startswith(b"if"):
            is_off = token["rest"].split()[:1] == [b"0"]
            is_in_function = self._function_depth is not None
            current = _Conditional(is_in_function, is_off, end if is_off else None, not is_off)
            self._open.append(current)
        elif self._open and name.startswith((b"el", b"endif")):
            current = self._open.pop() if name == b"endif" else self._open[-1]
            if current.left_out_from is not None and (current.is_in_function or current.is_off):
                self.unread.append((current.left_out_from, start))
            current.left_out_from = end if current.is_taken else None
            current.is_taken, current.is_off = True, False
        else:
            return
        if current.is_in_function:
            self.unread.append((start, end))


def _blank_group(match: re.Match[bytes]) -> bytes:
    """Replace a match's first group with spaces, so that all offsets stay the same."""
    start, end = (place - match.start() for place in match.span(1))
    return match[0][:start] + b" " * (end - start) + match[0][end:]
