"""A scratch device on which the told and replay benchmarks run the real `pps` and its hooks."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import PPS, device, writable_copy

Json = dict[str, Any]

_CITED = 5  # of the turns that a told line rests on, so many count as told


class Answer(NamedTuple):
    """What one hook call told."""

    text: str
    with_evidence: str  # each line followed by its turns, since labels match the stored words


class Device:
    """A folder and a home, both below `state`. `writer` is a value of that setting, or no LLM."""

    def __init__(self, work: Path, writer: str | None = None, notes: Path | None = None) -> None:
        self.work, self.state = work, work / "state"
        self.folder = self.state / "memory"
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        self.env = device(self.folder, self.state / "home") | {
            "HF_HOME": models,
            "HOME": str(work / "user"),
            "CLAUDE_CONFIG_DIR": str(work / "claude"),
        }
        if notes:
            writable_copy(notes, self.folder)
        self.pps("init", self.folder)
        self.pps("config", "reflect", "off")  # only in a watcher
        if writer:
            self.pps("config", "writer", writer)
            self.pps("config", "writer_context_tokens", 32_000)
            self.pps("config", "writer_timeout_seconds", 3_000)

    def pps(self, *arguments: object, stdin: str = "", cwd: str | None = None) -> str:
        """Run a command, and give its output."""
        command = [PPS, *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, env=self.env, cwd=cwd, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def hook(self, call: Json) -> str:
        """Give the text that a hook call tells."""
        output = self.pps("hook", stdin=json.dumps(call), cwd=call["cwd"]).strip()
        return str(output and json.loads(output)["hookSpecificOutput"]["additionalContext"])

    def import_transcripts(self, transcripts: Sequence[Path]) -> None:
        """Import these transcripts in one call."""
        if transcripts:
            (arrived := self.work / "arrived").mkdir()
            for path in transcripts:
                shutil.copy(path, arrived)
            self.pps("import", arrived)
            shutil.rmtree(arrived)

    def reflect(self) -> None:
        """Write all that is due, and index it."""
        self.pps("index")
        self.pps("reflect", "--since", "2000", "--calls", 10_000)
        self.pps("index")

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Put the folder and the home back afterwards, so that no trial sees an earlier one."""
        kept = shutil.copytree(self.state, self.work / "kept")
        try:
            yield
        finally:
            shutil.rmtree(self.state)
            kept.rename(self.state)

    def with_evidence(self, session: str, texts: Sequence[str]) -> list[Answer]:
        """Add to each text that a conversation was told the turns that its lines rest on."""
        told = json.loads(self.pps("told", "--session", session, "--json"))
        items = [item for one in told for item in one["items"] if item["from"] and item["text"]]
        if not items:
            return [Answer(text, text) for text in texts]
        logs = (self.folder / "memory/log").glob("*.jsonl")
        lines = (line for log in logs for line in log.read_bytes().splitlines() if line.strip())
        said = {event["id"]: event["text"] for event in map(json.loads, lines)}
        cited = {
            item["text"]: "\n".join(
                [item["text"], *(said.get(i, "") for i in item["from"][:_CITED])]
            )
            for item in items
        }
        pattern = re.compile("|".join(map(re.escape, cited)))
        return [Answer(text, pattern.sub(lambda line: cited[line[0]], text)) for text in texts]


@contextmanager
def workplace(name: str) -> Iterator[Path]:
    """Make an empty folder at the same path in every run, so that a writer's prompts repeat."""
    work = Path(tempfile.gettempdir(), f"pps-benchmark-{name}").resolve()
    try:
        work.mkdir()
    except FileExistsError:
        raise RuntimeError(f"{work} exists; remove it, unless another run is using it") from None
    try:
        yield work
    finally:
        shutil.rmtree(work)
