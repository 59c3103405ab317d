"""One call of a tool, in the process that holds the memory."""

from typing import TYPE_CHECKING, Any

from pps_sync.errors import PpsError
from pps_sync.formats.json_lines import scrubbed
from pps_sync.formats.text import scrub
from pps_sync.handover.errand import environment
from pps_sync.mcp.server import load_tools, unexpected
from pps_sync.mcp.tool import Context

if TYPE_CHECKING:
    from pps_sync.memory import Memory

_PARTIAL = "This answer is partial: the memory is still being indexed. Ask again in a moment."


def call_tool(memory: "Memory", call: dict[str, Any]) -> tuple[list[str], bool]:
    """The answer and any caveat, as texts for the model, and whether it is an error."""
    tool = load_tools(core=call["core"])[call["name"]]
    context = Context(memory, call["ns"], environment().get("CLAUDE_PROJECT_DIR") or ".")
    try:
        text, is_error = tool.call(context, scrubbed(call["arguments"])), False
    except PpsError as error:
        text, is_error = scrub(str(error)), True
    except Exception as error:
        return [unexpected(tool.name, error)], True
    return [text, *[_PARTIAL] * memory.is_partial], is_error
