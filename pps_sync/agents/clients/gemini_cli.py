"""Reads Gemini CLI's hook calls and saved chats."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import Action, Call, Client, Moment, Said, Transcript, retyped
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.loose_json import (
    Json,
    at,
    decoded,
    list_at,
    object_at,
    objects,
    text_at,
    texts_at,
)
from pps_sync.formats.times import stored_time

# The start-up briefing is sent with the first prompt. In headless mode Gemini CLI would merge a
# start hook's context into that prompt, and then drop the prompt on resume.
CLIENT = Client(
    "gemini-cli",
    "Gemini",
    "Gemini CLI",
    joins_replies=True,
    briefs_with_prompt=True,
    reads_comments=True,
)

EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterAgent": "reply",
    "SessionEnd": "end",
    # Text that a BeforeTool hook adds does not reach the model, so use AfterTool.
    "AfterTool": "action",
}
SHELL, EDITORS = "run_shell_command", ("write_file", "replace")
_NO_REPLY = "[no response text]"
_ROLES = {"user": "user", "gemini": "assistant"}
_CLIENTS_OWN = ("info", "warning", "error")  # the other types of message
# Gemini CLI escapes any `<` inside the tag.
_HOOK_CONTEXT = LazyPattern(r"<hook_context>[^<]*</hook_context>")
_ATTACHED_FILES = "--- Content from referenced files ---"
_STEERING = LazyPattern(r"User steering update:\s*<user_input>(.*?)</user_input>", re.DOTALL)
_NOTICE = LazyPattern(
    r"<session_context>|<state_snapshot>|<scratchpad>|Please continue\.$"
    r"|System: (?:Potential loop|You previously|You successfully|Please continue)"
    r"|Here is (?:a summary of changes in )?the user's editor context"
    r"|This is the Gemini CLI\. We are setting up|I ran the following shell command:\n```"
)
_ACKNOWLEDGED = LazyPattern(r"Got it\. Thanks for the (?:additional )?context!$")
_COMPRESSED, _BRIEFED = b'"Got it. Thanks for the additional context!"', "<hook_context># Memory"
_FAILED_COMMAND = LazyPattern(r"Output: (.*)^Exit Code: -?[1-9]", re.DOTALL | re.MULTILINE)


def history(machine: Machine) -> Path:
    return machine.place("GEMINI_CLI_HOME", "") / ".gemini"


def read_call(fields: Json) -> Call | None:
    call = command_hooks.read_call(fields, EVENTS, "prompt_response")
    if call and call.moment == "action":
        return _read_action(call, fields)
    if call and call.moment == "prompt" and call.transcript and call.transcript.is_file():
        # The hook's prompt may be the expansion of a slash command. Only the saved chat shows what
        # the user typed, so the prompt is stored later from there.
        cause = "compact" if _has_lost_briefing(call.transcript) else ""
        return call._replace(is_in_transcript_only=True, cause=cause)
    if call and call.moment == "reply" and call.transcript and call.transcript.exists():
        # The chat is saved by now and holds each reply separately, so take the replies from there.
        return call._replace(text="")
    return call._replace(text="") if call and call.text == _NO_REPLY else call


def _has_lost_briefing(chat: Path) -> bool:
    """Return whether Gemini CLI has just compressed its history, and so lost the briefing.

    No hook reports a compression reliably, so this reads the saved chat. It is true if at most one
    prompt follows the last compression, and that prompt carries no briefing. One prompt is allowed
    because the prompt that triggers a compression is saved after it, although its hook ran earlier.
    """
    with suppress(OSError):
        _, is_compressed, since = chat.read_bytes().rpartition(_COMPRESSED)
        if is_compressed:
            lines = since.partition(b'"removeIds"')[2].split(b"\n")[1:]
            messages = (one for one in objects(lines) if one.get("type") == "user")
            prompts = [text for text in map(_content, messages) if _typed_text(text)]
            return len(prompts) < 2 and not any(_BRIEFED in prompt for prompt in prompts)
    return False


def _read_action(call: Call, fields: Json) -> Call | None:
    tool, given = fields.get("tool_name"), object_at(fields, "tool_input")
    if at(fields, "tool_response", "error"):
        return None  # When the tool itself fails, Gemini CLI discards any context that we add.
    if tool == SHELL:
        failure = _FAILED_COMMAND.search("".join(texts_at(fields, "tool_response", "llmContent")))
        return call._replace(command=text_at(given, "command"), error=failure and failure[1])
    return call._replace(files=(text_at(given, "file_path"),)) if tool in EDITORS else None


def answer(call: Call, context: str) -> str:
    # Gemini CLI decodes our output in chunks, which could split a non-ASCII character.
    return command_hooks.answer(call, context, as_ascii=True)


def read_prompt(prompt: str, session: str, prompt_id: str | None = None) -> Said:
    return Said(session, "user", _typed_text(prompt), None, prompt_id)


def read_live(file: Path, session: str) -> Transcript:
    with file.open("rb", buffering=1 << 20) as lines:
        return _read([lines.read()] if file.suffix == ".json" else lines, file, session)


def read_saved(lines: Iterable[bytes], file: Path) -> Transcript:
    """Read a saved chat. An older chat is one JSON object, which must be passed as one line."""
    return _read(lines, file, file.stem)


def _read(lines: Iterable[bytes], file: Path, session: str) -> Transcript:
    chat = _Chat()
    for line in objects(lines):
        chat.take(line)
    transcript = Transcript(CLIENT, chat.session or session, cwd=_project_root(file.parent.parent))
    t = None
    for id, message in () if chat.is_sub_agent else chat.messages.items():
        t, start = stored_time(message.get("timestamp")) or t, len(transcript.records)
        role, text = _said(message)
        if text and id not in chat.unsaid:
            said = Said(transcript.session, role, text, t, cwd=transcript.cwd)
            transcript.records.append(
                retyped(said, chat.commands[id]) if id in chat.commands else said
            )
        transcript.records += _actions(message, transcript, t)
        if id in chat.rewound:
            transcript.rewind(start)
    transcript.is_unknown = chat.has_odd_line and not (transcript.records or chat.is_sub_agent)
    return transcript


def _project_root(folder: Path) -> str:
    """Find the directory whose chats a folder holds. An older folder is named by its hash."""
    with suppress(OSError):
        return (folder / ".project_root").read_text("utf-8", "replace").strip()
    with suppress(OSError):
        listed = decoded((folder.parent.parent / "projects.json").read_text("utf-8-sig", "replace"))
        for root, name in object_at(listed, "projects").items():
            if folder.name in (name, sha256(root.encode(errors="replace")).hexdigest()):
                return root
    return ""


class _Chat:
    """Collects a Gemini CLI chat's messages in their original form, including messages that the
    client later removed when it compressed the chat."""

    def __init__(self) -> None:
        self.session, self.is_sub_agent = "", False
        self.has_odd_line = False
        self.messages: dict[str, Json] = {}
        self.unsaid: set[str] = set()  # ids of messages that the client wrote or duplicated itself
        self.rewound: set[str] = set()
        # maps a message's id to the slash command that it was expanded from
        self.commands: dict[str, str] = {}

    def take(self, line: Json) -> None:
        self.session = self.session or text_at(line, "sessionId")
        self.is_sub_agent |= line.get("kind") == "subagent"
        self.has_odd_line |= not _is_known(line)
        if id := text_at(line, "id"):
            if line.get("type") == "gemini" and _ACKNOWLEDGED.match(_content(line)):
                # The previous message is the client's own summary, although it has the user's role.
                self.unsaid.update(list(self.messages)[-1:])
            self._add(id, line)
        elif (first := text_at(line, "$rewindTo")) in self.messages:
            ids = list(self.messages)
            self.rewound.update(ids[ids.index(first) :])
        elif removed := list_at(line, "$patch", "removeIds"):
            self._find_copies(set(map(text_at, removed)))
        elif listed := list_at(line, "messages") or list_at(line, "$set", "messages"):
            whole = {id: message for message in listed if (id := text_at(message, "id"))}
            dropped = self.messages.keys() - whole.keys()
            for id in [id for id in whole if id not in self.messages]:
                self._add(id, whole[id])
            self._find_copies(dropped)

    def _add(self, id: str, message: Json) -> None:
        self.messages[id] = message
        shown = _typed_text("".join(texts_at(message, "displayContent")))
        if shown.startswith("/") and message.get("type") == "user":
            self.commands[id] = shown

    def _find_copies(self, removed: set[str]) -> None:
        """Mark the messages that duplicate the `removed` ones, so that they are not stored twice.

        When Gemini CLI compresses a chat, it removes the old messages and saves the most recent of
        them again under new ids.
        """
        originals = {_said(self.messages[id]) for id in removed & self.messages.keys()}
        for id, message in reversed(self.messages.items()):
            if id in removed:
                break
            if _said(message) in originals:
                self.unsaid.add(id)


def _is_known(line: Json) -> bool:
    """Tell whether a line is a header, a change to the chat, or a message that we can read."""
    if "id" in line:
        return text_at(line, "type") in (*_ROLES, *_CLIENTS_OWN) and "content" in line
    if "sessionId" in line:
        others = (one for name in line.keys() - {"messages"} for one in list_at(line, name))
        messages = map(object_at, list_at(line, "messages"))
        return not any(map(object_at, others)) and all(map(_is_known, messages))
    return any(name.startswith("$") for name in line)


def _said(message: Json) -> tuple[str, str]:
    role, text = _ROLES.get(text_at(message, "type"), ""), _content(message)
    if role == "user":
        return role, _typed_text(text)
    return role, text.strip() if role and not _ACKNOWLEDGED.match(text) else ""


def _content(message: Json) -> str:
    return "".join(texts_at(message, "content"))


def _typed_text(prompt: str) -> str:
    text = _HOOK_CONTEXT.sub("", prompt).partition(_ATTACHED_FILES)[0].strip()
    if steering := _STEERING.match(text):
        return steering[1].strip()
    return "" if _NOTICE.match(text) else text


def _actions(message: Json, transcript: Transcript, t: int | None) -> Iterator[Action]:
    for call in list_at(message, "toolCalls"):
        # Skip a tool call that is still running, or was refused.
        if at(call, "status") not in ("success", "error"):
            continue
        name, given = text_at(call, "name"), object_at(call, "args")
        result = object_at(
            next(iter(list_at(call, "result")), None), "functionResponse", "response"
        )
        output, complaint = (_HOOK_CONTEXT.sub("", text_at(result, n)) for n in ("output", "error"))
        error = complaint if call["status"] == "error" else None
        path = text_at(given, "file_path") or text_at(given, "dir_path")
        when = stored_time(call.get("timestamp")) or t
        action = Action(transcript.session, (), "other", "", error, when, transcript.cwd)
        if name == SHELL:
            failure = _FAILED_COMMAND.search(output)
            action = action._replace(tool="command", subject=text_at(given, "command"))
            action = action._replace(error=failure[1]) if failure else action
        elif name in EDITORS:
            action = action._replace(tool="edit", subject=path)
        elif error is not None:
            action = action._replace(subject=f"{name} {path}".strip())
        if action.subject:
            yield action._replace(key=(text_at(message, "id"), text_at(call, "id"), action.subject))
