"""Reads Claude Code's hook calls and transcripts."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import (
    OTHER_AGENT,
    Action,
    Call,
    Client,
    Moment,
    Said,
    Transcript,
    by_agent,
    quoted_answers,
    retyped,
)
from pps_sync.formats.events import derived_id
from pps_sync.formats.json_lines import repaired_json, scrubbed
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.loose_json import Json, at, decoded, text_at
from pps_sync.formats.times import stored_time

CLIENT = Client("claude-code", "Claude", "Claude Code", only_appends=True)

EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "reply",
    "SessionEnd": "end",
    "SubagentStart": "subagent",
    "PreToolUse": "action",
    "PostToolUseFailure": "action",
}
# In UTF-16 code units. The model is shown only a preview of a longer hook output.
_MOST_UNITS = 10_000

# The values of Claude Code's `entrypoint` that mean a program started it, and so wrote its prompts.
# "sdk-cli" is left out, since a person can type `claude -p`.
_SDKS = ("sdk-py", "sdk-ts")
# The values of a line's `turnOrigin` that mean no person typed it.
_NO_PERSON = ("scheduled", "peer", "task_notification")
_TIMERS = ("CronCreate", "ScheduleWakeup")
_SCHEDULED = LazyPattern(r"<scheduled-task[\s>]")
_PASTE = LazyPattern(
    r"<pasted_content\b([^<>\n]*)>\n?(.*?)(?:\n?</pasted_content\1>|\n?</pasted_content>|\Z)",
    re.DOTALL,
)

# Stored ids depend on the next two constants, so they must never change.
_LEADING_MARKUP = LazyPattern(
    r"\s*+<(command-(?:name|message|args)|local-command-(?:stdout|stderr|caveat)"
    r"|bash-(?:input|stdout|stderr)|ide_(?:opened_file|selection)|system-reminder"
    r"|task-notification)>.*?</\1>",
    re.DOTALL,
)
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")

_ADDED_MARKUP = LazyPattern(
    r"^<(system-reminder|ide_\w+|[\w-]+-hook|local-command-\w+|user-memory-input)>.*?</\1>",
    re.DOTALL | re.MULTILINE,
)
_NOTICE = LazyPattern(
    r"Operation stopped by hook|\w+ (?:hook feedback:|operation blocked by hook)"
    r"|This session is being continued from a previous conversation"
    r"|Unknown (?:skill|slash command):"
    r"|Caveat: The messages below were generated|Base directory for this skill:"
    r"|\[Request interrupted by user[^\]\n]*\]$|\[Image: [^\]\n]*\]$|/[\w:-]+$"
)
_PLAN = LazyPattern(
    r"Implement the following plan:\s+(.*?)"
    r"(?:\s++If you need specific details from before exiting plan mode.*)?",
    re.DOTALL,
)
_NOTIFICATION = LazyPattern(r"<(?:agent|bash|task)-notification>")
_TEAMMATE = LazyPattern(r"<(teammate-message|agent-message)\b[^>]*>(.*?)</\1>", re.DOTALL)
_REFUSAL = LazyPattern(
    r"The user doesn't want to (?:proceed|take this action)"
    r"|Permission (?:for|to use) .{0,200}denied"
    r"|\[Request interrupted|(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel)"
)
_REASON = LazyPattern(
    r"(?:the user said|following reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next.*)?$",
    re.DOTALL,
)
_ANSWER = LazyPattern(r'"(.+?)"="(.*?)"(?=, "|\. You can now|$)', re.DOTALL)
_CLARIFYING = "The user wants to clarify these questions."
_ANSWER_SO_FAR = LazyPattern(r'^- "(.+)"\n\s+Answer: (.+)', re.MULTILINE)
SHELLS, EDITORS = ("Bash", "PowerShell"), ("Edit", "Write", "MultiEdit", "NotebookEdit")


class _Input(msgspec.Struct):
    command: Any = None
    file_path: Any = None
    notebook_path: Any = None
    path: Any = None
    url: Any = None
    prompt: Any = None


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    id: Any = None
    name: Any = None
    input: _Input | str | list[Any] | None = None
    tool_use_id: Any = None
    is_error: Any = False
    content: msgspec.Raw = msgspec.Raw(b"null")


class _Message(msgspec.Struct):
    content: str | list[_Block] = ""
    model: str | None = None


class _Attachment(msgspec.Struct, rename="camel"):
    type: Any = None
    prompt: Any = None
    command_mode: Any = None
    is_meta: Any = False


class _Line(msgspec.Struct, rename="camel"):
    """Declares only the fields that we need, so that bulky tool output is never decoded."""

    type: str
    message: _Message | None = None
    uuid: str | None = None
    parent_uuid: Any = None
    session_id: str | None = None
    prompt_id: str | None = None
    timestamp: Any = None
    cwd: Any = None
    git_branch: Any = None
    forked_from: Any = None
    operation: Any = None
    content: Any = None
    attachment: _Attachment | str | None = None
    tool_use_result: msgspec.Raw = msgspec.Raw(b"null")
    plan_content: Any = None
    entrypoint: Any = None
    origin: Any = None
    turn_origin: Any = None
    is_sidechain: Any = False
    is_meta: Any = False
    is_compact_summary: Any = False
    is_api_error_message: Any = False

    @property
    def blocks(self) -> list[_Block]:
        content = self.message.content if self.message else []
        return [_Block("text", content)] if isinstance(content, str) else content


class _Cursor(NamedTuple):
    """Records how far a transcript was read, and data to check that it has only grown since."""

    inode: int = 0
    offset: int = 0
    tail: bytes = b""


_TAIL_BYTES, _RESUMABLE_KEPT = 1024, 8
# Partly read transcripts, by file and session, so that the next hook call reads only new lines. A
# thread takes a reader out of this cache while using it, so two threads never share a reader.
_resumable: dict[tuple[Path, str], tuple["_Reader", _Cursor]] = {}
_decode = msgspec.json.Decoder(_Line).decode


def history(machine: Machine) -> Path:
    return directory(machine) / "projects"


def directory(machine: Machine) -> Path:
    return machine.place("CLAUDE_CONFIG_DIR", ".claude")


def read_call(fields: Json) -> Call | None:
    if "cursor_version" in fields or "conversation_id" in fields:
        # Cursor runs Claude Code's hooks as well as its own, so ignore the duplicate call.
        return None
    call = command_hooks.read_call(fields, EVENTS, "last_assistant_message", "prompt_id")
    if call is None or _is_from_codex(call, fields):
        return None
    if call.moment != "action":
        env = fields.get("hook_environment", {})
        if env.get("CLAUDE_CODE_SESSION_ID", call.session) != call.session:
            # The variables were inherited from another session's shell, and do not describe this
            # call.
            env = {}
        return call._replace(
            is_kept=env.get("CLAUDE_CODE_STARTER_SAVES_NOTHING") != "1",
            is_in_transcript_only=env.get("CLAUDE_CODE_ENTRYPOINT") in _SDKS,
        )
    tool, given = fields.get("tool_name"), fields.get("tool_input")
    if fields.get("is_interrupt") or not isinstance(given, dict):
        return None
    if tool in EDITORS:
        return call._replace(files=(_string(given.get("file_path") or given.get("notebook_path")),))
    error = _string(fields.get("error")) if call.event == "PostToolUseFailure" else None
    return (
        call._replace(command=_string(given.get("command")), error=error)
        if tool in SHELLS
        else None
    )


def _is_from_codex(call: Call, fields: Json) -> bool:
    """Return whether the caller is Codex, which can copy our hooks from Claude Code's settings."""
    return call.transcript.name.startswith("rollout-") if call.transcript else "turn_id" in fields


