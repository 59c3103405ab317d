"""A part of a record as an agent is told it. Stored text never starts a line of its own."""

import re
from typing import NamedTuple

from pps_sync.formats.records import Record, project_key
from pps_sync.formats.times import stored_time
from pps_sync.index.catalog.rows import day_of, project_of

LATER = "said later on the subject of"  # and an id
OLDER = "may be outdated by the above"

_DECORATION = re.compile(r"\*\*|^\s*(?:#+ |```\w*|[-|: ]{4,}$)", re.MULTILINE)
_NARRATION = re.compile(
    r"(?:^|(?<=[.!?] ))"
    r"(?:(?:Great|Perfect|Excellent|You're right|Good (?:question|point|catch))[!.]"
    r"|(?:(?:Now|First|Next),? )?(?:[Ll]et me|Now I (?:understand|have|see)|I'll now) "
    r"[^\n]{0,160}?(?:[.!:](?=\s|$)|$))",
    re.MULTILINE,
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # such as a template's guidance
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_NO_BRACKETS = str.maketrans("[]", "()")
_LONGEST_LABEL = 60


class Excerpt(NamedTuple):
    record: Record
    why: str  # for the person who asks why it was told
    start: int = 0
    end: int | None = None
    mark: str = ""  # shown in its label, such as "replaced above"

    @property
    def text(self) -> str:
        return self.record.text[self.start : self.end]

    @property
    def wording(self) -> str:
        """Its text on one line, without Markdown's marks or an assistant's "Let me check"."""
        text = self.text
        if self.record.fields.get("role") == "assistant":
            text = _NARRATION.sub("", text)
        return one_line(text if self.record.kind == "action" else _DECORATION.sub("", text))

    def line(self, project: str | None) -> str:
        """`- [day, who, id] text`, for an agent that works in `project`."""
        record = self.record
        day = "" if stored_time(record.t) is None else day_of(record)
        where = "" if is_at_home(record, project) else f"in {project_of(record, record.original)}"
        label = ", ".join(filter(None, [day, _source(record), where, self.mark, record.id]))
        before = "…" * bool(self.start)
        after = "…" * bool(self.end is not None and record.text[self.end :].strip())
        return f"- [{one_line(label).translate(_NO_BRACKETS)}] {before}{self.wording}{after}"

    def quoted(self) -> str:
        """With its lines kept, for what was written to be read whole."""
        return f"[{one_line(self.record.path)}]\n{quote(without_comments(self.text))}"


def without_comments(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _COMMENT.sub("", text)).strip()


def quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in _UNPRINTABLE.sub("", text).splitlines())


def one_line(text: str) -> str:
    return " ".join(_UNPRINTABLE.sub("", text).split())


def is_at_home(record: Record, project: str | None) -> bool:
    """Whether it belongs to this project, or to none."""
    return project_key(project_of(record, record.original)) in (None, project_key(project))


def belongs_in(record: Record, project: str | None) -> bool:
    """Tell whether an agent in `project` may be told this unasked, outside an entity's namespace.

    What was said, or made from what was said, must be that project's own. What was written to be
    known, such as a note, may also belong to no project.
    """
    if record.kind != "remembered" and record.family not in ("document", "passage"):
        return project_key(project_of(record, record.original)) == project_key(project)
    return is_at_home(record, project)


def is_by_user(record: Record) -> bool:
    """A turn that names no role was logged by a person, or is one between people."""
    return record.kind == "message" and record.fields.get("role") in (None, "user")


def _source(record: Record) -> str:
    if record.family in ("passage", "document"):
        name = record.path
    elif record.kind == "message":
        name = str(record.fields.get("author") or record.fields.get("role") or "")
    else:
        name = record.kind
    return name[-_LONGEST_LABEL:]
