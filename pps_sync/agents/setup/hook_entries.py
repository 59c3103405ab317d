"""Builds the entries with which a client's settings run our hook."""

from collections.abc import Collection, Mapping

from pps_sync.agents.clients.records import Moment
from pps_sync.formats.loose_json import Json

SECONDS: dict[Moment, int] = {
    "start": 60,
    "prompt": 30,
    "reply": 60,
    "end": 10,
    "subagent": 30,
    "action": 10,
}


def hook_entries(
    events: Mapping[str, Moment],
    run: Json,
    timeouts: Mapping[Moment, int] = SECONDS,
    matchers: Mapping[str, str] = {},
    *,
    in_background: Collection[str] = (),
) -> Json:
    """Build the `hooks` section of a client's settings, which runs the command `run` at each event.

    `matchers` limits an event to the tools whose names match a pattern. The client does not wait
    for the events `in_background`.
    """
    hooks = {}
    for event, moment in events.items():
        matcher = {"matcher": matchers[event]} if event in matchers else {}
        mode = {"async": True} if event in in_background else {}
        hooks[event] = [
            {**matcher, "hooks": [{"type": "command", **run, "timeout": timeouts[moment], **mode}]}
        ]
    return {"hooks": hooks}
