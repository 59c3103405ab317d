"""Real sync tools for tests: a Syncthing mesh on loopback, and rclone bisync between two folders.

Both offer `folders`, `partition()`, `heal()` and `settle()`.
"""

import copy
import itertools
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
import xml.etree.ElementTree as ET
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

PATIENCE = 120  # seconds; it only ends a failing test

# Syncthing's defaults contact public servers, so these are in place before its first start.
_OFFLINE = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": "0",
    "urAccepted": "-1",
    "crashReportingEnabled": "false",
    "autoUpgradeIntervalH": "0",
    "announceLANAddresses": "false",
    "startBrowser": "false",
    "reconnectionIntervalS": "5",
}
_FOLDER_ID = "memory"
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require_tool(name):
    """Skip without the program, or fail where PPS_REQUIRE_TOOLS=1 promises that it is there."""
    if sys.platform == "win32":
        reason = f"the tests with {name} use POSIX signals"
    elif not shutil.which(name):
        reason = f"{name} is not installed; install it to run this test"
    else:
        return
    if os.environ.get("PPS_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{reason} (PPS_REQUIRE_TOOLS=1 forbids skipping)", pytrace=False)
    pytest.skip(reason)


def wait_until(condition, what):
    """Poll gently: each look may cost the tools a request. `what` describes a failure."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"after {PATIENCE} s: {what()}"
        time.sleep(0.1)


def synced_files(folder):
    """Bytes by relative path, without Syncthing's own files. Files may come and go meanwhile."""
    found = {}
    for base, _, names in os.walk(folder):
        for name in names:
            path = Path(base, name)
            relative = path.relative_to(folder).as_posix()
            if not name.startswith(".syncthing.") and not relative.startswith(".stfolder"):
                with suppress(FileNotFoundError):
                    found[relative] = path.read_bytes()
    return found


def differing_paths(folders):
    trees = [synced_files(folder) for folder in folders]
    return sorted(
        path for path in set().union(*trees) if len({tree.get(path) for tree in trees}) > 1
    )


def _free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def _set(parent, tag, text):
    for old in parent.findall(tag):
        parent.remove(old)
    ET.SubElement(parent, tag).text = text


class _Node:
    def __init__(self, base):
        self.folder, self.log = base / "folder", base / "syncthing.log"
        self._home, self._key = base / "syncthing", secrets.token_hex(16)
        self.folder.mkdir(parents=True)
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(base),
            "STNOUPGRADE": "1",
            "STNODEFAULTFOLDER": "1",
            "GOMAXPROCS": "1",
        }
        is_version_1 = b" v1." in self._command("--version")
        no_probing = "--skip-port-probing" if is_version_1 else "--no-port-probing"
        self._command("generate", f"--home={self._home}", no_probing)
        self._config = ET.parse(self._home / "config.xml")
        self.id = self._config.getroot().find("device").get("id")
        self.port = self.api_port = None

    def _command(self, *args):
        command = ["syncthing", *args]
        return subprocess.run(command, env=self._env, capture_output=True, check=True).stdout

    def configure(self, nodes):
        config = self._config.getroot()
        for element in config.findall("folder") + config.findall("device"):
            config.remove(element)
        folder = copy.deepcopy(config.find("defaults/folder"))  # conflict handling as shipped
        folder.attrib.update(id=_FOLDER_ID, path=str(self.folder), fsWatcherDelayS="1")
        # A pull that fails because its source has grown is otherwise retried a minute later.
        _set(folder, "pullerPauseS", "1")
        for element in folder.findall("device"):
            folder.remove(element)
        for node in nodes:
            device = ET.SubElement(config, "device", id=node.id)
            _set(device, "address", f"tcp://127.0.0.1:{node.port}")
            ET.SubElement(folder, "device", id=node.id)
        config.append(folder)
        for name, value in {**_OFFLINE, "listenAddress": f"tcp://127.0.0.1:{self.port}"}.items():
            _set(config.find("options"), name, value)
        _set(config.find("gui"), "address", f"127.0.0.1:{self.api_port}")
        _set(config.find("gui"), "apikey", self._key)
        self._config.write(self._home / "config.xml")

    @contextmanager
    def running(self):
        command = ["syncthing", "serve", f"--home={self._home}", "--no-browser", "--no-restart"]
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command, env=self._env, stdout=log, stderr=log, start_new_session=True
            )
        try:
            wait_until(lambda: process.poll() is not None or self._answers(), self.log.read_text)
            assert process.poll() is None, self.log.read_text()
            yield
        finally:
            # `serve` is a monitor that passes this on to its child. SIGKILL would orphan the child.
            process.terminate()
            process.wait(PATIENCE)

    def rest(self, method, path, **query):
        url = f"http://127.0.0.1:{self.api_port}/rest/{path}?{urllib.parse.urlencode(query)}"
        request = urllib.request.Request(url, method=method, headers={"X-API-Key": self._key})
        with _HTTP.open(request, timeout=PATIENCE) as response:
            body = response.read()
        return json.loads(body) if body.strip() else None

    def _answers(self):
        try:
            return self.is_idle()
        except OSError:
            return False

    def count_peers(self):
        links = self.rest("GET", "system/connections")["connections"]
        return sum(link["connected"] for device, link in links.items() if device != self.id)

    def is_idle(self):
        status = self.rest("GET", "db/status", folder=_FOLDER_ID)
        return status["state"] == "idle" and status["needTotalItems"] == 0


