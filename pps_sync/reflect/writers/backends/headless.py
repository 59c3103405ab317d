"""Makes each agent client answer one prompt, with no tools and leaving nothing behind.

Each function takes a `Call`, and gives the model's reply or raises `ClientFailed`.
"""

import json
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pps_sync.formats.loose_json import at, list_at, object_at, text_at
from pps_sync.reflect.writers.backends.base import Prompt
from pps_sync.reflect.writers.backends.process import Finished

_CODEX_FEATURES_OFF = (
    *("hooks", "plugins", "apps", "memories", "shell_tool", "unified_exec", "shell_snapshot"),
    *("view_image", "image_generation", "browser_use", "computer_use", "multi_agent", "goals"),
    *("multi_agent_v2", "sleep_tool", "tool_suggest", "code_mode", "unbounded_connection_retries"),
)
_CODEX_SETTINGS = (
    *(f"features.{feature}=false" for feature in _CODEX_FEATURES_OFF),
    "features.incremental_tools=false",  # if this feature is on, Codex sends the instructions twice
    "agents.enabled=false",
    "web_search=disabled",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "skills.include_instructions=false",
    "skills.bundled.enabled=false",
    "include_permissions_instructions=false",
    "include_apps_instructions=false",
    "include_collaboration_mode_instructions=false",
    "include_environment_context=false",
    "developer_instructions=''",
    "project_doc_max_bytes=0",
    "history.persistence=none",
    "notify=[]",
)
_CODEX_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_GEMINI_SIGN_IN = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_GEMINI_SETTINGS: dict[str, object] = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False, "loadMemoryFromIncludeDirectories": False},
    "general": {"maxAttempts": 2, "enableAutoUpdate": False},
    "ide": {"enabled": False},
}
_OPENCODE_2_PLUGIN = """
import { readFileSync } from "node:fs"
const prompt = JSON.parse(readFileSync(new URL("prompt.json", import.meta.url), "utf8"))
export default {
  id: "pps-writer",
  setup: async ({ session }) => {
    await session.hook("context", (request) => {
      if (request.sessionID !== prompt.session) return
      request.system = [{ type: "text", text: prompt.system }]
      request.messages = [{ role: "user", content: [{ type: "text", text: prompt.text }] }]
      request.tools = {}
    })
    await session.hook("retry", (failure) => {
      if (failure.sessionID === prompt.session && failure.attempt > 2) {
        failure.decision = { retry: false }
      }
    })
  },
}
"""
_OPENCODE_REFUSAL = re.compile(r'message="stream error".* error[.\w]*=(.+)')


class ClientFailed(Exception):
    """Signals that the client gave no reply. The message is its own error, not yet masked."""

    def __init__(self, *parts: object) -> None:
        super().__init__(" ".join(str(part) for part in parts if part))


class Run(Protocol):
    def __call__(
        self,
        arguments: Sequence[str],
        stdin: str,
        variables: Mapping[str, str],
        is_hopeless: Callable[[str], object] = ...,
    ) -> Finished:
        """Run the agent client's program in a temporary directory, with these environment variables
        added. It is stopped early if `is_hopeless` finds a fatal error in its stderr.
        """


