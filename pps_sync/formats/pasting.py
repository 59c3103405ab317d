"""Separates the words that a user typed from those that they pasted or quoted.

Only words that the user typed may be stored as a rule for agents to follow. So text of doubtful
origin counts as pasted.
"""

import re

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.records import Record

Span = tuple[int, int]

_REPORTING = r"(?<!\bI )(?<!\bwe )(?:wrote|writes|says|said|reads|shows)|translate|summari[sz]e"
_SOURCES = (
    r"pasted?|forwarded|output|logs?|error|warning|issue|ticket|e-?mail|comments?|readme|text"
    r"|article|page|document|transcript"
)
_IN_OTHER_LANGUAGES = (
    r"要約|翻訳|メール|ログ|エラー|总结|翻译|邮件|日志|报错|요약|번역|메일|로그|zusammen|übersetze|schreibt"
    r"|schrieb|resum[aei]\b|résume|tradu[cziı]\w*|escribió|écrit|escreveu|переведи|перескажи|пишет"
)
_PASTED = LazyPattern(
    "|".join(
        [
            # A client's wrapper tag such as <pasted_content>, a code block, or a Markdown
            # quotation.
            r"<([a-z][\w-]{0,40}[_-]\w{1,40})\b[^>\n]{0,200}>(?s:.*?)(?:</\1[^>\n]{0,80}>|\Z)",
            r"^ *(```|~~~|\"\"\")(?s:.*?)(?:^ *\2|\Z)",
            r"^ *>.*",
            # Five words or more in quotation marks.
            r"\"(?=\S)(?:[^\s\"]+ ){4,200}[^\s\"]+\"|“(?:[^\s”]+ ){4,200}[^\s”]+”",
            r"[「『«][^」』»]{12,2000}[」』»]",
            # A log or error line, or all that follows an introduction such as "she wrote:".
            r"^.{0,40}\b(?-i:WARN(?:ING)?|ERR(?:OR)?|INFO|DEBUG|FATAL|\w+(?:Error|Warning):).*",
            rf"(?:\b(?:{_REPORTING})\b[^\n:]{{0,60}}:\s|\b(?:{_SOURCES})\b[^\n:]{{0,60}}: *\n"
            rf"|(?:{_IN_OTHER_LANGUAGES})[^\n:：]{{0,40}}(?:[:：。] *\n|：))"
            r"(?P<introduced>(?s:.*))",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)


def is_by_user(record: Record) -> bool:
    """Return whether the user said this turn. A message with no role counts as the user's."""
    return record.kind == "message" and record.fields.get("role") in (None, "user")


def pasted_spans(turn: Record) -> list[Span]:
    """Find the parts of a user's turn that the user pasted or quoted. The spans are in order and do
    not overlap.

    A part counts if the client marked it in the field `pasted`, or if it looks like a quotation.
    """
    marked = turn.fields.get("pasted")
    found = [m.span("introduced" if m["introduced"] else 0) for m in _PASTED.finditer(turn.text)]
    for span in marked if isinstance(marked, list) else ():
        if isinstance(span, list) and len(span) == 2 and all(type(at) is int for at in span):
            found.append((span[0], span[1]))
    merged: list[Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def typed_spans(turn: Record) -> list[Span]:
    """Find the parts of a turn that the user typed. An agent's turn has none."""
    if not is_by_user(turn):
        return []
    edges = [0, *(at for span in pasted_spans(turn) for at in span), len(turn.text)]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
