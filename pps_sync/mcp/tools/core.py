"""Defines simpler versions of MCP tools, for the small tool set of `pps mcp --tools core`.

With that option, each tool here is served in place of the full tool of the same name.
"""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pps_sync.errors import InvalidInput
from pps_sync.mcp.tool import Context, Limit, Offset, page_ahead, tool
from pps_sync.mcp.tools import knowledge
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.agents.recall.recent_work import Conversation
    from pps_sync.store.search import Hit

_CONVERSATION = "conversation"
_KINDS = "lesson, message, action, note; or conversation, with no query, to list the latest"


@tool(read_only=True)
def search(
    c: Context,
    query: str = "",
    limit: Limit = 8,
    kind: Annotated[str | None, Meta(description=_KINDS)] = None,
    since: Annotated[str | None, Meta(description="2026-05-31 or 7d")] = None,
    until: str | None = None,
    project: str | None = None,
    everywhere: bool = False,
    offset: Offset = 0,
) -> object:
    """Search lessons, past conversations, commands and notes. Other projects are left out unless
    you set project or everywhere."""
    memory = here(c, "everywhere")
    if kind == _CONVERSATION and not query.strip():
        if everywhere:
            raise InvalidInput(
                "conversations are listed for one project at a time; leave out `everywhere`"
            )
        name = memory.lessons.project_named(project) if project else c.project
        latest = partial(
            memory.telling.conversations, project=name, since=since, until=until, ns=c.ns
        )
        return page_ahead("results", lambda count: latest(limit=count), _row, limit, offset)
    find = partial(memory.search, query, ns=c.ns, since=since, until=until)
    if kind:
        of_kind = partial(find, kind="message" if kind == _CONVERSATION else kind)
        return knowledge.hits_page(c, of_kind, project, everywhere, limit, offset)

    def lessons_first(*, limit: int, project: str | None, or_no_project: bool) -> Sequence["Hit"]:
        name = project and memory.lessons.project_named(project)
        about = memory.telling.lessons_about(query, project=name, ns=c.ns)
        wanted = [one for one in about if one.project or or_no_project or not project]
        first = memory.lessons.as_hits(wanted, since=since, until=until)
        rest = find(project=project, or_no_project=or_no_project, limit=limit)
        return list({hit.id: hit for hit in (*first, *rest)}.values())[:limit]

    return knowledge.hits_page(c, lessons_first, project, everywhere, limit, offset)


def _row(conversation: "Conversation") -> dict[str, Any]:
    row = {
        "id": conversation.id,
        "date": knowledge.date_of(conversation.t),
        "branch": conversation.branch,
        "title": conversation.title,
        "outcome": conversation.outcome,
        "state": conversation.state,
    }
    return {key: value for key, value in row.items() if value}
