"""Routes the page's requests to their functions. This API is only for the page."""

import inspect
from collections.abc import Callable
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pps_sync.errors import FileChanged, InvalidInput, NotFound, PpsError
from pps_sync.memory import Memory
from pps_sync.web.answers import browsing, correcting, finding, lessons, reading, syncing

_READS = (
    finding.search,
    finding.timeline,
    finding.graph,
    reading.item,
    reading.related,
    reading.attachment,
    reading.crystals,
    browsing.start,
    browsing.projects,
    browsing.notes,
    browsing.conversations,
    lessons.lesson_ids,
    correcting.told,
    correcting.wording,
    syncing.overview,
    syncing.health,
    syncing.locks,
)
_POSTED = (
    lessons.lessons,  # only reads, but its list of ids is too long for an address
    syncing.preview,
    syncing.resolve,
    syncing.separate,
    correcting.remember,
    lessons.revise,
    lessons.correct,
    lessons.undo,
    correcting.forget,
    correcting.unforget,
    lessons.uncorrect,
    correcting.plan,
    correcting.purge,
    reading.edit,
)
_STATUS = {InvalidInput: 400, NotFound: 404, FileChanged: 409}


def api_routes(memory: Memory, is_ready: Callable[[], bool]) -> list[Route]:
    def revision(memory: Memory) -> str | None:
        return memory.browsing.revision() if is_ready() else None

    reads = [_route(memory, answer, "GET") for answer in (revision, *_READS)]
    return [*reads, *(_route(memory, answer, "POST") for answer in _POSTED)]


def _route(memory: Memory, answer: Callable[..., object], method: str) -> Route:
    """Make a route named after a function, whose parameters after `memory` come from the
    request.
    """
    _, *parameters = inspect.signature(answer).parameters.values()
    fields: list[Any] = [
        (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
        for p in parameters
    ]
    shape = msgspec.defstruct("Request", fields, forbid_unknown_fields=True)

    async def endpoint(request: Request) -> Response:
        try:
            if method == "POST":
                given = msgspec.json.decode(await request.body(), type=shape)
            else:
                given = msgspec.convert(dict(request.query_params), shape, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return _json({"error": f"this request cannot be read ({error}); correct it"}, 400)
        try:
            found = await run_in_threadpool(answer, memory, **msgspec.structs.asdict(given))
        except PpsError as error:
            return _json({"error": str(error)}, _STATUS.get(type(error), 503))
        return found if isinstance(found, Response) else _json(found)

    return Route(f"/api/{answer.__name__}", endpoint, methods=[method])


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
