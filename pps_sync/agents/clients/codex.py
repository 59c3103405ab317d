"""Reads Codex's hook calls and transcripts ("rollouts")."""

import re
import shlex
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.failures import looks_failed
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import (
    Action,
    Call,
    Client,
    Moment,
    Said,
    Transcript,
    by_agent,
    patched_files,
    quoted_answers,
    retyped,
)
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
from pps_sync.home.compressed import lines_unpacked
from pps_sync.home.triggers import codex_exit_code

CLIENT = Client("codex", "Codex", "Codex", only_appends=True)

EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "reply",
    "SessionEnd": "end",
    "SubagentStart": "subagent",
    "PreToolUse": "action",
    "PostToolUse": "action",
}
_MOST_BYTES = 10_000  # Codex cuts the middle out of any hook output that is longer than this.

ROLLOUTS = ("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*")
# Matches the file name of a Codex transcript (rollout). It captures the thread's id and, for a file
# begun by a rewind, the file's own id. Both sort by time.
_ROLLOUT_NAME = LazyPattern(r"rollout-.*?-([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?")
_HIDDEN_THREADS = ("subagent", "guardian_review", "memory_consolidation")
_COPIED_TURN, _END_OF_COPY = "external-import-turn-", "<EXTERNAL SESSION IMPORTED>"

# These patterns match text that Codex itself writes into user messages.
_APP_CONTEXT = LazyPattern(r"<[\w-]+[\s>]|# [^\n]*:[ \r]*\n")
_REQUEST = LazyPattern(r"^## My request(?: for Codex)?:", re.MULTILINE)
_LEADING_CONTEXT = LazyPattern(
    r"(?:<([\w-]+[_-]context|hook_prompt|turn_aborted)\b[^>]*>.*?</\1>\s*)*", re.DOTALL
)
_FROM_A_PROGRAM = LazyPattern(
    r"<(?:heartbeat|codex_delegation|subagent_notification)[\s>]|Automation: .*\nAutomation ID: "
)
_PLAN = LazyPattern(
    r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below.*)\s+"
)
_INIT = "Generate a file named AGENTS.md that serves as a contributor guide for this repository."
_REPLY_TAG = "send_user_message_question_reply>"
_QUIET_BEAT = LazyPattern(r"<heartbeat\b(?=.*DONT_NOTIFY).*(?:/|</heartbeat)>", re.DOTALL)

_COMMAND_IN_CELL = LazyPattern(
    r"""\btools\.(?:exec_command|shell_command)\(\s*\{[^{}]*?\b(?:cmd|command)["']?\s*:\s*"""
    r"""("(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^'\\]|\\.)*)'|`(?>(?:[^`\\]|\\.)*)`)""",
    re.DOTALL,
)
_ROLES = {"UserMessage": "user", "AgentMessage": "assistant", "Plan": "assistant"}
_OLDER_ROLES = {"user_message": "user", "agent_message": "assistant"}
_OLDER_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
_OLDER_RESULT = LazyPattern(
    r"^(?:Exit code:|Process exited with code) (-?\d+)$.*?^Output:\n?", re.DOTALL | re.MULTILINE
)
_OLDER_REFUSAL = LazyPattern(r"(?:exec command |patch )?rejected|aborted")


def history(machine: Machine) -> Path:
    return machine.place("CODEX_HOME", ".codex")


def read_call(fields: Json) -> Call | None:
    call = command_hooks.read_call(fields, EVENTS, "last_assistant_message", "turn_id")
    if call is None or call.moment == "subagent":
        return call
    if call.moment == "action":
        return _read_action(call, fields)
    if call.agent:  # a sub-agent's task arrives as a prompt
        return None
    if call.moment == "reply" and _QUIET_BEAT.fullmatch(call.text.strip()):
        call = call._replace(text="")
    # An ephemeral thread, such as the desktop app's hidden threads, has no transcript file and is
    # not captured.
    return call._replace(is_kept=fields.get("transcript_path", "") is not None)


