"""Lays a scenario's conversations out as Claude Code's transcripts, beside their repositories."""

import gzip
import json
import re
import subprocess
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]

_CODE = "/code"  # where a scenario's repositories are said to be


def lay_out(scenario: Path, work: Path, *, keep_dates: bool = False) -> list[tuple[Path, Path]]:
    """Write the transcripts, and give each with its repository, oldest first.

    Unless `keep_dates` is set, they are moved in time so that the last ends yesterday.
    """
    sessions = _sessions(scenario)
    times = [row["timestamp"] for rows in sessions for row in rows if "timestamp" in row]
    age = datetime.now(UTC) - max(map(datetime.fromisoformat, times))
    shift = timedelta(days=0 if keep_dates else age.days - 1)
    laid = []
    for rows in sorted(sessions, key=lambda rows: max(row.get("timestamp", "") for row in rows)):
        first = next(row for row in rows if "cwd" in row)
        repo = repository(work, first["cwd"].split("/")[2])
        path = transcript_path(work, repo, first["sessionId"])
        with path.open("w", encoding="utf-8") as file:
            for row in rows:
                if "timestamp" in row:
                    moved = datetime.fromisoformat(row["timestamp"]) + shift
                    row = row | {"timestamp": f"{moved:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"}
                file.write(json.dumps(row).replace(f"{_CODE}/{repo.name}", repo.as_posix()) + "\n")
        laid.append((path, repo))
    return laid


def repository(work: Path, name: str) -> Path:
    repo = work / "code" / name
    if not repo.exists():
        subprocess.run(["git", "init", "-q", repo], check=True)
        remote = f"https://example.invalid/team/{name}.git"
        subprocess.run(["git", "-C", repo, "remote", "add", "origin", remote], check=True)
    return repo


def transcript_path(work: Path, repo: Path, session: str) -> Path:
    folder = work / "claude" / "projects" / re.sub(r"\W|_", "-", str(repo))
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{session}.jsonl"


def _sessions(scenario: Path) -> list[Rows]:
    if (script := scenario / "sessions.txt").exists():
        blocks = re.split(r"^@@ ", script.read_text("utf-8"), flags=re.MULTILINE)[1:]
        ids = (str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in count())
        return [_recorded(block, ids) for block in blocks]
    with gzip.open(scenario / "transcripts.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def _recorded(block: str, ids: Iterator[str]) -> Rows:
    """A scripted session as the client would have recorded it."""
    head, body = block.split("\n", 1)
    day, hour, _, repo = head.split()
    now = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=int(day), hours=int(hour))
    common = {"cwd": f"{_CODE}/{repo}", "sessionId": next(ids), "gitBranch": "main"}
    rows: Rows = []
    for role, content in _messages(body, f"{_CODE}/{repo}", ids):
        now += timedelta(seconds=40)
        row = {"parentUuid": rows[-1]["uuid"] if rows else None, "uuid": next(ids)}
        row |= {"type": role, "message": {"role": role, "content": content}}
        rows.append(common | row | {"timestamp": now.isoformat()})
    return rows


def _messages(body: str, cwd: str, ids: Iterator[str]) -> Iterator[tuple[str, object]]:
    """Lines begin with U: for the user, A: for the assistant, and `T: Tool argument => error`."""
    parts = re.split(r"^([UAT]): ", body, flags=re.MULTILINE)[1:]
    for kind, said in zip(parts[::2], map(str.strip, parts[1::2]), strict=True):
        if kind == "U":
            yield "user", said
        elif kind == "A":
            yield "assistant", [{"type": "text", "text": said}]
        else:
            name, _, rest = said.partition(" ")
            argument, _, error = rest.partition(" => ")
            given = {"command": argument} if name == "Bash" else {"file_path": f"{cwd}/{argument}"}
            id = f"toolu_{next(ids)}"
            yield "assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}]
            result = {"type": "tool_result", "tool_use_id": id, "is_error": bool(error)}
            yield "user", [result | {"content": f"Exit code 1\n{error}" if error else "ok"}]