def answer(call: Call, context: str) -> str:
    def fits(text: str) -> bool:
        return command_hooks.utf16_units(command_hooks.answer(call, text)) <= _MOST_UNITS

    return command_hooks.answer(call, command_hooks.cut(context, fits))


def read_live(file: Path, session: str) -> Transcript:
    """Read a transcript that is still growing. A long-running process reads only the new lines."""
    reader, cursor = _resumable.pop((file, session), (_Reader(session), _Cursor()))
    with file.open("rb", buffering=1 << 20) as stream:
        stream.seek(cursor.offset - len(cursor.tail))
        inode = os.fstat(stream.fileno()).st_ino
        if (inode, stream.read(len(cursor.tail))) != (cursor.inode, cursor.tail):
            reader, cursor = _Reader(session), _Cursor()
            stream.seek(0)
        last = cursor.tail
        for last in stream:
            for line in _lines([last]):
                reader.take(line)
        cursor = _Cursor(inode, stream.tell(), last[-_TAIL_BYTES:])
    transcript = reader.finish()
    transcript.neighbours = partial(Neighbours().sessions, file)
    if last.endswith(b"\n"):  # otherwise the last line is still being written
        _resumable[file, session] = reader, cursor
        for oldest in list(_resumable)[:-_RESUMABLE_KEPT]:
            _resumable.pop(oldest, None)
    return transcript


