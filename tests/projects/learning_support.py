"""A small repository on disk that is learned again and again."""

import textwrap

import msgspec

from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.projects.learning.learn import learn_repository


class Repository:
    def __init__(self, folder):
        self.root, self.cache = folder / "orchard", folder / "cache"
        self.root.mkdir(parents=True)
        self.snapshot = None
        self.now = 0

    def write(self, files):
        for path, content in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            file.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)

    def learn(self, files=None, *, after=1000, force=False):
        self.write(files or {})
        self.now += after
        learned = learn_repository(
            self.root,
            project="orchard",
            device="laptop",
            previous=self.snapshot,
            cache=self.cache,
            now=self.now,
            force=force,
        )
        self.snapshot = msgspec.json.decode(msgspec.json.encode(learned.snapshot), type=Snapshot)
        return learned

    def __getitem__(self, qualified_name):
        (concept,) = [c for c in self.snapshot.concepts if c.qualified_name == qualified_name]
        return concept

    def types(self):
        return {c.qualified_name: c.type for c in self.snapshot.concepts if c.type != "module"}

    def related(self, qualified_name, relation):
        """Qualified names; what is outside the repository stands in angle brackets."""
        names = {concept.id: concept.qualified_name for concept in self.snapshot.concepts}
        targets = self[qualified_name].relations.get(relation, [])
        return {names.get(target, f"<{target}>") for target in targets}

    def changes(self, qualified_name):
        return [change.change for change in self[qualified_name].history]
