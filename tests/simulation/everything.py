"""Histories that add every kind of memory, resolves and purges to the log's faults."""

from itertools import count

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, NotFound
from simulation.history import World
from simulation.oracles import marks_in, secrets_in

ACTIONS = (
    *("crystal", "crystal rotated", "crystal quotes a secret", "reflection", "anchor"),
    *("inventory", "decision", "line added", "line changed", "line deleted"),
    *("merged", "kept both", "kept one", "purge", "purge of a short message"),
)
# A few turns make reflection due, and no masking spares a purge its work.
SETTINGS = "crystal_turns = 1\nsummary_turns = 2\nmask_credentials = false\n"
SECRETS = (
    "We decided to use {} as the password of the Harbour server.",
    "Remember that my door code is Zq*{}_x and I never change it.",
    'I prefer the key "{}" for Postgres, because the old one leaked.',
)
SESSIONS = ("morning", "evening")
REFUSALS = (FileChanged, FolderUnavailable, InvalidInput, NotFound)

_NOTE = "knowledge/plan.md"
_FIRST_MARKS = [f"kept{number}z" for number in range(9000, 9006)]


class WholeWorld(World):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._numbers = count()
        self._messages = {}  # id -> text, of what may be purged

    def set_up(self, device):
        (device.home / "settings.toml").write_text(SETTINGS)
        plan = "".join(f"- Think of {mark}.\n" for mark in _FIRST_MARKS)
        device.run(lambda memory: memory.notes.write(_NOTE, f"# Plan\n{plan}"))
        self.ledger.lines |= dict.fromkeys(_FIRST_MARKS, "there from the start")

    def themes(self):
        notes = {self.edit_line: 30, self.resolve: 40, self.deliver: 40}
        purges = {self.say: 18, self.reflect: 10, self.add_crystals: 7, self.purge: 12}
        documents = {self.add_crystals: 10, self.save_anchor: 6, self.resolve: 8}
        documents |= {self.stock: 12, self.decide: 12}
        return notes, purges, documents

    def weights(self):
        """Each history dwells on one theme, so that its few steps meet each other."""
        themes = self.themes()
        weights = {step: weight / 2 for step, weight in super().weights().items()}
        weights |= {step: 1 for theme in themes for step in theme}
        weights |= {self.write: 4, self.edit_note: 0, self.deliver: 25}
        return weights | self.rng.choice(themes)

    def _attempt(self, device, action):
        """The action's result, or None. A refusal is allowed: it acknowledges nothing."""

        def refusable(memory):
            try:
                return action(memory)
            except REFUSALS as error:
                self.trace(f"    refused: {error}")
                return None

        fault = self._fault() if self.rng.random() < 0.5 else None
        result = device.run(refusable, fault)
        self.trace(f"    {fault if self.machine.struck else result!r:.400}")
        return result

    def _save(self, device, what, action):
        """`action` is given the memory and a new mark to write."""
        mark = f"kept{next(self._numbers):04}z"
        self.trace(f"    {mark}")
        if saved := self._attempt(device, lambda memory: action(memory, mark)):
            self.ledger.lines[mark] = f"{what} on {device.name}"
            self.fired[what] += 1
        return saved

    def _within_reach(self, device):
        """The messages that the logs in this folder mention."""
        logs = b"".join(path.read_bytes() for path in device.folder.glob("memory/log/*"))
        return [id for id in self._messages if id.encode() in logs]

    # Conversations, and what is made from them

    def _new_secret(self):
        return f"vault{next(self._numbers):04}q"

    def say(self, device):
        word, session = self._new_secret(), self.rng.choice(SESSIONS)
        text = self.rng.choice((*SECRETS, "Done.")).format(word)
        fields = {"kind": "message", "author": "Ana", "role": "user", "session_id": session}
        if event := self._record(device, lambda memory: memory.log.add(text, **fields)):
            self._messages[event["id"]] = text
            if word in text:
                self.ledger.secrets[event["id"]] = word

    def reflect(self, device):
        if done := self._attempt(device, lambda memory: memory.reflect()):
            self.fired["reflection"] += any(work.outcome == "done" for work in done.work)

    def add_crystals(self, device):
        known = [id for id in self._within_reach(device) if id in self.ledger.secrets]
        quoted = self.rng.choice(known) if known and self.rng.random() < 0.3 else None

        def add(memory, mark):
            text = f"The fence {mark} is done.\n"
            if quoted:
                memory._engine.reconcile()
                text += f"\nAna said: {memory.show(quoted).text}\n"
            return memory.crystals.add(text)

        for _ in range(self.rng.choice((1, 1, 3))):
            if self._save(device, "crystal", add):
                self.fired["crystal quotes a secret"] += bool(quoted)
                self.fired["crystal rotated"] += any(device.folder.glob("**/archived/*"))

    def forget(self, device):
        if notes := [id for id, event in self.acknowledged.items() if event["kind"] == "note"]:
            self.unwanted.add(id := self.rng.choice(notes))
            self.fired["forget"] += bool(self._attempt(device, lambda memory: memory.forget(id)))

    def purge(self, device):
        if known := self._within_reach(device):
            self.unwanted.add(id := self.rng.choice(known))
            self.trace(f"    {id}: {self._messages[id]}")
            if self._purged(device, id=id):
                self.ledger.purged.add(id)
                self.fired[
                    "purge" if id in self.ledger.secrets else "purge of a short message"
                ] += 1

    def _purged(self, device, **which):
        words = secrets_in(device.folder)
        if done := self._attempt(device, lambda memory: memory.forget(**which, purge=True)):
            device.had |= words
        return done

    # Documents

    def save_anchor(self, device):
        self._save(device, "anchor", lambda memory, mark: memory.anchors.save("Dawn", f"{mark}."))

    def stock(self, device):
        name = self.rng.choice(("kettle", "lamp"))

        def describe(memory, mark):
            memory._engine.reconcile()
            for item in memory.inventory.items():
                if item.name == name:  # a new description is meant to replace the one shown
                    self.ledger.dropped |= marks_in(item.description.encode())
            return memory.inventory.add(name, "things", description=f"It is {mark}.")

        self._save(device, "inventory", describe)

    def decide(self, device):
        key = self.rng.choice(("database", "licence"))
        self._save(
            device, "decision", lambda memory, mark: memory.projects.decide(key, mark, project="p")
        )

    def edit_line(self, device):
        path = device.folder / _NOTE
        lines = path.read_text().splitlines() if path.exists() else ["# Plan"]
        how = self.rng.choice(("added",) * 4 + ("changed", "deleted")) if lines[1:] else "added"
        if path.exists():  # whoever saves a half-written note gives up the rest of it
            self.ledger.dropped |= device.replica.yet_to_arrive(path.read_bytes())
        at = self.rng.randint(1, max(1, len(lines) - (how != "added")))
        end = at + (how != "added")
        self.ledger.dropped |= marks_in("".join(lines[at:end]).encode())

        def write(memory, mark):
            lines[at:end] = [] if how == "deleted" else [f"- Think of {mark}."]
            if how == "deleted":
                self.ledger.dropped.add(mark)
            self.trace(f"    {lines}")
            return memory.notes.write(_NOTE, "\n".join(lines), overwrite=True)

        self._save(device, f"line {how}", write)

    def resolve(self, device):
        self.deliver(device)  # as when a person comes back online and is told of conflicts
        how = self.rng.choice(("merged",) * 4 + ("kept both", "kept one"))

        def resolve(memory):
            memory._engine.reconcile()
            conflicts = memory.conflicts.list()
            self.trace(f"    {how}: {conflicts}")
            if how == "merged" or not conflicts:
                return memory.conflicts.resolve_all()
            conflict = self.rng.choice(conflicts)
            if how == "kept both":
                return [memory.conflicts.resolve(conflict, keep_both=True)]
            kept = self.rng.choice(conflict.versions)
            shown = marks_in(*(side.text.encode() for side in conflict.versions))
            self.ledger.dropped |= shown - marks_in(kept.text.encode())
            self.ledger.dropped |= device.replica.yet_to_arrive(kept.text.encode())
            return [memory.conflicts.resolve(conflict, keep=kept.number)]

        self.fired[how] += sum(result.resolved for result in self._attempt(device, resolve) or ())