def read_transcript(lines: Iterable[bytes], session: str) -> Transcript:
    """Read a transcript's lines. `session` is used for lines that name no session."""
    reader = _Reader(session)
    for line in _lines(lines):
        reader.take(line)
    return reader.finish()


class Neighbours:
    """Searches the files beside a transcript for the sessions that were forked from it, and for the
    session that it was forked from."""

    def __init__(self) -> None:
        self._by_origin: dict[Path, dict[str | None, set[str]]] = {}

    def sessions(self, file: Path, origin: str) -> set[str]:
        if file.parent not in self._by_origin:
            found = self._by_origin[file.parent] = defaultdict(set)
            for other in file.parent.glob("*.jsonl"):
                with suppress(OSError):
                    if other.is_file():
                        with other.open("rb") as lines:
                            first = next(filter(_is_marked, _lines(lines)), None)
                        if first:
                            found[_origin(first)].add(first.session_id or other.stem)
        return self._by_origin[file.parent][origin]


def read_prompt(prompt: str, session: str, prompt_id: str | None = None) -> Said:
    """Read a prompt from a hook call into the same turn that the transcript will later give."""
    role, author, text = _attribute(prompt)
    first = _after_markup(prompt)
    said = Said(session, role, text, None, prompt_id, author, first_read=("user", first))
    return _reread(said, is_programs=False)


def _reread(said: Said, *, is_programs: bool) -> Said:
    """Attribute a prompt that nobody typed to its sender, and remove the tags around pasted
    text.
    """
    if said.role != "user" or not said.text:
        return said
    if is_programs or _SCHEDULED.match(said.text):
        return by_agent(said)
    pasted = tuple(paste[2] for paste in _PASTE.finditer(said.text))
    return retyped(said, _PASTE.sub(r"\2", said.text).strip())._replace(pasted=pasted)


def _typed_text(prompt: str) -> str:
    """Return the part of a prompt that the user typed, or "" if the client or an agent wrote it."""
    role, _, text = _attribute(prompt)
    return text if role == "user" else ""


def _attribute(prompt: str) -> tuple[str, str | None, str]:
    """Return the (role, author, text) of a user line. The author is set only for another agent."""
    text = _after_markup(prompt)
    markup = prompt.rstrip().removesuffix(text)
    if "<task-notification>" in markup or _NOTIFICATION.match(text):
        return "assistant", OTHER_AGENT, _inside("result", prompt)
    if not text and (arguments := _inside("command-args", markup)):
        return "user", None, f"{_inside('command-name', markup)} {arguments}".strip()
    if _TEAMMATE.match(text):
        said = (message.strip() for _, message in _TEAMMATE.findall(text))
        return "assistant", OTHER_AGENT, "\n\n".join(m for m in said if not m.startswith('{"'))
    if (plan := _PLAN.fullmatch(text)) and (plan[1].startswith("#") or plan.end(1) < len(text)):
        return "assistant", None, plan[1]
    text = _ADDED_MARKUP.sub("", text).strip()
    return "user", None, "" if _NOTICE.match(text) else text


