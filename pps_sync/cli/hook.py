"""pps hook."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pps_sync.agents.clients.known import DEFAULT, HOOKED, Hooked, hooked
from pps_sync.cli.common import guest, namespace_option, once_delivered, open_memory
from pps_sync.errors import InvalidInput, PpsError
from pps_sync.handover.errand import environment

if TYPE_CHECKING:
    from pps_sync.agents.clients.records import Call
    from pps_sync.memory import Memory


class _NeverBlocking(click.Command):
    """To a client, exit status 2 means "erase the prompt", so usage errors exit with 1."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise PpsError(f"{error.format_message()} See `pps hook --help`.") from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PpsError as error:
            raise PpsError(str(error)) from None


@click.command(cls=_NeverBlocking)
@click.option(
    "--client",
    "name",
    type=click.Choice(HOOKED),
    default=DEFAULT,
    show_default=True,
    help="Whose protocol to speak.",
)
@namespace_option
@click.option(
    "--home",
    type=click.Path(path_type=Path),
    help="The device's home, where PPS_HOME cannot be set. Give `pps --dir` with it.",
)
def hook(name: str, ns: str, home: Path | None) -> None:
    """Capture and recall for an agent's client, which runs this with a hook's JSON on stdin."""
    if environment().get("PPS_INTERNAL") == "1":
        return
    client = hooked(name)
    if (call := client.read_call(_fields_on_stdin())) is None:
        return
    with open_memory(for_agent=True, home=home) as memory:
        memory.capture.notes.note_run(name)
        handler = _Handler(memory, client, call, ns)
        is_awaited = call.moment in ("start", "prompt")
        with memory.telling.hurrying() if is_awaited else nullcontext():
            print(client.answer(call, getattr(handler, call.moment)()), end="")
        once_delivered(handler.note_told)
        hosted = guest.get()  # a resident has the time after a prompt too, once it has answered
        if call.moment == "reply" or (hosted and call.moment == "prompt"):
            project = handler.project()
            prepare = partial(memory.telling.prepare, project=project, ns=ns)
            if hosted:
                hosted.afterwards.append(prepare)
            else:
                prepare()


def _fields_on_stdin() -> dict[str, Any]:
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidInput("an agent's client runs this command; see `pps setup`")
    try:
        fields = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("stdin is not a hook's JSON object; see `pps setup`")
    return fields


class _Handler:
    """A method for each moment, which gives the context for the agent."""

    def __init__(self, memory: Memory, client: Hooked, call: Call, ns: str) -> None:
        self._capture, self._telling = memory.capture, memory.telling.drafting()
        self._client, self._call, self._ns = client, call, ns
        self._where: dict[str, Any] = {"session": call.session, "ns": ns, "cwd": call.cwd}
        self._where["client"] = client.CLIENT.name
        self._turn: dict[str, Any] = {"transcript": call.transcript, "prompt_id": call.prompt_id}

    def start(self) -> str:
        source = self._call.cause
        with _even_if_unsaved():
            self._capture.session_event("session_start", {"source": source}, **self._where)
        if self._client.CLIENT.briefs_with_prompt:
            self._capture.notes.defer_start(self._call.session, source)
            return ""
        return self._briefing(source)

    def prompt(self) -> str:
        from pps_sync.formats.text import scrub

        self._telling.expect_prompt()
        call, own_ids = self._call, []
        source = self._capture.notes.deferred_start(call.session)
        briefing = "" if source is None else self._briefing(source)
        with _even_if_unsaved():
            own_ids = self._capture.prompt(call.text, **self._turn, **self._where)
        said = self._client.read_prompt(scrub(call.text), call.session)
        recalled = self._telling.with_prompt(
            said.text if said.role == "user" else "",
            session=call.session,
            project=self.project(),
            exclude=own_ids,
            ns=self._ns,
        )
        return "\n\n".join(filter(None, [briefing, recalled]))

    def reply(self) -> str:
        self._capture.replies(self._call.text, **self._turn, **self._where)
        return ""  # any context would make the agent go on

    def end(self) -> str:
        # No hook follows an interrupted reply.
        self._capture.replies(self._call.text, **self._turn, **self._where)
        self._capture.session_event("session_end", {"reason": self._call.cause}, **self._where)
        return ""

    def project(self) -> str | None:
        return self._capture.project(self._call.cwd, session=self._call.session, ns=self._ns)

    def note_told(self) -> None:
        """Only now, so that a call that is lost on its way can be made again."""
        self._telling.note_drafts()
        if self._call.moment in ("prompt", "end"):
            self._capture.notes.drop_start(self._call.session)

    def _briefing(self, source: str) -> str:
        return self._telling.at_start(
            session=self._call.session,
            project=self.project(),
            source=source,
            ns=self._ns,
            directory=self._call.cwd,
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
