"""What any client's hook calls and transcripts are read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = dict[str, Any]
Moment = Literal["start", "prompt", "reply", "end", "subagent", "action"]


class Client(NamedTuple):
    name: str  # part of every id
    assistant: str  # the author of its replies
    title: str
    joins_replies: bool = False  # its hook is told of a turn's replies as one text
    briefs_with_prompt: bool = False  # it takes the start-up context with the first prompt
    reads_comments: bool = False  # in its JSON settings


class Call(NamedTuple):
    """One call of the hook."""

    moment: Moment
    event: str  # the client's name for the moment
    session: str
    cwd: str = ""
    transcript: Path | None = None
    text: str = ""  # the prompt, or the last reply
    prompt_id: str | None = None
    cause: str = ""  # of a start or an end
    agent: str = ""  # the sub-agent that makes the call, if one does
    # Of an action, which a client may report before or after it runs:
    command: str = ""
    files: tuple[str, ...] = ()  # that are edited
    error: str | None = None  # the output, if it has failed


class Said(NamedTuple):
    """A prompt, or one block of a reply's text."""

    session: str
    role: str  # user or assistant
    text: str  # empty if none of it is to be kept
    t: int | None = None
    prompt_id: str | None = None
    author: str | None = None  # if neither the user nor the client's assistant
    cwd: str = ""
    copied_from: str | None = None  # the session in which it was said, if a fork names that
    # The role and text of the line as it stands, of which some stored ids were made.
    first_read: tuple[str, str] | None = None
    branch: str = ""  # of git, if the transcript names it


class Action(NamedTuple):
    """A tool call that has ended."""

    session: str
    key: tuple[str, ...]  # the same in every copy of the call, and in no other call
    tool: Literal["command", "edit", "other"]
    subject: str  # the command, the file's path, or the tool's name and what it was given
    error: str | None = None  # None unless it failed
    t: int | None = None
    cwd: str = ""
    has_call_id: bool = True  # otherwise `key` holds nothing that a reader could not guess


@dataclass
class Transcript:
    client: Client
    session: str
    records: list[Said | Action] = field(default_factory=list)
    cwd: str = ""  # where the conversation began
    in_repository: bool = False  # by the client's word, which outlasts the directory
    remote: str | None = None  # the repository's URL, if the transcript names it
    origins: list[str] = field(default_factory=list)  # marks that only its forks share
    former_origins: list[str] = field(default_factory=list)  # looked up, but never stored
    relatives: set[str] = field(default_factory=set)  # sessions known to share its beginning
    # Gives the sessions on this device that have an origin.
    neighbours: Callable[[str], set[str]] = lambda _: set()

    def rewind(self, start: int) -> None:
        """Take back the records from `start` on. Turns still count in the numbering of repeats."""
        turns = (record for record in self.records[start:] if isinstance(record, Said))
        self.records[start:] = [turn._replace(text="") for turn in turns]