def _after_markup(prompt: str) -> str:
    start = 0
    while markup := _LEADING_MARKUP.match(prompt, start):
        start = markup.end()
    text = prompt[start:].strip()
    return "" if text in _INTERRUPTIONS else text


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


class _Reader:
    def __init__(self, session: str) -> None:
        self._transcript = Transcript(CLIENT, session)
        self._found: list[tuple[str | None, Said | Action]] = []  # (uuid of the line, record)
        self._parents: dict[str, str | None] = {}
        # maps a line's uuid to the prompts that directly follow it
        self._prompts: dict[str, list[str]] = defaultdict(list)
        self._spoken: set[str] = set()
        self._calls: dict[str, tuple[_Line, _Block]] = {}
        self._queue: list[str] = []
        self._taken_up: list[Said] = []  # queued prompts that were delivered since the last reply
        self._last: str | None = None
        self._prompt_id: str | None = None
        self._t: int | None = None
        self._cwd = self._branch = ""
        self._is_driven = False  # whether a program sent the last prompt
        self._by_programs: set[str | None] = set()  # the lines that no person typed
        self._has_odd_turn = False

    def take(self, line: _Line) -> None:
        self._note_sender(line)
        is_repeat = line.uuid in self._parents
        if line.uuid and not is_repeat:
            self._parents[line.uuid] = _string(line.parent_uuid) or None
            self._last = line.uuid
        self._cwd = _string(line.cwd) or self._cwd
        if isinstance(line.git_branch, str):
            self._branch = "" if line.git_branch == "HEAD" else line.git_branch
        if self._cwd and not self._transcript.cwd:
            self._transcript.cwd = self._cwd
            self._transcript.in_repository = bool(self._branch)
        if line.type in ("user", "assistant") and line.message:
            if line.type == "user":  # replies name no prompt, and belong to the one before them
                self._prompt_id = line.prompt_id or self._prompt_id
            origins = self._transcript.origins
            if _is_marked(line) and not is_repeat and (line.is_compact_summary or not origins):
                origins.append(_origin(line))
            if not (line.is_meta or line.is_compact_summary or line.is_api_error_message):
                self._message(line)
        elif line.type == "queue-operation":
            self._queue_operation(line)
        elif isinstance(queued := line.attachment, _Attachment) and not is_repeat:
            is_prompt = queued.command_mode in (None, "prompt", "task-notification")
            if queued.type == "queued_command" and is_prompt and not queued.is_meta:
                self._queued(line, _text_in(queued.prompt))

    def finish(self) -> Transcript:
        """Return the transcript as read so far. More lines may still be added afterwards."""
        rewound, transcript = self._rewound(), deepcopy(self._transcript)
        for uuid, record in self._found:
            if isinstance(record, Said):
                # The user rewound past this turn. Keep it with empty text, so that it is counted
                # but not stored. A turn's id includes how often its words were said before, so
                # dropping this turn would change the ids of later repeats.
                if uuid in rewound:
                    record = record._replace(text="")
                record = _reread(record, is_programs=uuid in self._by_programs)
            elif uuid in rewound:
                continue
            transcript.records.append(record)
        transcript.is_unknown = self._has_odd_turn and not self._found
        return transcript

    def _note_sender(self, line: _Line) -> None:
        self._has_odd_turn |= line.type in ("user", "assistant") and not line.message
        if line.type == "user" and all(block.type != "tool_result" for block in line.blocks):
            is_typed = "human" in (line.turn_origin, at(line.origin, "kind"))
            if not line.is_meta:
                self._is_driven = line.entrypoint in _SDKS and not is_typed
            if line.turn_origin == "scheduled":
                self._transcript.scheduled.update(block.text.strip() for block in line.blocks)
        if line.uuid and (self._is_driven or line.turn_origin in _NO_PERSON):
            self._by_programs.add(line.uuid)

    def _message(self, line: _Line) -> None:
        texts, has_results = [], False
        for block in line.blocks:
            if block.type == "text":
                texts.append(block.text)
            elif block.type == "tool_use":
                self._calls[str(block.id)] = line, block
                if block.name in _TIMERS and isinstance(block.input, _Input):
                    self._transcript.scheduled.add(_string(block.input.prompt).strip())
            elif block.type == "tool_result":
                has_results = True
                if line.uuid not in self._spoken:
                    self._result(line, block)
        if line.uuid in self._spoken or (line.message and line.message.model == "<synthetic>"):
            return
        first = _joined(map(_after_markup if line.type == "user" else str.strip, texts))
        first_read = (line.type, first) if first and not has_results else None
        if line.type == "user":
            self._prompt(line, texts, first_read)
        else:
            self._taken_up.clear()
            self._say(line, "assistant", first, first_read=first_read)
        if line.uuid and (first or has_results or (texts and line.type == "user")):
            self._spoken.add(line.uuid)

    def _prompt(self, line: _Line, texts: list[str], first_read: tuple[str, str] | None) -> None:
        self._queue = [queued for queued in self._queue if queued not in texts]
        parts = [_attribute(text) for text in texts]
        if plan := _string(line.plan_content).strip():
            parts = [("assistant", None, plan)]
        if typed := _joined(text for role, _, text in parts if role == "user"):
            for early in [said for said in self._taken_up if said.text == typed][:1]:
                self._found = [found for found in self._found if found[1] is not early]
                self._taken_up.remove(early)
            if first_read and line.uuid and (parent := self._parents[line.uuid]):
                self._prompts[parent].append(line.uuid)
        self._say(line, "user", typed, first_read=first_read)
        for role, author, text in parts:
            if role != "user":
                # If the user typed none of this line, an empty user turn was added above. Replace
                # it with this turn, which takes over the raw line (`first_read`) by which a stored
                # copy is recognised.
                if first_read and not typed:
                    self._found.pop()
                self._say(line, role, text, author, None if typed else first_read)
                first_read = None
        if texts and texts[0].startswith("<bash-input>"):
            self._act(line, "", "command", _inside("bash-input", texts[0]), None)

    def _queue_operation(self, line: _Line) -> None:
        """Follow the queue of prompts that were typed while the agent was busy.

        "remove" means that a prompt was delivered in mid-turn, so it is recorded here. After
        "dequeue" the prompt gets a line of its own.
        """
        text = _text_in(line.content)
        if line.operation == "enqueue":
            self._queue.append(text)
            self._queue.sort(key=lambda queued: not _typed_text(queued))  # typed prompts come first
        # the user moved the queued prompts back into the input box
        elif line.operation == "popAll":
            self._queue = [queued for queued in self._queue if _NOTIFICATION.match(queued)]
        elif line.operation in ("dequeue", "remove") and self._queue:
            text = self._queue.pop(self._queue.index(text) if text in self._queue else 0)
            if line.operation == "remove":
                self._queued(line, text)

    def _queued(self, line: _Line, prompt: str) -> None:
        role, author, text = _attribute(prompt)
        if all(said.text != text for said in self._taken_up):
            self._taken_up += self._say(line, role, text, author)

    def _result(self, line: _Line, result: _Block) -> None:
        asking, call = self._calls.pop(str(result.tool_use_id), (line, _Block()))
        if call.name == "AskUserQuestion" and not result.is_error:
            self._say(line, "user", _answers(line, result))
            return
        error = _text_in(_value(result.content)) if result.is_error else None
        if error and _REFUSAL.match(error):
            if _CLARIFYING in error:
                self._say(line, "user", _with_questions(dict(_ANSWER_SO_FAR.findall(error))))
            elif reason := _REASON.search(error):
                self._say(line, "user", _typed_text(reason[1]))
            return
        error = error and re.sub(r"</?tool_use_error>", "", _ADDED_MARKUP.sub("", error))
        given = call.input if isinstance(call.input, _Input) else _Input()
        path = _string(given.file_path) or _string(given.notebook_path)
        if call.name in SHELLS:
            self._act(asking, str(call.id), "command", _string(given.command), error)
        elif call.name in EDITORS:
            self._act(asking, str(call.id), "edit", path, error)
        elif call.name and error is not None:
            subject = f"{call.name} {path or _string(given.path) or _string(given.url)}".strip()
            self._act(asking, str(call.id), "other", subject, error)

    def _say(
        self,
        line: _Line,
        role: str,
        text: str,
        author: str | None = None,
        first_read: tuple[str, str] | None = None,
    ) -> list[Said]:
        if not text and not first_read:
            return []
        self._t = stored_time(line.timestamp) or self._t
        asked = line.prompt_id if line.type == "user" else self._prompt_id
        source = line.forked_from.get("sessionId") if isinstance(line.forked_from, dict) else None
        session = line.session_id or self._transcript.session
        rest = author, self._cwd, _string(source) or None, first_read, self._branch
        said = Said(session, role, text, self._t, asked, *rest)
        self._found.append((line.uuid or self._last, said))
        return [said]

    def _act(
        self,
        line: _Line,
        call: str,
        tool: Literal["command", "edit", "other"],
        subject: str,
        error: str | None,
    ) -> None:
        if subject:
            session = line.session_id or self._transcript.session
            t = stored_time(line.timestamp) or self._t
            key = line.uuid or session, call, subject
            cwd = _string(line.cwd) or self._cwd
            self._found.append((line.uuid, Action(session, key, tool, subject, error, t, cwd)))

    def _rewound(self) -> set[str]:
        """Return the uuids of the lines that the user discarded by rewinding the conversation."""
        replaced = {uuid for prompts in self._prompts.values() for uuid in prompts[:-1]}
        current, uuid = set(), self._last
        while replaced and uuid and uuid not in current:
            current.add(uuid)
            uuid = self._parents.get(uuid)
        rewound = replaced - current
        for uuid, parent in self._parents.items() if rewound else ():
            if parent in rewound:
                rewound.add(uuid)
        return rewound


