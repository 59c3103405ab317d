"""A person who works with agents in several repositories. All that is said here is fiction."""

import json
import subprocess
import uuid
from datetime import UTC, datetime

import pytest
from mcp_support import parsed
from support import FakeClock, jsonl, run_pps, write

from pps_sync import Memory
from pps_sync.agents.clients.known import hooked
from pps_sync.formats.lessons import checksum_of
from pps_sync.mcp.tool import Context
from pps_sync.mcp.tools import core, knowledge, recall


class Work:
    """Plays Claude Code. Its hook calls run in this process, as in the resident."""

    def __init__(self, memory, clock, root):
        self.memory, self.clock, self.root = memory, clock, root

    def repo(self, name="lantern"):
        if not (path := self.root / name).exists():
            subprocess.run(["git", "init", "-q", path], check=True)
        return path

    def fields(self, event, *, session="new", repo="lantern", **more):
        return {"hook_event_name": event, "session_id": session, "cwd": str(self.repo(repo))} | more

    def hook(self, event, **fields):
        self.clock.advance(seconds=1)
        client = hooked("claude-code")
        called = self.memory.hook(
            "claude-code", client.read_call(self.fields(event, **fields)), "personal"
        )
        output = called.answer()
        called.note_delivered()
        called.prepare(is_resident=False)
        return _context(output)

    def command(self, event, **fields):
        """Make the same call through the real `pps hook`."""
        return _context(self.pps("hook", input=json.dumps(self.fields(event, **fields))))

    def pps(self, *arguments, **options):
        folder, home = self.memory.folder, self.memory.home
        return run_pps(*arguments, folder=folder, home=home, **options).stdout

    def talk(self, *turns, repo="lantern", branch="main"):
        """Store a day's conversation, from the user's turn on. (command, error) is a tool call."""
        session, rows, said = str(uuid.uuid4()), [], 0
        common = {"cwd": str(self.repo(repo)), "sessionId": session, "gitBranch": branch}
        for turn in turns:
            if isinstance(turn, str):
                reply = [{"type": "text", "text": turn}]
                messages, said = [("assistant", reply) if said % 2 else ("user", turn)], said + 1
            else:
                messages = _tool_call(*turn)
            for role, content in messages:
                self.clock.advance(seconds=20)
                row = {"uuid": str(uuid.uuid4()), "parentUuid": rows[-1]["uuid"] if rows else None}
                row["timestamp"] = datetime.fromtimestamp(self.clock() / 1000, UTC).isoformat()
                rows.append(common | row | {"type": role, "message": {"content": content}})
        path = write(self.root, f"transcripts/{session}.jsonl", jsonl(*rows))
        self.hook("Stop", session=session, repo=repo, transcript_path=str(path))
        self.clock.advance(days=1)
        self.memory.index()
        return session

    def rules(self, *rules, repo="lantern"):
        """Write a project's rules.md, or with no `repo` that for everywhere."""
        place = f"projects/{self.project(repo)}" if repo else "memory"
        write(self.memory.folder, f"{place}/rules.md", "".join(f"- {rule}\n" for rule in rules))
        self.memory.index()

    def learned(self, text, *, repo="lantern", **header):
        """Write a lesson's file as the lessons job leaves it, and give its id."""
        id, place = uuid.uuid4().hex[:10], f"projects/{self.project(repo)}" if repo else "memory"
        header |= {"writer": "command", "checksum": checksum_of(text), "ns": "personal"}
        lines = "".join(f"{key.rstrip('_')}: {json.dumps(v)}\n" for key, v in header.items())
        path = f"{place}/lessons/lesson.{id}.{self.memory.device}.md"
        write(self.memory.folder, path, f"---\n{lines}---\n{text}\n")
        self.memory.index()
        return id

    def project(self, repo="lantern"):
        return self.memory.capture.project(self.repo(repo))

    def id_of(self, text):
        return next(event["id"] for event in self.memory.log.show() if event["text"] == text)

    def start(self, source="startup", **where):
        return self.hook("SessionStart", source=source, **where)

    def ask(self, prompt, **where):
        return self.hook("UserPromptSubmit", prompt=prompt, **where)

    def run(self, command, error=None, **where):
        """Give what is told as a command runs, or with `error` when it has failed."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}, **where}
        if error is None:
            return self.hook("PreToolUse", **call)
        return self.hook("PostToolUseFailure", error=f"Exit code 1\n{error}", **call)

    def edit(self, path, repo="lantern", **where):
        given = {"file_path": str(self.repo(repo) / path)}
        return self.hook("PreToolUse", tool_name="Edit", tool_input=given, repo=repo, **where)

    def tool(self, name, *, repo="lantern", **arguments):
        """Call a core tool as an agent in `repo`."""
        tool = next(getattr(m, name) for m in (core, knowledge, recall) if hasattr(m, name))
        context = Context(self.memory.for_agent(), "personal", str(self.repo(repo)))
        return parsed(tool.call(context, arguments))


def _context(output):
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def _tool_call(command, error=""):
    id = f"toolu_{uuid.uuid4().hex}"
    call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": id, "is_error": bool(error)}
    result["content"] = f"Exit code 1\n{error}" if error else "ok"
    return [("assistant", [call]), ("user", [result])]


@pytest.fixture
def work(folder, home, tmp_path):
    clock = FakeClock()
    Memory.init(folder, home=home)
    with Memory(folder, home=home, clock=clock) as memory:
        yield Work(memory, clock, tmp_path)
