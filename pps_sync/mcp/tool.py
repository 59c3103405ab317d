"""Turns a function into an MCP tool, with its signature as schema and docstring as description."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.memory import Memory

T = TypeVar("T")

_MOST_RESULTS = 10_000
Limit = Annotated[int, Meta(ge=1, le=_MOST_RESULTS)]
Offset = Annotated[int, Meta(ge=0, le=10**9)]

MAX_ROWS = 50
_PAGE_CHARACTERS = 40_000
_RESULT_CHARACTERS = 60_000  # clients refuse a result much over 25,000 tokens
# Arguments that are accepted and ignored. Clients of the Pattern Persistence System send an access
# token, which a stdio server does not need.
_IGNORED = ("token",)


class Context(NamedTuple):
    """Holds the memory, the namespace and the agent's working directory for one tool call.

    It is every tool's first argument. No tool may read or write outside the namespace `ns`.
    """

    memory: "Memory"
    ns: str
    directory: str = "."  # where the agent works

    @property
    def project(self) -> str | None:
        return self.memory.projects.at(self.directory)


Function = Callable[..., object]


class Tool:
    def __init__(self, function: Function, *, read_only: bool, destructive: bool) -> None:
        self._function = function
        self.name = function.__name__
        self.description = " ".join((function.__doc__ or "").split())
        self.read_only, self.destructive = read_only, destructive

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        parameters = list(inspect.signature(self._function).parameters.values())[1:]
        fields = [
            (p.name, p.annotation) if p.default is p.empty else (p.name, p.annotation, p.default)
            for p in parameters
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True)

    @cached_property
    def schema(self) -> dict[str, Any]:
        _, definitions = msgspec.json.schema_components([self._arguments])
        own = definitions["Arguments"]
        properties = {name: _short(part) for name, part in own.get("properties", {}).items()}
        return {"type": "object", "properties": properties, "required": own.get("required", [])}

    def call(self, context: Context, given: dict[str, Any]) -> str:
        names = self._arguments.__struct_fields__
        given = {key: value for key, value in given.items() if value is not None}
        takes = f"{self.name} takes {', '.join(names) or 'no arguments'}"
        if unknown := sorted(given.keys() - {*names, *_IGNORED}):
            raise InvalidInput(f"there is no argument {unknown[0]!r}; {takes}")
        try:
            arguments = msgspec.convert(given, self._arguments, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"{error}; {takes}") from None
        return _bounded(self._function(context, **msgspec.structs.asdict(arguments)))


def tool(*, read_only: bool = False, destructive: bool = False) -> Callable[[Function], Tool]:
    """Make a tool of a function that returns text, or anything msgspec can encode as JSON."""
    return lambda function: Tool(function, read_only=read_only, destructive=destructive)


def page(
    key: str, rows: Sequence[object], offset: int = 0, *, total: int | None = None
) -> dict[str, Any]:
    """Return as many of `rows[offset:]` as fit in one result, under `key`, with paging fields.

    A caller that has already skipped to `offset` passes only the rows from there on, and gives the
    full count as `total`.
    """
    if total is None:
        total, rows = len(rows), rows[offset:]
    shown: list[object] = []
    room = _PAGE_CHARACTERS
    for row in rows[:MAX_ROWS]:
        room -= len(msgspec.json.encode(row))
        if room < 0 and shown:
            break
        shown.append(row)
    end = offset + len(shown)
    note = f"{total - end} more: call again with offset={end}" if end < total else None
    counts = {"count": len(shown), "offset": offset, "total_count": total}
    return {key: shown, **counts, "has_more": end < total, "followon_note": note}


def page_ahead(
    key: str,
    fetch: Callable[[int], Sequence[T]],
    row: Callable[[T], object],
    limit: int,
    offset: int,
) -> dict[str, Any]:
    """Return a page of results, fetching one extra to learn whether there are more."""
    end = offset + min(limit, MAX_ROWS)
    found = fetch(min(end + 1, _MOST_RESULTS))
    result = page(key, [row(one) for one in found[offset:end]], offset, total=len(found))
    if result["has_more"]:
        result["followon_note"] = f"more: call again with offset={offset + result['count']}"
    return result


def _short(schema: dict[str, Any]) -> dict[str, Any]:
    """Shorten an argument's schema by dropping nulls and integer bounds, to save the agent
    tokens.
    """
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1:
        schema = options[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    if "enum" in schema:
        schema = {"type": "string"} | schema
    return {
        key: value
        for key, value in schema.items()
        if value is not None and not (key in ("minimum", "maximum") and schema["type"] == "integer")
    }


def _bounded(result: object) -> str:
    if isinstance(result, str):
        return str(_shortened(result, _RESULT_CHARACTERS))
    text, longest = msgspec.json.encode(result).decode(), _PAGE_CHARACTERS
    while len(text) > _RESULT_CHARACTERS and longest > 1:
        text = msgspec.json.encode(_shortened(msgspec.to_builtins(result), longest)).decode()
        longest //= 2
    return text


def _shortened(value: object, longest: int) -> object:
    if isinstance(value, str) and len(value) > max(longest, 200):
        kept = max(longest, 200)
        return f"{value[:kept]}… [{len(value) - kept} more characters: use `read`]"
    if isinstance(value, list | tuple):
        more = [f"… [{len(value) - longest} more]"] if len(value) > longest else []
        return [_shortened(item, longest) for item in value[:longest]] + more
    if isinstance(value, dict):
        return {key: _shortened(item, longest) for key, item in value.items()}
    return value
