"""What any client's hook calls and transcripts are read into."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = dict[str, Any]
Moment = Literal["start", "prompt", "reply", "end", "subagent", "action"]

OTHER_AGENT = "Agent"  # the author of words that stand in the user's place, but that nobody typed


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
    cause: str = ""  # of a start or an end; with a prompt, of a briefing that is due
    agent: str = ""  # the sub-agent that makes the call, if one does
    # Of an action, which a client may report before or after it runs:
    command: str = ""
    files: tuple[str, ...] = ()  # that are edited
    error: str | None = None  # the output, if it has failed
    is_kept: bool = True  # False if the client was told not to save the conversation
    # Nobody may have typed the prompt as it stands, so it is stored later, from the transcript.
    is_in_transcript_only: bool = False
    takes_context: bool = True  # otherwise a start's briefing waits for the next prompt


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
    pasted: tuple[str, ...] = ()  # the parts of the text that the client marks as pasted
    # The role and text under which it may be stored already, if it is now read in another way.
    formerly: tuple[str, str] | None = None


def retyped(said: Said, text: str, role: str = "") -> Said:
    """Give a turn other words or another role, such that it is still known by its stored ids.

    With no words it is left out, but still counts in the numbering of repeats.
    """
    if (role or said.role, text) == (said.role, said.text):
        return said
    formerly = said.formerly or (said.role, said.text)
    return said._replace(role=role or said.role, text=text, formerly=formerly)


def by_agent(said: Said) -> Said:
    """Attribute a prompt to the program, timer or agent that sent it."""
    return retyped(said, said.text, "assistant")._replace(author=OTHER_AGENT, pasted=())


def quoted_answers(answers: Iterable[tuple[str, str]]) -> str:
    """Put each answer after its question, which is quoted since the words are not the person's."""
    given = ((" ".join(asked.split()), answer) for asked, answer in answers if answer)
    return "\n\n".join(f"> {asked}\n{answer}" for asked, answer in given)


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
    is_unattended: bool = False  # a program may send its prompts; their lines will tell
    scheduled: set[str] = field(default_factory=set)  # prompts that the agent has set a timer for
    is_unknown: bool = False  # it holds a conversation in a form that the reader does not know

    def rewind(self, start: int) -> None:
        """Take back the records from `start` on. Turns still count in the numbering of repeats."""
        turns = (record for record in self.records[start:] if isinstance(record, Said))
        self.records[start:] = [turn._replace(text="", formerly=None) for turn in turns]


def patched_files(patch: str) -> list[str]:
    """The files that a patch in the `apply_patch` format names."""
    return re.findall(r"^\*\*\* (?:Add|Update|Delete) File: *(.*\S)", patch, re.MULTILINE)
