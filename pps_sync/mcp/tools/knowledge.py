"""Defines the tools that search, read, remember, forget and write notes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import is_pdf
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.records import project_key
from pps_sync.formats.times import iso, stored_time
from pps_sync.mcp.tool import Context, Limit, Offset, page, page_ahead, tool
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.store.search import Hit, Item
    from pps_sync.upkeep.forgetting import Planned

_PAGE_CHARACTERS = 12_000
_EXCERPT_CHARACTERS = 1_000
_OPENING_CHARACTERS = 100
_MOST_LISTED = 100
_MOST_EVIDENCE = 5  # the most conversation turns that `read` shows as the sources of a lesson


def date_of(t: int | None) -> str | None:
    return None if t is None or stored_time(t) is None else iso(t)


def excerpt_if_long(text: str, excerpt: str) -> dict[str, str]:
    """Return a result's `excerpt` field if the text is long. A short text is shown whole, so an
    excerpt would only repeat it."""
    return {"excerpt": excerpt} if len(text) > _EXCERPT_CHARACTERS else {}


def _brief(item: "Item", longest: int = _EXCERPT_CHARACTERS) -> dict[str, Any]:
    brief = {
        "id": item.id,
        "kind": item.kind,
        "date": date_of(item.t),
        "source": f"{item.path}:{item.line}",
        "title": item.title,
        "text": item.text[:longest],
        "next_offset": longest if len(item.text) > longest else None,
    }
    return {key: value for key, value in brief.items() if value}


def hit_row(hit: "Hit") -> dict[str, Any]:
    """Format a search result. A short text is given whole; a long text is cut to its first words
    and the part that matched."""
    excerpt = excerpt_if_long(hit.text, hit.excerpt)
    brief = _brief(hit, _OPENING_CHARACTERS) if excerpt else _brief(hit)
    return brief | excerpt | {"project": hit.project}


def _foreign_mark(project: str | None, own: str | None) -> dict[str, bool]:
    """Return the result field that warns an agent in project `own` of another project's record."""
    is_foreign = own is not None and project_key(project) not in (None, own)
    return {"from_another_project": True} if is_foreign else {}


def hits_page(
    c: Context,
    find: Callable[..., Sequence["Hit"]],
    project: str | None,
    everywhere: bool,
    limit: int,
    offset: int,
) -> dict[str, Any]:
    """Return a page of search results. The search covers the agent's own project, unless the agent
    names another `project` or asks for `everywhere`."""
    if project and everywhere:
        raise InvalidInput("give a project or everywhere, not both")
    own = c.project
    within = project or (None if everywhere else own)

    def best(count: int) -> Sequence["Hit"]:
        return find(limit=count, project=within, or_no_project=not project)

    def row(hit: "Hit") -> dict[str, Any]:
        return hit_row(hit) | _foreign_mark(hit.project, own)

    return page_ahead("results", best, row, limit, offset) | {"searched": within or "everywhere"}


@tool(read_only=True)
def search(
    c: Context,
    query: str,
    limit: Limit = 10,
    kind: str | None = None,
    since: str | None = None,
    until: str | None = None,
    mode: Literal["hybrid", "keyword", "vector"] = "hybrid",
    offset: Offset = 0,
    tag: str | None = None,
    path: str | None = None,
    where: Annotated[str | None, Meta(description="KEY=VALUE")] = None,
    project: str | None = None,
    author: str | None = None,
    everywhere: bool = False,
) -> object:
    """Search the memory. Other projects are left out unless you set project or everywhere. kind
    limits results to one type, such as note, message, fact or journal."""
    find = partial(
        here(c, "everywhere").search,
        query,
        ns=c.ns,
        mode=mode,
        kind=kind or None,
        since=since,
        until=until,
        tag=tag or None,
        path=path,
        where=where or None,
        author=author,
    )
    everywhere = everywhere or (not project and c.memory.turns.is_persona(ns=c.ns))
    return hits_page(c, find, project, everywhere, limit, offset)


@tool(read_only=True)
def read(
    c: Context,
    id: str,
    context: Annotated[int, Meta(ge=0, le=10)] = 2,
    offset: Offset = 0,
    line: Annotated[int, Meta(ge=1)] = 1,
    lines: Limit | None = None,
) -> object:
    """Read a memory by id, with nearby text or its source messages, or a note by path. If cut
    short, call again with offset=next_offset."""
    named = f"{id.strip()}:{line}" if is_pdf(id.strip()) else id  # in a PDF, `line` means the page
    memory = here(c, "everywhere")
    try:
        found = memory.show(named, context=0 if offset else context, ns=c.ns)
    except NotFound:
        found = None
    if found is None or not (found.id.startswith(id.strip()) or is_pdf(found.path)):
        try:
            return memory.notes.read(
                id, ns=c.ns, line=line, lines=lines, offset=offset, characters=_PAGE_CHARACTERS
            )
        except NotFound:
            raise NotFound(f"nothing has the id or path {id!r:.120}; search for it") from None
    end = offset + _PAGE_CHARACTERS
    around = {"before": found.before, "after": found.after}
    if found.kind == LESSON and not offset:
        around["evidence"] = _evidence(c, found.id)
    own, project_of = c.project, memory.browsing.contents.project_of
    project = project_of(found.id)
    if own and not c.memory.turns.is_persona(ns=c.ns):
        # The neighbouring turns may be from other projects, if the conversation moved. Only this
        # record was asked for, so show no neighbour from an unrelated project.
        allowed = {None, own, project_key(project)}
        for name, items in around.items():
            around[name] = [item for item in items if project_key(project_of(item.id)) in allowed]
    return _brief(found) | {
        "text": found.text[offset:end],
        "next_offset": end if end < len(found.text) else None,
        **({"project": project, **mark} if (mark := _foreign_mark(project, own)) else {}),
        **{name: [_brief(item) for item in items] for name, items in around.items()},
    }