def _read_action(call: Call, fields: Json) -> Call | None:
    """Parse a hook call made before a command or patch runs, or after a command has failed."""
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
    return _reread(Said(session, "user", _after_editor_context(prompt), None, prompt_id))


def read_live(file: Path, session: str) -> Transcript:
    def lines() -> Iterator[bytes]:
        for part in parts_up_to(file):
            yield from lines_unpacked(part)

    return read_transcript(lines(), session)


def read_saved(lines: Iterable[bytes], file: Path) -> Transcript:
    return read_transcript(lines, thread_of(file)[0])


def thread_of(file: Path) -> tuple[str, str]:
    """Return the thread id in a Codex transcript's file name, and a key to order its files."""
    name = _ROLLOUT_NAME.fullmatch(file.name)
    return (name[1], name[2] or "") if name else (file.stem[-36:], "")


def parts_up_to(file: Path) -> list[Path]:
    """List the transcript files of a Codex thread in order, ending with the given file. Codex
    starts another file each time that the user rewinds the thread."""
    thread, own = thread_of(file)
    if not own:
        return [file]
    found = [*file.parent.glob(f"rollout-*{thread}*")]
    for top in file.parents:
        if top.name in ("sessions", "archived_sessions"):
            found += (f for pattern in ROLLOUTS for f in top.parent.glob(f"{pattern}{thread}*"))
            break
    # prefer a plain file to its .zst
    named = {thread_of(f): f for f in sorted(found, reverse=True)}
    return [*(named[key] for key in sorted(named) if key[0] == thread and key[1] < own), file]


def read_transcript(lines: Iterable[bytes], session: str) -> Transcript:
    """Read the lines of a Codex transcript (rollout). `session` is used if it names none."""
    reader = _Reader(session)
    for line in objects(lines):
        reader.take(line)
    return reader.finish(session)


def _after_editor_context(prompt: str) -> str:
    """Return a prompt without its editor context. Stored ids depend on this, so never change it."""
    if prompt.lstrip().startswith(("# Context from my IDE", "# Files mentioned by the user")):
        prompt = prompt.split("## My request for Codex:", 1)[-1]
    return prompt.strip()


def _reread(said: Said) -> Said:
    """Strip the text that the Codex app added to a prompt, leaving the user's own words. If a
    program wrote the prompt, attribute the prompt to an agent instead."""
    text = said.text
    if _FROM_A_PROGRAM.match(text):
        return by_agent(said)
    if _APP_CONTEXT.match(text) and (heading := _REQUEST.search(text)):
        text = text[heading.end() :].strip()
        # Nothing follows the heading, as when page comments are mixed into the app's own text.
        if not text:
            return by_agent(said)
    text = _LEADING_CONTEXT.sub("", text, count=1)
    if opening := _PLAN.match(text):
        return retyped(said, text[opening.end() :], "assistant")
    if text.startswith(f"<{_REPLY_TAG}"):
        replies = list_at(decoded(text[len(_REPLY_TAG) + 1 :].removesuffix(f"</{_REPLY_TAG}")))
        answers = ((text_at(one, "question"), text_at(one, "answer")) for one in replies)
        text = quoted_answers(answers) or text
    return retyped(said, "/init" if text.startswith(_INIT) else text)


