"""Defines `pps inventory` and `pps space`."""

import json
from typing import TYPE_CHECKING, Any

import click

from pps_sync.cli.common import (
    count,
    json_option,
    namespace_option,
    open_memory,
    print_json,
    print_result,
    say,
    text_or_stdin,
)
from pps_sync.cli.free_text import TextCommand
from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.formats.inventory import Item

_description_option = click.option(
    "--description",
    callback=lambda _context, _option, text: text and text_or_stdin(text),
    help="What it is like; - reads stdin.",
)
_quality_option = click.option("--emotional-quality", "quality", help="How it feels to be there.")


class _TextGroup(click.Group):
    command_class = TextCommand


@click.group(cls=_TextGroup)
def inventory() -> None:
    """Keep a persona's inventory of things, people and places, by name and category."""


@inventory.command("add")
@click.argument("name")
@click.argument("category")
@click.option("--subcategory", help="A finer grouping.")
@_description_option
@click.option("--attributes", help="A JSON object, which replaces the old one.")
@namespace_option
@json_option
def add_item(
    name: str,
    category: str,
    subcategory: str | None,
    description: str | None,
    attributes: str | None,
    ns: str,
    as_json: bool,
) -> None:
    """Add an item to the inventory. If the item exists, change the given fields."""
    with open_memory() as memory:
        item = memory.inventory.add(
            name,
            category,
            subcategory=subcategory,
            description=description,
            attributes=None if attributes is None else _json_object(attributes),
            ns=ns,
        )
    _confirm("Saved", item, as_json)


@inventory.command("get")
@click.argument("name")
@click.argument("category")
@namespace_option
@json_option
def get_item(name: str, category: str, ns: str, as_json: bool) -> None:
    """Print one item of the inventory."""
    with open_memory() as memory:
        _show(memory.inventory.get(name, category, ns=ns), as_json)


@inventory.command("list")
@click.argument("category", required=False)
@click.option("--subcategory", help="Only these.")
@namespace_option
@json_option
def list_items(category: str | None, subcategory: str | None, ns: str, as_json: bool) -> None:
    """List all items, or those of one category."""
    with open_memory() as memory:
        items = memory.inventory.list(category, subcategory, ns=ns)
    _list(items, [f"{item.category}: {item.name}" for item in items], as_json)


@inventory.command("delete")
@click.argument("name")
@click.argument("category")
@namespace_option
@json_option
def delete_item(name: str, category: str, ns: str, as_json: bool) -> None:
    """Delete an item. `pps history` keeps its text."""
    with open_memory() as memory:
        _confirm("Deleted", memory.inventory.delete(name, category, ns=ns), as_json)


@inventory.command()
@namespace_option
@json_option
def categories(ns: str, as_json: bool) -> None:
    """List the inventory's categories, largest first."""
    with open_memory() as memory:
        counts = memory.inventory.categories(ns=ns).items()
    rows = [{"category": name, "count": size} for name, size in counts]
    _list(rows, [f"{name}: {count(size, 'item')}" for name, size in counts], as_json)


@click.group(cls=_TextGroup)
def space() -> None:
    """Keep spaces: the rooms and places that a persona can visit."""


@space.command("add")
@click.argument("name")
@_description_option
@_quality_option
@namespace_option
@json_option
def add_space(
    name: str, description: str | None, quality: str | None, ns: str, as_json: bool
) -> None:
    """Add a space (a persona's room or place). If the space exists, change the given fields."""
    with open_memory() as memory:
        item = memory.inventory.add(
            name, "spaces", description=description, emotional_quality=quality, ns=ns
        )
    _confirm("Saved", item, as_json)


@space.command()
@click.argument("name")
@namespace_option
@json_option
def enter(name: str, ns: str, as_json: bool) -> None:
    """Visit a space (a persona's room or place). This logs the visit and prints the description."""
    with open_memory() as memory:
        _show(memory.inventory.enter_space(name, ns=ns), as_json)


@space.command("list")
@namespace_option
@json_option
def list_spaces(ns: str, as_json: bool) -> None:
    """List the spaces (a persona's places), most visited first."""
    with open_memory() as memory:
        spaces = memory.inventory.spaces(ns=ns)
    _list(spaces, [f"{s.name}: {count(s.visit_count, 'visit')}" for s in spaces], as_json)


@space.command()
@click.argument("name")
@_description_option
@_quality_option
@namespace_option
@json_option
def update(name: str, description: str | None, quality: str | None, ns: str, as_json: bool) -> None:
    """Change an existing space (a persona's room or place). Only the given fields change."""
    with open_memory() as memory:
        item = memory.inventory.update_space(
            name, description=description, emotional_quality=quality, ns=ns
        )
    _confirm("Saved", item, as_json)


@space.command("delete")
@click.argument("name")
@namespace_option
@json_option
def delete_space(name: str, ns: str, as_json: bool) -> None:
    """Delete a space (a persona's room or place). `pps history` keeps its text."""
    with open_memory() as memory:
        _confirm("Deleted", memory.inventory.delete(name, "spaces", ns=ns), as_json)


def _json_object(text: str) -> dict[str, Any]:
    import msgspec

    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise InvalidInput(
            '--attributes is not a JSON object; give one like {"colour": "red"}'
        ) from None


def _confirm(verb: str, item: "Item", as_json: bool) -> None:
    print_result(item, f"{verb} {item.path}", as_json)


def _list(rows: object, lines: list[str], as_json: bool) -> None:
    print_result(rows, "\n".join(lines) or "Nothing here yet.", as_json)


def _show(item: "Item", as_json: bool) -> None:
    if as_json:
        print_json(item)
        return
    say(f"{item.name} ({', '.join(filter(None, [item.category, item.subcategory]))})", bold=True)
    attributes = json.dumps(item.attributes, ensure_ascii=False) if item.attributes else None
    for part in filter(None, [item.emotional_quality, attributes, item.description]):
        say(part)