def _evidence(c: Context, id: str) -> list["Item"]:
    """Return the main conversation turns that a lesson was drawn from.

    For a lesson that applies to every project, turns from other projects are left out.
    """
    turns: list[Item] = []
    for lesson in c.memory.lessons.list(ns=c.ns):
        if id in (lesson.id, *lesson.duplicates):
            memory = here(c, "everywhere" if lesson.project else "asked")
            for turn in lesson.from_[:_MOST_EVIDENCE]:
                with suppress(NotFound):
                    turns.append(memory.show(turn, context=0, ns=c.ns))
    return turns


@tool()
def remember(
    c: Context,
    text: str,
    replaces: Annotated[str | None, Meta(description="id of what this corrects")] = None,
    everywhere: bool = False,
    project: str | None = None,
) -> object:
    """Save one lasting rule, preference, decision or fact, as a sentence that stands alone.

    It is for this project unless everywhere is set.
    """
    kept = c.memory.lessons.add(
        text,
        project=project or None,
        everywhere=everywhere,
        replaces=replaces or None,
        ns=c.ns,
        directory=c.directory,
    )
    saved = {"id": kept.id, "text": kept.text, "project": kept.project}
    return saved | ({"replaces": kept.corrects} if kept.corrects else {})


@tool(destructive=True)
def note_write(
    c: Context, path: str, content: str, version: str | None = None, overwrite: bool = False
) -> object:
    """Create a note by name or path; to replace one, give the version from `read`."""
    return c.memory.notes.write(path, content, ns=c.ns, overwrite=overwrite, version=version)


@tool()
def note_append(c: Context, path: str, content: str) -> object:
    """Add a paragraph to a note, by path, name or `today`, creating it if need be."""
    return c.memory.notes.append(path, content, ns=c.ns)


@tool(read_only=True)
def note_links(c: Context, path: str, offset: Offset = 0) -> object:
    """List a note's links, backlinks and tags."""
    found = here(c, "everywhere").links.of(path, ns=c.ns)
    links, backlinks = page("rows", found.links, offset), page("rows", found.backlinks, offset)
    longer = max(links, backlinks, key=lambda part: part["total_count"])
    paging = {key: value for key, value in longer.items() if key != "rows"}
    rows = {"links": links["rows"], "backlinks": backlinks["rows"]}
    return {"path": found.path, "tags": found.tags, **rows, **paging}


@tool(read_only=True)
def note_related(c: Context, path: str, limit: Limit = 5) -> object:
    """Find other notes that are about the same subjects as the given note."""
    return {"results": [hit_row(hit) for hit in here(c).related(path, min(limit, 20), c.ns)]}


@tool(destructive=True)
def forget(
    c: Context,
    id: str | None = None,
    undo: bool = False,
    text: str | None = None,
    session: str | None = None,
    dry_run: bool = False,
) -> object:
    """Hide an event or fact on every device, by id, exact text or session. dry_run previews; undo
    restores.

    Only the user can erase a secret, with `pps forget ID --purge`.
    """
    if undo:
        if dry_run:
            raise InvalidInput("undo has no dry run; give the id, text or session that was hidden")
        ids = c.memory.unforget(id, text=text, session=session, ns=c.ns)
        listed = {"count": len(ids), "ids": ids[:_MOST_LISTED]}
        return {"success": True, "id": id, "hidden": False, **listed}
    done = c.memory.forget(id, text=text, session=session, ns=c.ns, dry_run=dry_run)
    plan = {"records": _shown(c, done.records[:_MOST_LISTED])} if dry_run else {}
    listed = {"count": len(done.ids), "ids": done.ids[:_MOST_LISTED], **plan}
    return {"success": True, "id": id, "hidden": not dry_run, **listed}


def _shown(c: Context, planned: Sequence["Planned"]) -> list["Planned"]:
    """Return the records that a dry run of `forget` lists, safe to show to this agent.

    The text is blanked in each record that the agent may not read, such as one from another
    project.
    """
    memory, shown = here(c), []
    for record in planned:
        try:
            memory.show(record.id, context=0)
            shown.append(record)
        except NotFound:
            shown.append(replace(record, start=""))
    return shown
