"""A sync tool: each replica keeps a version vector for every file of one real directory."""

import os
from typing import NamedTuple

from simulation.oracles import marks_in
from simulation.providers import GO_BY_TIME, Clash, Content, is_never_uploaded


class Version(NamedTuple):
    vector: dict[str, int]
    content: Content | None  # None: deleted

    @property
    def data(self):
        return self.content and self.content.data

    def includes(self, other):
        return all(self.vector.get(name, 0) >= count for name, count in other.vector.items())


NEVER_SEEN = Version({}, None)


def _merged(one, other):
    return {name: max(one.get(name, 0), other.get(name, 0)) for name in one | other}


class Replica:
    def __init__(self, name, root, clock, world):
        self.name, self.root, self.provider = name, str(root), world.provider
        self.clock, self.rng, self.fired = clock, world.rng, world.fired
        self.ledger, self.trace = world.ledger, world.trace
        self.versions = {}
        self.evicted = {}  # path -> its placeholder
        self.half_written = {}  # path -> the bytes that have arrived
        self._cut_short = {}  # the bytes of a half-written file -> all of them
        self.changes = 0

    def scan(self):
        """Turn what has changed on disk into new versions."""
        found = dict(self._walk(""))
        for path in sorted(found.keys() | self.versions.keys()):
            content = found.get(path)
            data = content and content.data
            if path in self.evicted and content is None:
                continue
            if path in self.half_written and data == self.half_written[path]:
                continue
            self._forget_transfers(path)
            known = self.versions.get(path, NEVER_SEEN)
            is_saved_again = self.provider in GO_BY_TIME and content != known.content
            if data != known.data or is_saved_again:
                self.versions[path] = Version(self._next(known.vector), content)
                self.changes += 1

    def offer(self):
        return {path: v for path, v in self.versions.items() if not is_never_uploaded(path)}

    def receive(self, offer, *, interrupted=False, again=False):
        """Take in another replica's versions, however old they are. Scan first."""
        for path, theirs in sorted(offer.items()):
            ours = self.versions.get(path, NEVER_SEEN)
            if ours.data == theirs.data:
                self.versions[path] = ours._replace(vector=_merged(ours.vector, theirs.vector))
                if again and ours.content:
                    self.fired["file delivered again"] += 1
                    self._store(path, self.versions[path])
            elif ours.includes(theirs) == theirs.includes(ours):
                self._resolve(path, ours, theirs)
            elif ours.includes(theirs):
                continue
            elif interrupted and theirs.content and path not in self.evicted:
                self._write_half(path, theirs.data)
                return
            else:
                self._store(path, theirs)

    def evict(self, path):
        directory, _, name = path.rpartition("/")
        stand_in = self.rng.choice((".{}.icloud", "{}.nextcloud")).format(name)
        self.put(f"{directory}/{stand_in}", Content(self.clock() * 10**6, b" "))
        self.put(path, None)
        self.half_written.pop(path, None)
        self.evicted[path] = f"{directory}/{stand_in}"

    def finish_downloads(self):
        for path in self.evicted | self.half_written:
            self._forget_transfers(path)
            self._store(path, self.versions.get(path, NEVER_SEEN))

    def yet_to_arrive(self, data):
        """The marks that these bytes lack, if they are a half-written file."""
        return marks_in(self._cut_short.get(data, data)) - marks_in(data)

    def put(self, path, content):
        """Replace or delete a file on disk, without telling the sync tool."""
        target = f"{self.root}/{path}"
        self.changes += 1
        if os.path.exists(target):
            os.unlink(target)
        if content is not None:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as file:
                file.write(content.data)
            os.utime(target, ns=(content.mtime, content.mtime))

    def _resolve(self, path, ours, theirs):
        if ours.content is None or theirs.content is None:
            outcome = {path: ours.content or theirs.content}  # an edit beats a deletion
        else:
            taken = {name for name, version in self.versions.items() if version.content}
            sides = (ours.content, theirs.content)
            outcome = self.provider(
                Clash(path, *sides, taken, self.name, self.clock(), self.rng, self.fired)
            )
            kind = "log" if path.startswith("memory/log/") else "note"
            self.fired[f"{self.provider.__name__}: {kind} conflict"] += 1
            self.trace(f"    conflict on {self.name}: {path} -> {list(outcome)}")
            self._excuse(sides, outcome)
        for name, content in outcome.items():
            vector = self.versions.get(name, NEVER_SEEN).vector
            if name == path:
                vector = _merged(vector, theirs.vector)
            self._store(name, Version(self._next(vector), content))

    def _excuse(self, sides, outcome):
        """A line that the sync tool itself throws away is not the product's loss."""
        replaced = [self.versions.get(name, NEVER_SEEN).content for name in outcome]
        before = marks_in(*(content.data for content in (*sides, *replaced) if content))
        after = marks_in(*(content.data for content in outcome.values() if content))
        self.ledger.dropped |= before - after

    def _store(self, path, version):
        self.versions[path] = version
        if path not in self.evicted or version.content is None:
            self._forget_transfers(path)
            self.put(path, version.content)

    def _write_half(self, path, data):
        """In place, as old rclone does. The tool knows that this is no edit."""
        self.fired["half-written file"] += 1
        self.half_written[path] = data[: self.rng.randrange(len(data) or 1)]
        self._cut_short[self.half_written[path]] = data
        self.put(path, Content(self.clock() * 10**6, self.half_written[path]))

    def _forget_transfers(self, path):
        self.half_written.pop(path, None)
        if path in self.evicted:
            self.put(self.evicted.pop(path), None)

    def _next(self, vector):
        return vector | {self.name: vector.get(self.name, 0) + 1}

    def _walk(self, prefix):
        for entry in list(os.scandir(f"{self.root}/{prefix}")):
            if entry.is_dir():
                yield from self._walk(f"{prefix}{entry.name}/")
            elif not (entry.name.startswith(".") or entry.name.endswith(".nextcloud")):
                with open(entry.path, "rb", buffering=0) as file:
                    yield prefix + entry.name, Content(entry.stat().st_mtime_ns, file.read())