class Syncthing:
    """A full mesh of nodes that run inside `with`."""

    def __init__(self, base, count=3):
        require_tool("syncthing")
        self._nodes = [_Node(Path(base) / f"node{number}") for number in range(count)]
        self.folders = [node.folder for node in self._nodes]

    def __enter__(self):
        ports = iter(_free_ports(2 * len(self._nodes)))
        for node in self._nodes:
            node.port, node.api_port = next(ports), next(ports)
        with ExitStack() as stack:
            for node in self._nodes:
                node.configure(self._nodes)
                stack.enter_context(node.running())
            self._expect_peers(len(self._nodes) - 1)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def _expect_peers(self, count):
        wait_until(
            lambda: all(node.count_peers() == count for node in self._nodes),
            lambda: f"peers are {[node.count_peers() for node in self._nodes]}, not {count} each",
        )

    def _each_link(self, action):
        for node, peer in itertools.combinations(self._nodes, 2):  # one end is enough
            node.rest("POST", f"system/{action}", device=peer.id)

    def _scan(self):
        for node in self._nodes:
            node.rest("POST", "db/scan", folder=_FOLDER_ID)

    def partition(self):
        """Cut every node off from every other."""
        self._each_link("pause")
        self._expect_peers(0)

    def heal(self):
        self._scan()
        self._each_link("resume")
        self._expect_peers(len(self._nodes) - 1)

    def settle(self):
        """Return once the folders are equal. Syncthing reports 100% for a write not yet scanned."""
        self._scan()
        wait_until(
            lambda: not differing_paths(self.folders) and all(n.is_idle() for n in self._nodes),
            lambda: f"Syncthing is busy or these differ: {differing_paths(self.folders)}",
        )


class Bisync:
    """Two local folders. Nothing moves between runs, so a partition is just a time without one."""

    def __init__(self, base):
        require_tool("rclone")
        self._state = Path(base) / "rclone"
        self._state.mkdir(parents=True)
        self.folders = [Path(base) / side / "folder" for side in ("left", "right")]

    def __enter__(self):
        for folder in self.folders:
            folder.mkdir(parents=True)
        # bisync refuses an empty side, a run where every file changed, and over half deleted.
        for number in range(8):
            (self.folders[0] / f"ballast{number}").write_text("unchanging")
        self.run("--resync")
        return self

    def __exit__(self, *_):
        pass

    def rclone(self, *args, check=True):
        done = subprocess.run(
            ["rclone", *args, "--config", self._state / "rclone.conf"],
            env={"PATH": os.environ["PATH"], "HOME": str(self._state), "GOMAXPROCS": "1"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def run(self, *flags, check=True):
        work = self._state / "work"
        return self.rclone("bisync", *self.folders, "--workdir", work, *flags, check=check)

    def recover(self):
        """The remedy after an aborted run. `--resync` alone puts older logs over newer ones."""
        for source, target in (self.folders, self.folders[::-1]):
            self.rclone("copy", "--update", "--include", "/memory/log/*.*.*.jsonl", source, target)
        self.run("--resync")  # straight away: a plain run would take each copy for a conflict

    def partition(self):
        pass

    def heal(self):
        pass

    def settle(self):
        def is_equal_after_a_run():
            self.run()
            return not differing_paths(self.folders)

        wait_until(is_equal_after_a_run, lambda: f"these differ: {differing_paths(self.folders)}")