def _answers(line: _Line, result: _Block) -> str:
    outcome = _value(line.tool_use_result)
    answers = outcome.get("answers") if isinstance(outcome, dict) else None
    if not isinstance(answers, dict):
        answers = dict(_ANSWER.findall(_text_in(_value(result.content))))
    return _with_questions(answers)


def _with_questions(answers: dict[str, Any]) -> str:
    return quoted_answers((asked, _text_in(answer)) for asked, answer in answers.items())


def _lines(lines: Iterable[bytes]) -> Iterator[_Line]:
    for data in lines:
        line = _read_line(data.removeprefix(b"\xef\xbb\xbf"))
        if line is not None and not line.is_sidechain:
            yield line


def _read_line(data: bytes, *, is_mended: bool = False) -> _Line | None:
    """Decode a line. Return only its type if its shape is unexpected, and None if it is cut
    short.
    """
    try:
        return _decode(data)
    except msgspec.ValidationError:
        return _Line(text_at(decoded(data.decode(errors="replace")), "type"))
    except (ValueError, msgspec.DecodeError, RecursionError):
        strict = None if is_mended else repaired_json(data)
        return _read_line(strict, is_mended=True) if strict else None


def _is_marked(line: _Line) -> bool:
    return bool(line.uuid and line.message and line.type in ("user", "assistant"))


def _origin(line: _Line) -> str:
    return derived_id(CLIENT.name, line.uuid or "", *(block.text for block in line.blocks))


def _value(raw: msgspec.Raw) -> Any:
    try:
        return scrubbed(json.loads(bytes(raw).decode(errors="replace")))
    except (ValueError, RecursionError):
        return None


def _text_in(content: Any) -> str:
    """Return the text of a string, or of a list of strings and content blocks."""
    parts = content if isinstance(content, list) else [content]
    return _joined(_string(p.get("text") if isinstance(p, dict) else p) for p in parts)


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))