class _Reader:
    """Reads the turns and actions in a Codex transcript (rollout), from its completed items.

    Older transcripts have no items. There, messages come from events, and actions from tool calls.
    """

    def __init__(self, session: str) -> None:
        self.transcript = Transcript(CLIENT, session)
        self._has_header = self._is_older = self._is_hidden = self._has_replies = False
        self._has_cells = self._has_command_items = False
        self._is_driven = self._is_automation = self._is_reviewing = False
        # (a line's ordinal, number of records before it)
        self._ordinals: list[tuple[int, int]] = []
        self._calls: dict[str, Json] = {}
        self._acted: set[tuple[str, str]] = set()
        self._last_said: tuple[str, str, bool] | None = None
        self._prompts: list[int] = []  # the index of each prompt among the records
        self._t: int | None = None
        self._turn: str | None = None
        self._cwd = self._branch = ""

    def take(self, line: Json) -> None:
        payload, kind = object_at(line, "payload"), text_at(line, "payload", "type")
        self._t = stored_time(line.get("timestamp")) or self._t
        self._turn = text_at(payload, "turn_id") or self._turn
        self._has_replies |= payload.get("role") == "assistant"
        if isinstance(ordinal := line.get("ordinal"), int):
            self._ordinals.append((ordinal, len(self.transcript.records)))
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
        elif kind in ("entered_review_mode", "exited_review_mode"):
            self._review(payload, has_begun=kind == "entered_review_mode")
        elif kind in ("function_call", "custom_tool_call"):
            self._has_cells |= payload.get("name") == "exec"
            self._calls[text_at(payload, "call_id")] = payload
        elif kind == "patch_apply_end":
            if self._has_cells and (id := text_at(payload, "call_id")) not in self._calls:
                self._item({**payload, "type": "FileChange", "id": id})
        elif call := self._calls.pop(text_at(payload, "call_id") * kind.endswith("_output"), None):
            output = "\n".join(texts_at(payload, "output"))
            if call.get("name") == "request_user_input":
                self._answers(call, output)
            elif self._is_older:
                self._older_call(call, output)

    def finish(self, session: str) -> Transcript:
        if self._is_hidden:
            return Transcript(CLIENT, session, is_unattended=True)
        self.transcript.is_unattended = self._is_driven or self._is_automation
        self.transcript.is_unknown = self._has_replies and not self.transcript.records
        return self.transcript

    def _header(self, meta: Json) -> None:
        transcript, id = self.transcript, text_at(meta, "id")
        # In older Codex transcripts, a fork's header is followed by a copy of its parent's file.
        if self._has_header:
            transcript.relatives |= {id} - {"", transcript.session}
            end = at(meta, "history_base", "end_ordinal_exclusive")
            if id == transcript.session:
                self._revert(end if isinstance(end, int) else None)
            return
        self._has_header = True
        transcript.session = id or transcript.session
        transcript.cwd = self._cwd = text_at(meta, "cwd")
        transcript.in_repository = isinstance(meta.get("git"), dict)
        transcript.remote = text_at(meta, "git", "repository_url") or None
        self._branch = text_at(meta, "git", "branch")
        source, purpose = object_at(meta, "source"), meta.get("thread_source")
        self._is_hidden = purpose in _HIDDEN_THREADS or bool({"subagent", "internal"} & {*source})
        self._is_automation = purpose == "automation"
        # A program sends the prompts if the SDK started the session. `codex exec` does not count,
        # since a person can type it.
        self._is_driven = "sdk" in text_at(meta, "originator")

    def _review(self, mode: Json, *, has_begun: bool) -> None:
        """Track whether a code review is running whose prompt Codex wrote itself.

        Such a prompt is not stored as the user's words. A review with custom instructions does not
        count, since the user typed those.
        """
        self._is_reviewing = has_begun and at(mode, "target", "type") != "custom"

    def _answers(self, call: Json, output: str) -> None:
        given = object_at(decoded(output), "answers")
        text = quoted_answers(
            (text_at(one, "question"), "\n".join(texts_at(given, text_at(one, "id"), "answers")))
            for one in list_at(decoded(call.get("arguments")), "questions")
            if not at(one, "isSecret")
        )
        if text:
            said = retyped(self._said("user", ""), text)
            self.transcript.records.append(by_agent(said) if self._is_driven else said)

    def _item(self, item: Json) -> None:
        kind, id, failed = (
            text_at(item, "type"),
            text_at(item, "id"),
            at(item, "status") == "failed",
        )
        if kind in _ROLES:
            text = "".join(texts_at(item, "content")) or text_at(item, "text")
            self._say(_ROLES[kind], text, is_item=True)
        elif kind in ("EnteredReviewMode", "ExitedReviewMode"):
            self._review(item, has_begun=kind == "EnteredReviewMode")
        elif item.get("status") == "declined":
            return
        elif kind == "CommandExecution":
            self._has_command_items = True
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
        elif name == "exec" and not self._has_command_items:
            self._cell(id, text_at(call, "input"), output)

    def _cell(self, id: str, script: str, output: str) -> None:
        """Record the shell commands that appear as string literals in a script for Codex's `exec`
        tool.

        The transcript has no exit codes for them, so a failure is guessed from the script's output.
        """
        commands = [_unquoted(literal) for literal in _COMMAND_IN_CELL.findall(script)]
        failed = [command for command in commands if looks_failed(command, output)][-1:]
        for command in commands:
            self._act(id, "command", command, output if command in failed else None)

    def _say(self, role: str, text: str, *, is_item: bool) -> None:
        text = _after_editor_context(text) if role == "user" else text.strip()
        # Codex may write one message twice in a row, as an `event_msg` line and as a completed
        # item. Skip the second.
        if self._last_said == (role, text, not is_item):
            self._last_said = None
            return
        self._last_said, records = (role, text, is_item), self.transcript.records
        self._prompts += [len(records)] * (role == "user")
        if text:
            records.append(self._attributed(self._said(role, text)))

    def _said(self, role: str, text: str) -> Said:
        session = self.transcript.session
        return Said(session, role, text, self._t, self._turn, cwd=self._cwd, branch=self._branch)

    def _attributed(self, said: Said) -> Said:
        if (self._turn or "").startswith(_COPIED_TURN) or said.text == _END_OF_COPY:
            # Codex imported this turn from another client, whose own transcript is captured
            # instead.
            return retyped(said, "")
        if said.role != "user":
            return retyped(said, "") if _QUIET_BEAT.fullmatch(said.text) else said
        opens_automation = self._is_automation and len(self._prompts) == 1
        if self._is_driven or self._is_reviewing or opens_automation:
            return by_agent(said)
        return _reread(said)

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

    def _revert(self, end: int | None) -> None:
        """Discard the records that the user undid by rewinding the conversation.

        They are those from the transcript line whose `ordinal` is `end` onward. With None, the
        ordinal of the header line just read is used. Discarded turns stay with empty text, so that
        the ids of later turns do not change.
        """
        if not self._ordinals:
            return
        own = self._ordinals.pop()
        first = bisect_left(self._ordinals, (own[0] if end is None else end, 0))
        records = self.transcript.records
        start = self._ordinals[first][1] if first < len(self._ordinals) else len(records)
        records[start:] = [retyped(r, "") for r in records[start:] if isinstance(r, Said)]
        del self._ordinals[first:]

    def _roll_back(self, turns: object) -> None:
        if isinstance(turns, int) and turns > 0 and self._prompts:
            self.transcript.rewind(self._prompts[-turns:][0])
            del self._prompts[-turns:]


def _unquoted(literal: str) -> str:
    """Return the value of a JavaScript string literal."""
    controls = {"n": "\n", "t": "\t"}
    plain = re.sub(r"\\(.)", lambda escape: controls.get(escape[1], escape[1]), literal[1:-1])
    return text_at(decoded(literal)) or plain


def _older_error(output: str) -> str | None:
    if result := object_at(decoded(output)):
        return text_at(result, "output") if at(result, "metadata", "exit_code") else None
    if ended := _OLDER_RESULT.search(output[:1000]):
        return output[ended.end() :] if ended[1] != "0" else None
    return output if output.startswith("apply_patch verification failed") else None


def _script(command: object) -> str:
    """Return a command's text without its shell wrapper, such as `bash -lc`."""
    words = [word for word in list_at(command) if isinstance(word, str)]
    if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command", "/c"):
        return words[-1]
    return text_at(command) or shlex.join(words)


def _path(place: str) -> str:
    """Return a plain path, converting it from a file URL if necessary."""
    if not place.startswith("file://"):
        return place
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(place.removeprefix("file://")))
