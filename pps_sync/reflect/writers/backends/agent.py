"""Uses the user's own agent client as an LLM, run headless with its existing sign-in."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pps_sync.errors import WriterFailed, WriterUnavailable
from pps_sync.home.keys import quotable, without_values
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends import headless
from pps_sync.reflect.writers.backends.base import Prompt, TooLong, says_too_long
from pps_sync.reflect.writers.backends.process import Finished, empty_directory, run


class _Client(NamedTuple):
    title: str
    program: str
    sign_in: str  # the command that signs the user in
    ask: Callable[[headless.Call], str]


CLIENTS = {
    "claude-code": _Client("Claude Code", "claude", "claude auth login", headless.ask_claude_code),
    "codex": _Client("Codex", "codex", "codex login", headless.ask_codex),
    "gemini-cli": _Client("Gemini CLI", "gemini", "gemini", headless.ask_gemini_cli),
    "opencode": _Client("OpenCode", "opencode", "opencode auth login", headless.ask_opencode),
}
# Where installers put the clients and Node.js. A service's or a desktop app's PATH lacks these.
_BELOW_HOME = (
    *(".local/bin", ".claude/local", ".opencode/bin", ".bun/bin", ".npm-global/bin", ".volta/bin"),
    *(".local/share/pnpm", "Library/pnpm", ".local/share/mise/shims", ".asdf/shims"),
    *(".nvm/versions/node/*/bin", "AppData/Roaming/npm"),
)
_SYSTEM_WIDE = ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin")
_AT_LIMIT = re.compile(
    r"\b(?:402|429)\b|quota|(?:rate|usage|hit your \w*).?limit|too many requests|credit balance",
    re.IGNORECASE,
)
_SIGNED_OUT = re.compile(
    r"\b40[13]\b|unauthori[sz]ed|\bauth(?:entic|oriz|\b)|api.?key|\b(?:log|sign)(?:ged|ed)?.?in\b",
    re.IGNORECASE,
)


def can_run(client: str) -> bool:
    """Tell whether an agent client can serve as reflection's LLM, and is installed here."""
    return client in CLIENTS and _find(client) is not None


class AgentClient:
    """Uses one of the agent clients in `CLIENTS`, such as Claude Code, as an LLM."""

    usual_context_tokens = 100_000

    def __init__(self, client: str, settings: Settings) -> None:
        self._key, self._client = client, CLIENTS[client]
        self._model = settings.writer_model or None
        self._timeout = settings.writer_timeout_seconds
        self.name = f"agent:{client}" + (f":{self._model}" if self._model else "")
        self.destination = f"the provider that your {self._client.title} is signed in to"

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        try:
            with empty_directory() as directory:
                call = headless.Call(prompt, self._model, directory, partial(self._run, directory))
                return without_values(self._client.ask(call))
        except (headless.ClientFailed, OSError) as error:
            raise self._failure(str(error)) from None

    def _run(
        self,
        directory: Path,
        arguments: Sequence[str],
        stdin: str,
        variables: Mapping[str, str],
        is_hopeless: Callable[[str], object] = lambda errors: False,
    ) -> Finished:
        if (program := _find(self._key)) is None:
            raise WriterUnavailable(
                f"cannot find the program {self._client.program}; put it on the PATH"
            )
        return run(
            [os.path.abspath(program), *arguments],
            stdin,
            name=self._client.title,
            directory=directory,
            environment={**os.environ, "PATH": _search_path(), **variables},
            timeout=self._timeout,
            is_hopeless=is_hopeless,
        )

    def _failure(self, complaint: str) -> WriterFailed:
        """Turn an agent client's error output into an exception that gives the remedy."""
        title, said = self._client.title, quotable(complaint) or "no message"
        if _AT_LIMIT.search(complaint):
            return WriterUnavailable(
                f"{title} has reached a limit of your plan ({said}); wait until that resets"
            )
        if says_too_long(complaint):
            return TooLong(f"the prompt was too long ({said})")
        if _SIGNED_OUT.search(complaint):
            return WriterUnavailable(
                f"{title} is not signed in ({said}); sign in with `{self._client.sign_in}`"
            )
        model = ", and has the model that writer_model names" if self._model else ""
        return WriterUnavailable(
            f"{title} failed ({said}); try later, or check that it is up to date "
            f"and works in a terminal{model}"
        )


def _find(client: str) -> str | None:
    return shutil.which(CLIENTS[client].program, path=_search_path())


def _search_path() -> str:
    """Return PATH followed by the usual install directories, newer versions before older ones."""
    home = Path.home()
    found = (sorted(home.glob(one), key=os.path.getmtime, reverse=True) for one in _BELOW_HOME)
    usual = [str(directory) for directories in found for directory in directories]
    return os.pathsep.join([*os.get_exec_path(), *usual, *_SYSTEM_WIDE])
