"""Describes the public surface of whichever pps_sync is imported, and compares two of them.

A surface maps each subject (a command, tool or method) to short statements about it.
A statement that starts with "!" is a demand on the caller, such as a required argument.
"""

import ast
import asyncio
import dataclasses
import inspect
import json
import os
import re
import sys
import typing
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import click

import pps_sync
from pps_sync import Memory, errors


def broken(released, today):
    """What a user of the release would miss today, or would newly have to give."""
    found = []
    for subject, statements in released.items():
        if subject not in today:
            found.append(f"{subject}: gone")
            continue
        # A field that was only ever null is recorded without a type, and may have any.
        kept = {*today[subject], *(each.partition(":")[0] for each in today[subject])}
        found += [f"{subject}: lost {s}" for s in statements if s[0] != "!" and s not in kept]
        demands = [s for s in today[subject] if s[0] == "!" and s not in statements]
        found += [f"{subject}: now requires {demand[1:]}" for demand in demands]
    return found


def commands(command, name="pps"):
    context, statements, position = click.Context(command), [], 0
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            spellings, position = [f"arg{position}"], position + 1
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        is_flag = getattr(parameter, "is_flag", False)
        for spelling in spellings:
            statements.append(f"{spelling}:{'flag' if is_flag else 'value'}")
            if parameter.required:
                statements.append(f"!{spelling}")
            if parameter.multiple or parameter.nargs == -1:
                statements.append(f"{spelling}...")
            if isinstance(parameter.default, str | int | float) and parameter.default is not False:
                statements.append(f"{spelling}={parameter.default}")
            statements += [f"{spelling} {c}" for c in getattr(parameter.type, "choices", ())]
    found = {f"command {name}": statements}
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            found |= commands(command.get_command(context, child), f"{name} {child}")
    return found


def json_fields(value, path=""):
    """Every field's path and type. The items of an array count as one."""
    if value is None:
        return {path or "."}
    names = {dict: "object", list: "array", str: "string", bool: "boolean"}
    found = {f"{path or '.'}:{names.get(type(value), 'number')}"}
    if isinstance(value, dict):
        found = found.union(*(json_fields(v, f"{path}.{key}") for key, v in value.items()))
    if isinstance(value, list):
        found = found.union(*(json_fields(item, f"{path}[]") for item in value))
    return found


def tools():
    """As a real client of `pps mcp` is told them."""
    from mcp import Client, StdioServerParameters

    async def listed():
        server = StdioServerParameters(
            command=sys.executable, args=["-P", "-m", "pps_sync", "mcp"], env=dict(os.environ)
        )
        async with Client(server) as client:
            return (await client.list_tools()).tools

    return {f"tool {tool.name}": schema(tool.input_schema) for tool in asyncio.run(listed())}


def schema(given):
    statements = [f"!{name}" for name in given.get("required", ())]
    for name, part in given["properties"].items():
        for option in part.get("anyOf", [part]):
            types = option.get("type", "any")
            statements += [f"{name}:{t}" for t in ([types] if isinstance(types, str) else types)]
            statements += [f"{name} {choice}" for choice in option.get("enum", ())]
        if part.get("default") is not None:
            statements.append(f"{name}={json.dumps(part['default'])}")
    return statements


def python(memory):
    """Objects are named by how a caller reaches them, since their classes may move."""
    found = {"python pps_sync": [name for name in pps_sync.__all__ if hasattr(pps_sync, name)]}
    for name, error in vars(errors).items():
        if inspect.isclass(error) and issubclass(error, Exception):
            found[f"python errors.{name}"] = [base.__name__ for base in error.__mro__[1:-3]]
    found["python Memory()"] = parameters(Memory)
    return found | members("python Hit", pps_sync.Hit) | members("python Memory", Memory, memory)


def parameters(function):
    statements = []
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, p in enumerate(given):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            statements.append("*" if p.kind is p.VAR_POSITIONAL else "**")
            continue
        statements.append(p.name if p.kind is p.KEYWORD_ONLY else f"{p.name}:{position}")
        if p.default is p.empty:
            statements.append(f"!{p.name}")
        elif isinstance(p.default, str | int | float | tuple | None):
            statements.append(f"{p.name}={p.default!r}")
    return statements


def members(path, cls, instance=None, above=()):
    """The public names of `cls`, its methods' parameters, and the same for all that they return."""
    if cls in above or not cls.__module__.startswith(("pps_sync.", __package__)):
        return {}
    above, fields = (*above, cls), _field_types(cls)
    names = {*dir(instance or cls), *fields, *_set_by_init(cls)} - set(dir(tuple)).difference(
        vars(cls), fields
    )
    public = sorted(name for name in names if name[0] != "_")
    found = {path: public + ["__enter__"] * hasattr(cls, "__enter__")}
    for name in public:
        member, inner = inspect.getattr_static(cls, name, None), f"{path}.{name}"
        if inspect.isfunction(member) or isinstance(member, staticmethod | classmethod):
            found[f"{inner}()"] = parameters(getattr(cls, name))
            hint, inner = _result_type(getattr(cls, name)), f"{inner}()->"
        elif instance is not None:
            value = getattr(instance, name)
            found |= members(inner, type(value), value, above)
            continue
        elif isinstance(member, property | cached_property):
            hint = _result_type(getattr(member, "fget", None) or member.func)
        else:
            hint = fields.get(name)
        for result in _classes_in(hint):
            for subject, statements in members(inner, result, None, above).items():
                found[subject] = list(dict.fromkeys([*found.get(subject, ()), *statements]))
    return found


def _set_by_init(cls):
    if dataclasses.is_dataclass(cls) or not inspect.isfunction(cls.__init__):
        return []
    return re.findall(r"self\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(cls.__init__))


def _field_types(cls):
    return typing.get_type_hints(cls, localns=_names_in(cls.__module__))


def _result_type(function):
    function = inspect.unwrap(function)
    hint = function.__annotations__.get("return")
    holder = type("Holder", (), {"__annotations__": {"result": hint}})
    return typing.get_type_hints(holder, _names_in(function.__module__))["result"]


def _classes_in(hint):
    origin = typing.get_origin(hint) or hint
    inner = [cls for argument in typing.get_args(hint) for cls in _classes_in(argument)]
    return [origin, *inner] if inspect.isclass(origin) else inner


@cache
def _names_in(module):
    """A module's names, with those that it imports only for type checkers."""
    names = dict(vars(sys.modules[module]))
    for node in ast.parse(Path(names["__file__"]).read_bytes()).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            for statement in node.body:
                with suppress(ImportError):  # a name that its module, too, has only for them
                    exec(compile(ast.Module([statement], []), module, "exec"), names)
    return names
