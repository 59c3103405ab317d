"""Defines the records into which every client's hook calls and transcripts are read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

Event = dict[str, Any]
Moment = Literal["start", "prompt", "reply", "end", "subagent", "action"]

OTHER_AGENT = "Agent"  # the author of a prompt that no person typed


class Client(NamedTuple):
    name: str  # the client's name, which is hashed into the id of every captured event
    assistant: str  # the author name under which the client's replies are stored
    title: str
    joins_replies: bool = False  # whether its hook reports all the replies to a prompt as one text
    briefs_with_prompt: bool = False  # whether the briefing is sent with the first prompt
    reads_comments: bool = False  # whether its JSON settings may contain comments
    only_appends: bool = False  # whether its transcript is a file of lines that never change


class Call(NamedTuple):
    """Describes one hook call, in a form that is the same for every client."""

    moment: Moment
    event: str  # the client's own name for this hook event
    session: str
    cwd: str = ""
    transcript: Path | None = None
    text: str = ""  # the prompt, or the last reply
    prompt_id: str | None = None
    cause: str = ""  # Why the session started or ended. With a prompt, why a briefing is due.
    agent: str = ""  # the sub-agent that makes the call, if one does
    # The next three describe an action, which a client may report before or after it runs.
    command: str = ""
    files: tuple[str, ...] = ()  # the files that it edits
    error: str | None = None  # the output, if it has failed
    is_kept: bool = True  # False if the client was told not to save the conversation
    # True if a program, and not a person, may have sent the prompt. Such a prompt is stored later,
    # from the transcript, which shows who sent it.
    is_in_transcript_only: bool = False
    takes_context: bool = True  # if False, a start's briefing waits for the next prompt


class Said(NamedTuple):
    """Holds one turn of a conversation: a prompt, or one block of text from the agent's reply."""

    session: str
    role: str  # user or assistant
    text: str  # empty if none of it is to be kept
    t: int | None = None
    prompt_id: str | None = None
    author: str | None = None  # if neither the user nor the client's assistant
    cwd: str = ""
    # the session in which it was first said, if a fork's copy names one
    copied_from: str | None = None
    # The role and text of the raw transcript line. Some stored ids were hashed from these, so they
    # are needed to recognise the turn.
    first_read: tuple[str, str] | None = None
    branch: str = ""  # the git branch, if the transcript names it
    pasted: tuple[str, ...] = ()  # the parts of the text that the client marks as pasted
    # If the turn is now parsed differently, the role and text that the earlier parsing gave. It may
    # already be stored under an id made from those.
    formerly: tuple[str, str] | None = None


def retyped(said: Said, text: str, role: str = "") -> Said:
    """Change a turn's text or role, keeping the old ones so that its stored ids are still found.

    A turn with empty text is not stored. It is still counted, because a turn's id includes how
    often the same words were said before.
    """
    if (role or said.role, text) == (said.role, said.text):
        return said
    formerly = said.formerly or (said.role, said.text)
    return said._replace(role=role or said.role, text=text, formerly=formerly)


def by_agent(said: Said) -> Said:
    """Attribute a prompt to the program, timer or agent that sent it."""
    return retyped(said, said.text, "assistant")._replace(author=OTHER_AGENT, pasted=())


def quoted_answers(answers: Iterable[tuple[str, str]]) -> str:
    """Format the user's answers to an agent's questions as the text of one turn.

    Each answer follows its question. The question is a Markdown quotation, so that it is not taken
    for the user's own words.
    """
    given = ((" ".join(asked.split()), answer) for asked, answer in answers if answer)
    return "\n\n".join(f"> {asked}\n{answer}" for asked, answer in given)


class Action(NamedTuple):
    """Holds a tool call that has finished."""

    session: str
    # Identifies the tool call: equal in every copy of it, and in no other call.
    key: tuple[str, ...]
    tool: Literal["command", "edit", "other"]
    subject: str  # the command, the file's path, or the tool's name and arguments
    error: str | None = None  # None unless it failed
    t: int | None = None
    cwd: str = ""
    # If False, `key` is made only of guessable parts, so its hash could reveal a secret.
    has_call_id: bool = True


@dataclass
class Transcript:
    client: Client
    session: str
    records: list[Said | Action] = field(default_factory=list)
    cwd: str = ""  # where the conversation began
    # whether it began in a repository, as the transcript says; known even if the directory is gone
    in_repository: bool = False
    remote: str | None = None  # the repository's URL, if the transcript names it
    # Hashes of how the conversation begins, which only its forks share.
    origins: list[str] = field(default_factory=list)
    # Hashes of the conversation's beginning in an earlier format; looked up, but never stored.
    former_origins: list[str] = field(default_factory=list)
    # The sessions known to have been forked from this session, or from which it was forked.
    relatives: set[str] = field(default_factory=set)
    # Returns the sessions on this device whose beginning has the given hash.
    neighbours: Callable[[str], set[str]] = lambda _: set()
    # True if a program may be sending its prompts, which only the transcript can show.
    is_unattended: bool = False
    scheduled: set[str] = field(default_factory=set)  # prompts that the agent has set a timer for
    # True if the file holds a conversation in a format that we cannot parse.
    is_unknown: bool = False

    def rewind(self, start: int) -> None:
        """Discard the records from `start` on.

        Actions are removed. Turns stay with empty text, because a later turn's id includes how
        often the same words were said before.
        """
        turns = (record for record in self.records[start:] if isinstance(record, Said))
        self.records[start:] = [turn._replace(text="", formerly=None) for turn in turns]


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in the `apply_patch` format names."""
    return re.findall(r"^\*\*\* (?:Add|Update|Delete) File: *(.*\S)", patch, re.MULTILINE)
