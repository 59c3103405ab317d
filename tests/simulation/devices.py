"""A device: the real product on its own folder and home, with a clock and a sync client."""

import json
import shutil

from pps_sync import Memory
from pps_sync.errors import PpsError
from pps_sync.home import Home
from simulation.machine import Crash
from simulation.oracles import secrets_in
from simulation.sync_model import Replica


class Device:
    def __init__(self, name, world):
        self.name, self._world = name, world
        self.folder, self.home = world.root / name / "folder", world.root / name / "home"
        self.skew = 0
        self.replica = Replica(name, self.folder, self.clock, world)
        self.is_mounted = True
        self.backups = []  # (path, content) of its own logs, as they once were
        self.changes_seen = None
        self.had = set()  # the secret words that were in its folder when it read all of that
        self._away = self.folder.with_name("away")
        self._memory = None

    def clock(self):
        return self._world.now + self.skew

    def run(self, action, fault=None):
        """The action's result, or None if the fault stopped it. Any other failure is raised."""
        machine = self._world.machine
        with machine.running(self.clock, fault, self._world.rng.randrange(9)):
            try:
                if self._memory is None:
                    self._memory = Memory(
                        self.folder, home=self.home, clock=self.clock, catch_up=False
                    )
                return action(self._memory)
            except Crash:
                self.kill()
            except PpsError:
                if not machine.struck:
                    raise
            finally:
                if machine.struck:
                    self._world.fired[fault] += 1
        return None

    def watch_once(self, fault=None):
        def turn(memory):
            words = secrets_in(self.folder)
            memory._engine.reconcile()
            memory.upkeep()
            self.had |= words

        self.run(turn, fault)

    def kill(self):
        """End the process with none of the work that `close` does."""
        if self._memory is not None and self._memory._engine._indices is not None:
            self._memory._engine._indices.writer.close()
            self._memory._engine._indices.catalog.close()
        self._memory = None

    def back_up(self):
        self.replica.scan()
        self.backups += [(path, self.replica.versions[path].content) for path in self.own_logs()]

    def own_logs(self):
        tag = json.loads((self.home / "device.json").read_bytes())["tag"]
        return [
            path
            for path, version in sorted(self.replica.versions.items())
            if version.content and f".{tag}." in path and path not in self.replica.evicted
        ]

    def unmount(self, *, leave_mount_point):
        self.folder.rename(self._away)
        if leave_mount_point:
            self.folder.mkdir()
        self.is_mounted = False

    def mount(self):
        if self.folder.exists():
            assert not list(self.folder.iterdir()), "written to while unmounted"
        self._away.rename(self.folder)
        self.is_mounted = True

    def clone(self, name, *, twin):
        """Copy the whole disk. A twin cannot tell, so it goes on under the same tag."""
        self.kill()
        copy = Device(name, self._world)
        shutil.copytree(self.folder.parent, copy.folder.parent)
        home = Home(copy.home)
        home.state_path(self.folder).rename(home.state_path(copy.folder))
        old_tag, new_tag = Home(self.home).device, home.device
        assert new_tag != old_tag, "a home copied to another path kept its tag"
        if twin:
            identity = copy.home / "device.json"
            identity.write_text(identity.read_text().replace(new_tag, old_tag))
        for known in ("versions", "evicted", "half_written", "_cut_short"):
            setattr(copy.replica, known, dict(getattr(self.replica, known)))
        copy.skew, copy.had = self.skew, set(self.had)
        return copy
