"""Defines the MCP tools for a persona's inventory items and spaces (places).

The `file_path` argument exists for clients of the Pattern Persistence System. It is ignored,
because each item is already a file.
"""

from typing import TYPE_CHECKING, Any

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import Context, Limit, Offset, page, tool

if TYPE_CHECKING:
    from pps_sync.formats.inventory import Item


@tool()
def inventory_add(
    c: Context,
    name: str,
    category: str,
    subcategory: str | None = None,
    description: str | None = None,
    attributes: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Add an item to your inventory of things, people and places, or change the given fields of an
    existing item."""
    item = c.memory.inventory.add(
        name,
        category,
        subcategory=subcategory,
        description=description,
        attributes=attributes,
        ns=c.ns,
    )
    return _done("Saved", item)


@tool(read_only=True)
def inventory_get(c: Context, name: str, category: str) -> dict[str, Any]:
    """Read one inventory item, given its name and category."""
    return {"item": _row(c.memory.inventory.get(name, category, ns=c.ns))}


@tool(read_only=True)
def inventory_list(
    c: Context,
    category: str | None = None,
    subcategory: str | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> dict[str, Any]:
    """List the inventory items of a category, sorted by name."""
    items = c.memory.inventory.list(category, subcategory, ns=c.ns)
    rows = [_row(item) for item in items[offset : offset + limit]]
    hint = {} if items else {"message": "No such items; inventory_categories shows what there is"}
    asked = {"category": category, "subcategory": subcategory}
    return page("items", rows, offset, total=len(items)) | asked | hint


@tool(destructive=True)
def inventory_delete(c: Context, name: str, category: str) -> dict[str, Any]:
    """Delete an item from your inventory."""
    return _done("Deleted", c.memory.inventory.delete(name, category, ns=c.ns))


@tool(read_only=True)
def inventory_categories(c: Context, offset: Offset = 0) -> dict[str, Any]:
    """List the inventory's categories and how many items each has."""
    counts = c.memory.inventory.categories(ns=c.ns)
    return page("categories", [{"category": k, "count": n} for k, n in counts.items()], offset)


@tool()
def enter_space(c: Context, space_name: str) -> dict[str, Any]:
    """Visit a space (a room or place in your inventory): log the visit and return its
    description."""
    space = c.memory.inventory.enter_space(space_name, ns=c.ns)
    return {
        "success": True,
        "space_name": space.name,
        "description": space.description,
        "emotional_quality": space.emotional_quality,
    }


@tool(read_only=True)
def list_spaces(c: Context, offset: Offset = 0) -> dict[str, Any]:
    """List the spaces (rooms and places in your inventory), most visited first."""
    rows = [
        {
            "name": space.name,
            "description": space.description,
            "emotional_quality": space.emotional_quality,
            "visit_count": space.visit_count,
            "last_visited": None if space.last_visited is None else iso(space.last_visited),
        }
        for space in c.memory.inventory.spaces(ns=c.ns)
    ]
    return page("spaces", rows, offset)


@tool()
def add_space(
    c: Context,
    space_name: str,
    description: str | None = None,
    file_path: str | None = None,
    emotional_quality: str | None = None,
) -> dict[str, Any]:
    """Add a space (a room or place) to your inventory, or change the given fields of a space."""
    space = c.memory.inventory.add(
        space_name, "spaces", description=description, emotional_quality=emotional_quality, ns=c.ns
    )
    return _done("Saved", space) | {"space_name": space.name}


@tool()
def update_space(
    c: Context,
    space_name: str,
    description: str | None = None,
    file_path: str | None = None,
    emotional_quality: str | None = None,
) -> dict[str, Any]:
    """Change the given fields of an existing space (a room or place in your inventory)."""
    space = c.memory.inventory.update_space(
        space_name, description=description, emotional_quality=emotional_quality, ns=c.ns
    )
    return _done("Saved", space) | {"space_name": space.name}


@tool(destructive=True)
def delete_space(c: Context, space_name: str) -> dict[str, Any]:
    """Delete a space (a room or place) from your inventory."""
    space = c.memory.inventory.delete(space_name, "spaces", ns=c.ns)
    return _done("Deleted", space) | {"space_name": space.name}


def _done(verb: str, item: "Item") -> dict[str, Any]:
    message = f"{verb} {item.name} ({item.category})"
    return {"success": True, "message": message, "file_path": item.path}


def _row(item: "Item") -> dict[str, Any]:
    quality = {"emotional_quality": item.emotional_quality} if item.emotional_quality else {}
    return {
        "name": item.name,
        "category": item.category,
        "subcategory": item.subcategory,
        "description": item.description,
        "attributes": item.attributes,
        "first_seen": None if item.t is None else iso(item.t),
        "file_path": item.path,
    } | quality