class Call(NamedTuple):
    prompt: Prompt
    model: str | None
    directory: Path  # the client's working directory: empty, and deleted afterwards
    run: Run

    def model_option(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path


def ask_claude_code(call: Call) -> str:
    """Send the prompt to Claude Code, with its tools off, and return the reply.

    Its option `--bare` is not used, since Claude Code would then ignore a subscription's sign-in.
    """
    instructions = call.write("instructions.md", call.prompt.instructions)
    arguments = ["--print", "--safe-mode", "--tools=", "--strict-mcp-config"]
    arguments += ["--disable-slash-commands", "--no-session-persistence", "--output-format=json"]
    arguments += ["--system-prompt-file", str(instructions), *call.model_option()]
    variables = {
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or "@path" in the text would send that file
        "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
        "CLAUDE_CODE_MAX_RETRIES": "2",
    }
    done = call.run(arguments, call.prompt.material, variables)
    result = _last(done, "result")
    if done.status or not result or result.get("is_error"):
        said = text_at(result, "result") or done.last_lines()
        raise ClientFailed(result.get("api_error_status"), said)
    return text_at(result, "result")


def ask_codex(call: Call) -> str:
    """Send the prompt to Codex. It uses the user's real Codex settings directory, where Codex
    renews its sign-in."""
    instructions = call.write("instructions.md", call.prompt.instructions)
    settings = [*_CODEX_SETTINGS, f"model_instructions_file={instructions}"]
    settings += [f"model_catalog_json={call.write('models.json', _codex_catalog(call))}"]
    settings += [f"mcp_servers.{name}.enabled=false" for name in _codex_servers()]
    arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--json"]
    arguments += [*(f"--config={one}" for one in settings), *call.model_option(), "-"]
    done = call.run(arguments, call.prompt.material, {})
    if done.status or not _last(done, "turn.completed"):
        complaint = text_at(_last(done, "turn.failed"), "error", "message")
        raise ClientFailed(complaint or done.last_lines())
    items = (object_at(event, "item") for event in _events(done, "item.completed"))
    return ["", *(text_at(i, "text") for i in items if i.get("type") == "agent_message")][-1]


def _codex_catalog(call: Call) -> str:
    """Return Codex's catalog of models with their tools removed, which no setting can do."""
    models = list_at(_printed_json(call.run(["debug", "models"], "", {})), "models")
    return json.dumps({"models": [model | _CODEX_MODEL_WITHOUT_TOOLS for model in models]})


def _codex_servers() -> list[str]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    with suppress(OSError, ValueError):  # Codex itself complains of a file that it cannot read
        config = tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
        return list(object_at(config, "mcp_servers"))
    return []


def ask_gemini_cli(call: Call) -> str:
    """Send the prompt to Gemini CLI, so that the model can call no tool, and return the reply.

    When it has no tools, Gemini CLI sends an empty tool declaration, which Google's servers reject.
    A setting removes the declaration for users with an API key, but not for users signed in with a
    Google account. For them the request is repeated with one tool declared, which lists the
    temporary directory, and with tool calls switched off.
    """
    variables = _gemini_home(call)
    try:
        return _ask_gemini(call, variables, [], {"httpOptions": {"extraBody": {"tools": []}}})
    except ClientFailed as error:
        if "tool_type" not in str(error):
            raise
    never_called = {"toolConfig": {"functionCallingConfig": {"mode": "NONE"}}}
    return _ask_gemini(call, variables, ["list_directory"], never_called)


def _gemini_home(call: Call) -> dict[str, str]:
    """Make a temporary home with the user's sign-in, because Gemini CLI always saves a chat.

    Gives the variables that make the client use it.
    """
    user = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    home = call.directory / "home"
    (home / ".gemini").mkdir(parents=True)
    for name in ("settings.json", "installation_id", *_GEMINI_SIGN_IN):
        with suppress(FileNotFoundError):
            shutil.copy(user / ".gemini" / name, home / ".gemini")
    # Gemini CLI loads the first .env file that it finds, and looks at this path first. So it gets a
    # copy of the user's .env or else an empty file, and never an unrelated one.
    dotenv = call.write(".gemini/.env", "")
    if found := next(filter(Path.is_file, [user / ".gemini/.env", user / ".env"]), None):
        shutil.copy(found, dotenv)
    return {
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": str(call.write("instructions.md", call.prompt.instructions)),
        "GEMINI_SANDBOX": "false",
        "GEMINI_TELEMETRY_ENABLED": "false",  # the user may have set telemetry to log prompts
        "GEMINI_CLI_NO_RELAUNCH": "true",
        "NO_BROWSER": "true",
        "NO_COLOR": "1",
        # Gemini CLI writes error reports, which hold the prompt, to the temporary directory.
        **dict.fromkeys(("TMPDIR", "TEMP"), str(home)),
    }


def _ask_gemini(
    call: Call, variables: Mapping[str, str], tools: list[str], request: Mapping[str, object]
) -> str:
    """Run Gemini CLI once. The settings in its working directory override the user's."""
    override = {
        "match": {"overrideScope": "core"},
        "modelConfig": {"generateContentConfig": request},
    }
    settings = _GEMINI_SETTINGS | {
        "tools": {"core": tools, "discoveryCommand": ""},
        "modelConfigs": {"customOverrides": [override]},
    }
    call.write(".gemini/settings.json", json.dumps(settings))
    arguments = ["--output-format=stream-json", "--extensions=none", *call.model_option()]
    # Allow only a name that no MCP server has, which turns them all off.
    arguments += [f"--allowed-mcp-server-names={call.directory.name}"]
    # Unless it is escaped, "@path" in the text would send that file.
    done = call.run(arguments, call.prompt.material.replace("@", r"\@"), variables)
    result = _last(done, "result")
    if done.status or result.get("status") != "success":
        statuses = re.findall(r"^  status: (\d+)", done.errors, re.MULTILINE)[-1:]
        # Leave the client's stdout out of the error message, since it repeats the prompt.
        said = text_at(result, "error", "message") or done._replace(output="").last_lines()
        raise ClientFailed(*statuses, said)
    parts = (one for one in _events(done, "message") if one.get("role") == "assistant")
    return re.sub(r"\\{1,2}@", "@", "".join(text_at(one, "content") for one in parts))


def ask_opencode(call: Call) -> str:
    """Send the prompt to OpenCode, and return the reply.

    The version is checked first, since OpenCode 1 and 2 have the same program name but take
    different options.
    """
    version = re.search(r"(\d+)\.\d+\.\d+", call.run(["--version"], "", {}).output)
    return _ask_opencode_2(call) if version and int(version[1]) > 1 else _ask_opencode_1(call)


def _ask_opencode_2(call: Call) -> str:
    """Send the prompt to OpenCode 2, in a session that is deleted afterwards.

    OpenCode 2 keeps and renews the user's sign-in in its database, so we cannot give it a temporary
    database. To keep the prompt out of the user's database, a plugin inserts the prompt straight
    into the request to the model.
    """
    call.write("plugin/package.json", '{"type": "module"}')
    session = f"ses_{secrets.token_hex(13)}"
    prompt = {"session": session, "system": call.prompt.instructions, "text": call.prompt.material}
    # The prompt is kept out of the plugin's code, because Bun would cache the code.
    call.write("plugin/prompt.json", json.dumps(prompt))
    plugin = call.write("plugin/index.js", _OPENCODE_2_PLUGIN).parent
    denied = [{"action": "*", "resource": "*", "effect": "deny"}]
    config = {
        "agents": {"pps-writer": {"mode": "primary", "permissions": denied}},
        "plugins": [
            "-*",
            "opencode.*",
            "-opencode.config.mcp",
            "-opencode.config.instruction",
            str(plugin),
        ],
        "share": "disabled",
        "snapshots": False,
    }
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    for part in ("PROJECT_CONFIG", "CLAUDE_CODE", "AUTOUPDATE"):
        variables[f"OPENCODE_DISABLE_{part}"] = "1"
    arguments = ["run", "--standalone", "--agent=pps-writer", "--title=pps", "--format=json"]
    try:
        done = call.run([*arguments, f"--session={session}", *call.model_option()], ".", variables)
    finally:
        call.run(["session", "delete", "--standalone", session], "", variables)
    if error := object_at(_last(done, "error"), "error"):
        raise ClientFailed(error.get("status"), error.get("message"))
    if done.status:
        raise ClientFailed(done.last_lines())
    return "".join(text_at(event, "part", "text") for event in _events(done, "text"))


def _ask_opencode_1(call: Call) -> str:
    """Ask OpenCode 1, as our own agent that is denied every tool, with its database in memory."""
    variables = {"OPENCODE_DB": ":memory:"}
    for part in ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "AUTOCOMPACT"):
        variables[f"OPENCODE_DISABLE_{part}"] = "1"
    theirs = _printed_json(call.run(["debug", "config", "--pure"], "", variables))
    call.write("instructions.md", call.prompt.instructions)
    agent = {"mode": "primary", "prompt": "{file:../instructions.md}", "permission": {"*": "deny"}}
    config = {
        "agent": {"pps-writer": agent},
        "mcp": {name: {"enabled": False} for name in object_at(theirs, "mcp")},
        "share": "disabled",
        "snapshot": False,
    }
    # OpenCode reads this configuration after the user's, so ours wins. It also reads AGENTS.md from
    # this directory instead of the user's.
    ours = call.write("config/opencode.json", json.dumps(config)).parent
    ours.chmod(0o500)  # read-only, or OpenCode would install packages there
    variables["OPENCODE_CONFIG_DIR"] = str(ours)
    arguments = ["run", "--pure", "--agent=pps-writer", "--title=pps", "--format=json"]
    arguments += ["--print-logs", "--log-level=ERROR", *call.model_option()]
    # After a rate limit, OpenCode would retry for ever and say so only in its log, so watch the
    # log.
    done = call.run(arguments, call.prompt.material, variables, _OPENCODE_REFUSAL.search)
    if error := object_at(_last(done, "error"), "error", "data"):
        raise ClientFailed(error.get("statusCode"), error.get("message"))
    if done.status:
        refusal = _OPENCODE_REFUSAL.search(done.errors)
        raise ClientFailed(refusal[1] if refusal else done.last_lines())
    return "".join(text_at(event, "part", "text") for event in _events(done, "text"))


def _printed_json(done: Finished) -> object:
    try:
        return json.loads(done.output)
    except ValueError:
        raise ClientFailed(done.last_lines()) from None


def _events(done: Finished, kind: str) -> Iterator[dict[str, Any]]:
    """Give the events of one type from output that has JSON on each line."""
    for line in done.output.split("\n"):
        with suppress(ValueError):
            parsed = json.loads(line)
            for event in parsed if isinstance(parsed, list) else [parsed]:
                if at(event, "type") == kind:
                    yield event


def _last(done: Finished, kind: str) -> dict[str, Any]:
    return [{}, *_events(done, kind)][-1]
