"""Real `pps` processes on one home and folder."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from mcp_support import parsed
from support import PPS, eventually, jsonl, pps_env, run_pps, write

from pps_sync import Memory
from pps_sync.resident.client import addresses_in

RULE = "We always moor the ferry at the north pier because the south one floods."
QUESTION = "At which pier do we moor the ferry, and why?"


class Device(ExitStack):
    """It knows a note, and what was said in an earlier conversation."""

    def __init__(self, folder, home, scratch):
        super().__init__()
        self.folder, self.home, self.scratch = folder, home, scratch
        self.project = scratch / "ferry"
        self.project.mkdir()
        Memory.init(folder, home=home)
        write(folder, "knowledge/Tides.md", "# Tides\n\nHigh water floods the south pier.\n")
        write(home, "settings.toml", "reflect = false\n")
        with Memory(folder, home=home) as memory:
            memory.capture.prompt(RULE, session="earlier", cwd=self.project)
            memory.index()

    def start(self, *words, program=PPS, env=None, cwd=None):
        """A process that stays. `errors()` gives its stderr so far."""
        log = self.scratch / f"{len(list(self.scratch.glob('*.log')))}.log"
        process = subprocess.Popen(
            [*program, *words],
            env=pps_env(self.folder, self.home, env),
            cwd=cwd or self.scratch,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.enter_context(log.open("wb")),
        )
        self.enter_context(process)
        self.callback(process.kill)
        process.errors = lambda: log.read_text("utf-8")
        return process

    def watch(self, *words, **options):
        process = self.start("watch", *words, **options)
        eventually(lambda: "Watching" in process.errors(), 60)
        return process

    def faulty_resident(self, how, moment):
        launcher = Path(__file__).with_name("faulty_pps.py")
        return self.watch(program=[sys.executable, launcher, how, moment])

    def server(self, **options):
        return Server(self.start("mcp", **options))

    def resident(self):
        """Give the process id in the address file."""
        return next((one.pid for one in addresses_in(str(self.home))), None)

    def run(self, *words, env=None, **options):
        """`was_handed_over` tells whether the command could do without opening the memory."""
        env = {"PYTHONPROFILEIMPORTTIME": "1", **(env or {})}
        done = run_pps(*words, folder=self.folder, home=self.home, env=env, **options)
        done.imported = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
        done.stderr = re.sub(r"import time:.*\n", "", done.stderr)
        done.was_handed_over = "pps_sync.memory" not in done.imported
        return done

    def hook(self, event, *words, session="now", env=None, **fields):
        call = {"hook_event_name": event, "session_id": session, "cwd": str(self.project)}
        return self.run("hook", *words, input=jsonl(call | fields), env=env)

    def lines_with(self, text):
        """How many lines of the folder's files hold it."""
        files = (file for file in self.folder.rglob("*") if file.is_file())
        return sum(text in line for file in files for line in file.read_text("utf-8").splitlines())


class Server:
    """An open MCP connection."""

    def __init__(self, process):
        self.process = process
        self.request("initialize", protocolVersion="2025-06-18", capabilities={})

    def send(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        self.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        return self.receive()

    def call(self, tool, /, is_error=False, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)["result"]
        assert result["isError"] == is_error, result
        return parsed(result["content"][0]["text"])
