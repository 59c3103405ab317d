"""pps hook."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pps_sync.cli.common import namespace_option, open_memory
from pps_sync.errors import InvalidInput, PpsError

if TYPE_CHECKING:
    from pps_sync.memory import Memory

_MOST_UNITS = 10_000  # of UTF-16; Claude Code shows the model only a preview of anything longer


class _NeverBlocking(click.Command):
    """To Claude Code, exit status 2 means "erase the prompt", so usage errors exit with 1."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise PpsError(f"{error.format_message()} See `pps hook --help`.") from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InvalidInput as error:
            raise PpsError(str(error)) from None


class _Call:
    """What Claude Code sent. A field that is not text counts as missing."""

    def __init__(self, data: bytes) -> None:
        try:
            self._fields = json.loads(data.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            self._fields = None
        if not isinstance(self._fields, dict):
            raise InvalidInput("stdin is not a hook's JSON object; see `pps setup claude-code`")
        path = self.get("transcript_path")
        self.transcript = Path(os.path.expanduser(path)) if path and "\0" not in path else None
        self.session = self.get("session_id") or (self.transcript or Path("unknown")).stem
        self.prompt_id = self.get("prompt_id") or None

    def get(self, name: str) -> str:
        value = self._fields.get(name)
        return value if isinstance(value, str) else ""


@click.command(cls=_NeverBlocking)
@namespace_option
def hook(ns: str) -> None:
    """Capture and recall for Claude Code, which runs this with a hook's JSON on stdin."""
    if os.environ.get("PPS_INTERNAL") == "1":
        return
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidInput("Claude Code runs this command; see `pps setup claude-code`")
    call = _Call(sys.stdin.buffer.read())
    event = call.get("hook_event_name")
    if event not in _HANDLERS:
        return
    with open_memory(for_agent=True) as memory:
        if context := _HANDLERS[event](memory, call, ns):
            print(_output(event, context), end="", flush=True)


def _session_start(memory: Memory, call: _Call, ns: str) -> str:
    source, cwd = call.get("source"), call.get("cwd")
    with _even_if_unsaved():
        memory.capture.session_event(
            "session_start", {"source": source}, session=call.session, ns=ns, cwd=cwd
        )
    project = memory.capture.project(cwd)
    return memory.telling.at_start(session=call.session, project=project, source=source, ns=ns)


def _prompt(memory: Memory, call: _Call, ns: str) -> str:
    from pps_sync.clients.claude_code import typed_text
    from pps_sync.formats.text import scrub

    prompt, cwd, own_ids = scrub(call.get("prompt")), call.get("cwd"), []
    with _even_if_unsaved():
        own_ids = memory.capture.prompt(
            prompt,
            session=call.session,
            transcript=call.transcript,
            prompt_id=call.prompt_id,
            ns=ns,
            cwd=cwd,
        )
    return memory.telling.with_prompt(
        typed_text(prompt),
        session=call.session,
        project=memory.capture.project(cwd),
        exclude=own_ids,
        ns=ns,
    )


@contextmanager
def _even_if_unsaved() -> Iterator[None]:
    """A folder that cannot be written to can still be read, so the context is still due."""
    try:
        yield
    except InvalidInput:
        raise
    except (PpsError, OSError) as error:
        print(f"pps: not captured: {error}", file=sys.stderr)


def _stop(memory: Memory, call: _Call, ns: str) -> str:
    _capture_replies(memory, call, ns)
    memory.telling.prepare()
    return ""  # any context would make Claude go on


def _capture_replies(memory: Memory, call: _Call, ns: str) -> None:
    memory.capture.replies(
        call.get("last_assistant_message"),
        session=call.session,
        transcript=call.transcript,
        prompt_id=call.prompt_id,
        ns=ns,
        cwd=call.get("cwd"),
    )


def _session_end(memory: Memory, call: _Call, ns: str) -> str:
    _capture_replies(memory, call, ns)  # no Stop follows an interrupted reply
    details = {"reason": call.get("reason")}
    memory.capture.session_event(
        "session_end", details, session=call.session, ns=ns, cwd=call.get("cwd")
    )
    return ""


_HANDLERS = {
    "SessionStart": _session_start,
    "UserPromptSubmit": _prompt,
    "Stop": _stop,
    "SessionEnd": _session_end,
}


def _output(event: str, context: str) -> str:
    """The reply, cut so that even with its JSON around it, it is within the limit."""
    ending = ""
    while True:
        fields = {"hookEventName": event, "additionalContext": context + ending}
        output = json.dumps({"hookSpecificOutput": fields}, ensure_ascii=False)
        units = len(output.encode("utf-16-le", "replace")) // 2
        if units <= _MOST_UNITS:
            return output
        context = context[: len(context) * _MOST_UNITS // units - 1]
        ending = "\n[Cut short. The ambient_recall tool gives the rest.]"
