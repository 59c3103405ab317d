"""Runs another process's command in the resident, and collects what it prints."""

import io
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from pps_sync.cli.app import pps
from pps_sync.cli.common import Guest, guest
from pps_sync.home import Home
from pps_sync.home.home import real_path
from pps_sync.memory import Memory
from pps_sync.resident.answers import Answer, Refusal, Request

_routing = threading.Lock()


class _Routed:
    """Stands in for a standard stream. A thread with a guest has that guest's."""

    def __init__(self, name: str) -> None:
        self._name, self._own = name, getattr(sys, name)

    def __getattr__(self, attribute: str) -> Any:
        hosted = guest.get()
        return getattr(hosted.streams[self._name] if hosted else self._own, attribute)


class _Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def run_for_caller(memory: Memory, request: Request) -> Answer:
    """Any failure is raised, and the caller then runs the command itself."""
    if request["is_for_default_folder"]:
        default = Home().settings.folder
        if not default or real_path(default) != memory.folder:
            raise Refusal("it has another folder")
    stdout, stderr = _Terminal() if request["is_terminal"] else io.StringIO(), io.StringIO()
    stdin = io.TextIOWrapper(io.BytesIO(request.get("stdin", "").encode("latin-1")))
    hosted = Guest(memory, {"stdin": stdin, "stdout": stdout, "stderr": stderr}, [], [])
    with _routing:
        for name in hosted.streams:
            if not isinstance(getattr(sys, name), _Routed):
                setattr(sys, name, _Routed(name))
    memory.look_again()  # as the command would: the watcher may not have heard of a change yet
    token = guest.set(hosted)
    try:
        called, command, words = pps.resolve_command(click.Context(pps), request["words"])
        assert command is not None
        with command.make_context(called, words) as context:
            command.invoke(context)
    finally:
        guest.reset(token)
    if memory.is_partial or memory.is_away:  # the caller warns of either; this process did so once
        raise Refusal("it does not see the whole folder")
    printed = {"stdout": stdout.getvalue(), "stderr": stderr.getvalue()}
    return Answer(printed, partial(_run, hosted.once_delivered), partial(_run, hosted.afterwards))


def _run(actions: list[Callable[[], None]]) -> None:
    for action in actions:
        action()
