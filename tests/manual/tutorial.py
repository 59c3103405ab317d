"""Follows docs/tutorial.md on two scratch devices, with stand-ins for the agent and the editor."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from pps_sync.index.embedders.hub import cache_root

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
FOLDER = "Sync/Memory"
REMOTE = "https://git.example/pier/tides.git"

# What differs between two runs, in the order in which it is replaced.
_VARYING = [
    (r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:[\d.]+Z)?)?", "DATE"),
    (r"(?<=[ .])[a-z0-9-]+-[0-9a-f]{6}\b(?!-)", "DEVICE"),
    (r"\b[0-9a-f]{6,}(-[0-9a-f]{4,})*\b", "ID"),
    (r"(?<=\.jsonl:)\d+", "LINE"),
]


def steps(text):
    """Lists each `device$ command` of the page's console blocks, with the output shown after it."""
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", text)
    step = re.compile(r"(?ms)^(\w+)\$ (.*?)\n(.*?)(?=^\w+\$ |\Z)")
    return [found for block in blocks for found in step.findall(block)]


def agrees(shown, printed):
    """Tells whether the output is as shown. A line of three dots stands for any lines."""
    for pattern, name in _VARYING:
        shown, printed = re.sub(pattern, name, shown), re.sub(pattern, name, printed)
    lines = shown.strip().splitlines()
    wanted = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in lines)
    return bool(re.fullmatch(wanted, printed.strip() + "\n" if printed.strip() else ""))


class Device:
    """A computer that has Claude Code's settings folder and a clone of the repository."""

    def __init__(self, home):
        self.home = self.cwd = home
        self.folder = home / FOLDER
        self.env = {
            "HOME": str(home),
            "PPS_HOME": str(home / ".local/share/pps-sync"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "HF_HUB_CACHE": str(cache_root()),
            "PYTHONUTF8": "1",
        }
        self.env |= {k: v for k, v in os.environ.items() if re.match(r"(?i)HF_|SSL_|.*_proxy", k)}
        (home / ".claude").mkdir(parents=True)
        self._shell("git init -q -b main code/tides")
        self._shell(f"git -C code/tides remote add origin {REMOTE}")

    def receive(self, other):
        """Does the sync tool's job: makes this device's folder equal to the other's."""
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(other.folder, self.folder)

    def run(self, command):
        """Runs one of the tutorial's commands, and returns what it printed."""
        program, *arguments = shlex.split(command)
        if program == "cd":
            self.cwd = Path(self._shell(f"{command} && pwd").strip())
            return ""
        if program == "claude":
            return self._converse(*arguments)
        if program == "nano":
            return self._edit(arguments[0], command.partition("#")[2])
        return self._shell(command).replace(str(self.home), "/home/ana")

    def _converse(self, prompt):
        """Runs the hooks that `pps setup` registered, as Claude Code does for one prompt."""
        hooks = json.loads((self.home / ".claude/settings.json").read_bytes())["hooks"]
        session = {"session_id": str(uuid.uuid4()), "cwd": str(self.cwd)}
        for event, fields in [
            ("SessionStart", {"source": "startup"}),
            ("UserPromptSubmit", {"prompt": prompt}),
            ("Stop", {"last_assistant_message": "The table is printed, in feet."}),
            ("SessionEnd", {"reason": "prompt_input_exit"}),
        ]:
            call = json.dumps({"hook_event_name": event} | session | fields)
            self._shell(hooks[event][0]["hooks"][0]["command"], call)
        return ""

    def _edit(self, pattern, comment):
        """Makes the change that the command's comment describes."""
        old, new = re.findall(r'"(.*?)"', comment)
        (path,) = self.home.glob(pattern.removeprefix("~/"))
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        return ""

    def _shell(self, command, given=""):
        how = {"cwd": self.cwd, "env": self.env, "input": given, "encoding": "utf-8"}
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **how
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        return done.stdout


def follow(text, scratch):
    """Runs each step, and yields its command, the output that is shown, and the real output."""
    devices, last = {}, None
    for name, command, shown in steps(text):
        if name not in devices:
            devices[name] = Device(scratch / name)
        device = devices[name]
        if last not in (None, device):
            device.receive(last)
        last = device
        yield command, shown, device.run(command)
