"""Codex: its settings, its hook calls, and its transcripts, which it calls rollouts."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from pps_sync.agents.capture.actions import patched_files
from pps_sync.agents.capture.failures import looks_failed
from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.launch import Json, Launch, Machine
from pps_sync.agents.clients.records import Action, Call, Client, Moment, Said, Transcript
from pps_sync.formats.loose_json import at, decoded, list_at, object_at, objects, text_at, texts_at
from pps_sync.formats.times import stored_time
from pps_sync.handover.triggers import codex_exit_code

CLIENT = Client("codex", "Codex", "Codex")
NEEDS = (
    'Start `codex` and choose "Trust all and continue". Until then it skips new or changed hooks, '
    "and `codex exec` does so silently."
)

_EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "reply",
    "SessionEnd": "end",
    "SubagentStart": "subagent",
    "PreToolUse": "action",
    "PostToolUse": "action",
}
_MATCHERS = {"PreToolUse": "Bash|apply_patch", "PostToolUse": "Bash"}
_SECONDS: dict[Moment, int] = {**command_hooks.SECONDS, "end": 3}  # it allows no more
_MOST_BYTES = 10_000  # a longer context loses its middle

_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "Plan": "assistant"}
_OLDER_ROLES = {"user_message": "user", "agent_message": "assistant"}
_OLDER_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
_OLDER_RESULT = re.compile(
    r"^(?:Exit code:|Process exited with code) (-?\d+)$.*?^Output:\n?", re.DOTALL | re.MULTILINE
)
_OLDER_REFUSAL = re.compile(r"(?:exec command |patch )?rejected|aborted")


def is_installed(machine: Machine) -> bool:
    return machine.has("codex", history(machine))


def history(machine: Machine) -> Path:
    return machine.place("CODEX_HOME", ".codex")


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    run = {"command": launch.hook_line(CLIENT.name)}
    return {
        history(machine) / "config.toml": {"mcp_servers": {"pps": launch.server()}},
        history(machine) / "hooks.json": command_hooks.settings(_EVENTS, run, _SECONDS, _MATCHERS),
    }


def read_call(fields: Json) -> Call | None:
    call = command_hooks.read_call(fields, _EVENTS, "last_assistant_message", "turn_id")
    if call is None or call.moment == "subagent":
        return call
    if call.moment == "action":
        return _read_action(call, fields)
    return None if call.agent else call  # a sub-agent's task arrives as a prompt


def _read_action(call: Call, fields: Json) -> Call | None:
    """Read a call before a command or a patch, or after a command that has failed."""
    tool, given = fields.get("tool_name"), text_at(fields, "tool_input", "command")
    if call.event == "PreToolUse" and tool == "apply_patch":
        return call._replace(files=tuple(patched_files(given)))
    if tool != "Bash":
        return None
    if call.event == "PreToolUse":
        return call._replace(command=given)
    output, id = text_at(fields, "tool_response"), text_at(fields, "tool_use_id")
    code = codex_exit_code(call.transcript, id) if call.transcript else None
    has_failed = looks_failed(given, output) if code is None else code != 0
    return call._replace(command=given, error=output) if has_failed else None


def answer(call: Call, context: str) -> str:
    fitting = command_hooks.cut(context, lambda text: len(text.encode()) <= _MOST_BYTES)
    return command_hooks.answer(call, fitting)


def read_prompt(prompt: str, session: str, prompt_id: str | None = None) -> Said:
    return Said(session, "user", _typed_text(prompt), None, prompt_id)


def read_live(file: Path, session: str) -> Transcript:
    with file.open("rb", buffering=1 << 20) as lines:
        return read_transcript(lines, session)


def read_saved(lines: Iterable[bytes], file: Path) -> Transcript:
    return read_transcript(lines, file.stem[-36:])


def read_transcript(lines: Iterable[bytes], session: str) -> Transcript:
    """`session` serves if the file names none."""
    reader = _Reader(session)
    for line in objects(lines):
        reader.take(line)
    return Transcript(CLIENT, session) if reader.is_sub_agent else reader.transcript


def _typed_text(prompt: str) -> str:
    if prompt.lstrip().startswith(("# Context from my IDE", "# Files mentioned by the user")):
        prompt = prompt.split(_AFTER_EDITOR_CONTEXT, 1)[-1]
    return prompt.strip()


class _Reader:
    """Reads completed items. Older files have messages as events, and only the model's calls."""

    def __init__(self, session: str) -> None:
        self.transcript, self.is_sub_agent = Transcript(CLIENT, session), False
        self._has_header = self._is_older = False
        self._calls: dict[str, Json] = {}
        self._acted: set[tuple[str, str]] = set()
        self._last_said: tuple[str, str, bool] | None = None
        self._prompts: list[int] = []  # where each stands among the records
        self._t: int | None = None
        self._turn: str | None = None
        self._cwd = self._branch = ""

    def take(self, line: Json) -> None:
        payload, kind = object_at(line, "payload"), text_at(line, "payload", "type")
        self._t = stored_time(line.get("timestamp")) or self._t
        self._turn = text_at(payload, "turn_id") or self._turn
        if line.get("type") == "session_meta":
            self._header(payload)
        elif line.get("type") == "turn_context":
            self._cwd = text_at(payload, "cwd") or self._cwd
        elif kind == "item_completed":
            self._item(object_at(payload, "item"))
        elif line.get("type") == "event_msg" and kind in _OLDER_ROLES:
            self._is_older = True
            self._say(_OLDER_ROLES[kind], text_at(payload, "message"), is_item=False)
        elif kind == "thread_rolled_back":
            self._roll_back(payload.get("num_turns"))
        elif self._is_older and kind in ("function_call", "custom_tool_call"):
            self._calls[text_at(payload, "call_id")] = payload
        elif call := self._calls.pop(text_at(payload, "call_id") * kind.endswith("_output"), None):
            self._older_call(call, "\n".join(texts_at(payload, "output")))

    def _header(self, meta: Json) -> None:
        transcript, id = self.transcript, text_at(meta, "id")
        if self._has_header:  # an older fork goes on with a copy of its parent's file
            transcript.relatives |= {id} - {"", transcript.session}
            return
        self._has_header = True
        transcript.session = id or transcript.session
        transcript.cwd = self._cwd = text_at(meta, "cwd")
        transcript.in_repository = isinstance(meta.get("git"), dict)
        transcript.remote = text_at(meta, "git", "repository_url") or None
        self._branch = text_at(meta, "git", "branch")
        source = object_at(meta, "source")
        self.is_sub_agent = meta.get("thread_source") == "subagent" or "subagent" in source

    def _item(self, item: Json) -> None:
        kind, id, failed = (
            text_at(item, "type"),
            text_at(item, "id"),
            at(item, "status") == "failed",
        )
        if kind in _ROLES:
            text = "".join(texts_at(item, "content")) or text_at(item, "text")
            self._say(_ROLES[kind], text, is_item=True)
        elif item.get("status") == "declined":
            return
        elif kind == "CommandExecution":
            output = text_at(item, "aggregated_output") if failed or item.get("exit_code") else None
            self._act(id, "command", _script(item.get("command")), output, text_at(item, "cwd"))
        elif kind == "FileChange":
            for path in sorted(object_at(item, "changes")):
                self._act(id, "edit", path, text_at(item, "stderr") if failed else None)
        elif kind == "McpToolCall" and failed:
            said = text_at(item, "error", "message") or " ".join(
                texts_at(item, "result", "content")
            )
            self._act(id, "other", f"{text_at(item, 'server')} {text_at(item, 'tool')}", said)

    def _older_call(self, call: Json, output: str) -> None:
        if _OLDER_REFUSAL.match(output):
            return
        id, name = text_at(call, "call_id"), call.get("name")
        given = object_at(decoded(call.get("arguments")))
        error = _older_error(output)
        command = _script(given.get("command") or given.get("cmd"))
        if name == "apply_patch" or command.startswith("apply_patch"):
            for path in patched_files(text_at(call, "input") or text_at(given, "input") or command):
                self._act(id, "edit", path, error)
        elif name in _OLDER_SHELLS:
            self._act(id, "command", command, error)

    def _say(self, role: str, text: str, *, is_item: bool) -> None:
        text = _typed_text(text) if role == "user" else text.strip()
        if self._last_said == (role, text, not is_item):  # the file has it in both forms
            self._last_said = None
            return
        self._last_said, records = (role, text, is_item), self.transcript.records
        self._prompts += [len(records)] * (role == "user")
        if text:
            session = self.transcript.session
            said = Said(session, role, text, self._t, self._turn, cwd=self._cwd)
            records.append(said._replace(branch=self._branch))

    def _act(
        self,
        call: str,
        tool: Literal["command", "edit", "other"],
        subject: str,
        error: str | None,
        cwd: str = "",
    ) -> None:
        if subject.strip() and (key := (call, subject)) not in self._acted:
            self._acted.add(key)
            session, cwd = self.transcript.session, _path(cwd) or self._cwd
            self.transcript.records.append(Action(session, key, tool, subject, error, self._t, cwd))

    def _roll_back(self, turns: object) -> None:
        if isinstance(turns, int) and turns > 0 and self._prompts:
            self.transcript.rewind(self._prompts[-turns:][0])
            del self._prompts[-turns:]


def _older_error(output: str) -> str | None:
    if result := object_at(decoded(output)):
        return text_at(result, "output") if at(result, "metadata", "exit_code") else None
    if ended := _OLDER_RESULT.search(output[:1000]):
        return output[ended.end() :] if ended[1] != "0" else None
    return output if output.startswith("apply_patch verification failed") else None


def _script(command: object) -> str:
    """The command as it was given, without the shell that ran it."""
    words = [word for word in list_at(command) if isinstance(word, str)]
    if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command", "/c"):
        return words[-1]
    return text_at(command) or shlex.join(words)


def _path(place: str) -> str:
    """A path, which may be written as a file URL."""
    if not place.startswith("file://"):
        return place
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(place.removeprefix("file://")))
