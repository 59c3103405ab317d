"""One seeded history: writes and faults in any order, then healing, then the verdict."""

from collections import Counter
from random import Random

from pps_sync import Memory
from simulation.devices import Device
from simulation.oracles import Ledger, marks_in
from simulation.providers import PROVIDERS, Content, is_never_uploaded

STEPS = 50
MOST_DEVICES = 5
MOST_ROUNDS = 10  # of delivery and upkeep, after which devices that still write never settle

_START = 1_773_144_000_000
_JUMPS = (-86_400_000, -7_200_000, -60_000, 60_000, 7_200_000, 86_400_000)

FAULTS = (
    *("partition", "late delivery", "partial delivery", "half-written file"),
    *("file delivered again", "skewed clock", "clock jump", "cloned home", "twin"),
    *("own log evicted", "own log rolled back", "unmounted", "written while unmounted"),
    *("full disk", "crash", "note edit", "forget"),
    *("syncthing: copy pruned", "syncthing: name collision"),
    *("icloud: loser hidden", "icloud: numbered copy"),
    *(f"{p.__name__}: {kind} conflict" for p in PROVIDERS for kind in ("log", "note")),
)


class World:
    """Events and a person's edits, under every fault."""

    def __init__(self, seed, root, trace, machine):
        self.root, self.trace = root, trace
        self.rng, self.machine = Random(seed), machine
        self.provider = PROVIDERS[seed % len(PROVIDERS)]
        self.now, self.fired, self.digest = _START, Counter(), None
        self.devices, self.twins = [], []
        self.cut_off = set()
        self.in_flight = []  # (sender, receiver, what was offered then)
        self.acknowledged = {}  # id -> the event as its writer was told
        self.unwanted = set()  # ids that someone tried to forget or purge
        self.ledger = Ledger()

    def run(self):
        """What went wrong, if anything."""
        self.trace(f"provider: {self.provider.__name__}")
        self.live()
        self.heal()
        return self.settle() or self.judge()

    def end(self):
        for device in self.devices:
            device.kill()

    def set_up(self, device):
        """The default settings will do."""

    def weights(self):
        return {
            **{self.write: 30, self.forget: 3, self.edit_note: 5, self.watch: 7},
            **{self.deliver: 22, self.send_late: 4, self.deliver_late: 6, self.partition: 3},
            **{self.jump_clock: 2, self.clone: 1, self.evict: 3, self.roll_back: 4},
            self.unmount_or_mount: 3,
        }

    def live(self):
        rng = self.rng
        for name in "abc"[: rng.choice((2, 2, 3))]:
            device = Device(name, self)
            if rng.random() < 0.4:
                device.skew = rng.choice(_JUMPS)
                self.fired["skewed clock"] += 1
            with self.machine.running(device.clock):
                Memory.init(device.folder, home=device.home)
            self.set_up(device)
            self.devices.append(device)
        weights = self.weights()
        steps = rng.choices(list(weights), list(weights.values()), k=STEPS)
        steps.insert(rng.randrange(8), self.clone)  # so there are always three devices or more
        for step in steps:
            self.now += rng.randrange(1, 5_000)
            device = rng.choice(self.devices + self.twins)  # twins are where logs conflict
            self.trace(f"{device.name}: {step.__name__} (clock {device.skew / 1000:+.0f} s)")
            step(device)

    # What people and programs do

    def _fault(self):
        return self.rng.choices((None, "crash", "full disk"), (8, 1, 1))[0]

    def _record(self, device, action):
        fault = self._fault()
        event = device.run(action, fault)
        self.trace(f"    {event or fault}")
        if event:
            self.acknowledged[event["id"]] = event
            self.fired["written while unmounted"] += not device.is_mounted
        if device.is_mounted:
            device.back_up()
        return event

    def write(self, device):
        text, ns = f"{device.name} at {self.now}", self.rng.choice(["personal"] * 7 + ["work"])
        self._record(device, lambda memory: memory.log.add(text, ns=ns))

    def forget(self, device):
        if notes := [id for id, event in self.acknowledged.items() if event["kind"] == "note"]:
            event = {"kind": "forget", "target": self.rng.choice(notes)}
            self.unwanted.add(event["target"])
            if self._record(device, lambda memory: memory._store.events.append([event])[0]):
                self.fired["forget"] += 1

    def edit_note(self, device):
        if device.is_mounted:
            path = device.folder / "knowledge/plan.md"
            text = path.read_bytes() if path.exists() else b"# Plan\n"
            text += f"\n{device.name} thought of this at {self.now}.\n".encode()
            device.replica.put("knowledge/plan.md", Content(device.clock() * 10**6, text))
            self.fired["note edit"] += 1

    def watch(self, device):
        device.watch_once(self._fault())

    # What the sync tool does

    def _peer(self, device):
        return self.rng.choice([d for d in self.devices + self.twins if d is not device])

    def _can_reach(self, sender, receiver):
        if (sender.name in self.cut_off) != (receiver.name in self.cut_off):
            self.fired["partition"] += 1
            return False
        return sender.is_mounted and receiver.is_mounted

    def deliver(self, receiver):
        sender = self._peer(receiver)
        if not self._can_reach(sender, receiver):
            return
        sender.replica.scan()
        receiver.replica.scan()
        offer, how = sender.replica.offer(), self.rng.choice(("all", "all", "all", "some", "half"))
        self.trace(f"    {how} from {sender.name}")
        if how == "some":
            some = {path: v for path, v in offer.items() if self.rng.random() < 0.5}
            self.fired["partial delivery"] += len(some) < len(offer)
            offer = some
        receiver.replica.receive(offer, interrupted=how == "half")

    def send_late(self, sender):
        if sender.is_mounted:
            sender.replica.scan()
            self.in_flight.append((sender, self._peer(sender), sender.replica.offer()))

    def deliver_late(self, _):
        """The offer stays in flight, so it may come again, and after newer ones."""
        if self.in_flight:
            sender, receiver, offer = self.rng.choice(self.in_flight)
            if self._can_reach(sender, receiver):
                self.trace(f"    from {sender.name} to {receiver.name}")
                self.fired["late delivery"] += 1
                receiver.replica.scan()
                receiver.replica.receive(offer, again=True)

    def partition(self, device):
        self.cut_off ^= {device.name}

    # What goes wrong on one device

    def jump_clock(self, device):
        device.skew += self.rng.choice(_JUMPS)
        self.fired["clock jump"] += 1

    def clone(self, device):
        if len(self.devices) < MOST_DEVICES:
            if not device.is_mounted:
                device.mount()
            twin = self.rng.random() < 0.75
            with self.machine.running(device.clock):
                self.devices.append(device.clone("abcde"[len(self.devices)], twin=twin))
            self.trace(f"    to {self.devices[-1].name}, twin: {twin}")
            self.twins += [device, self.devices[-1]] if twin else []
            self.fired["twin" if twin else "cloned home"] += 1

    def evict(self, device):
        if device.is_mounted:
            device.replica.scan()
            if logs := device.own_logs():
                device.replica.evict(self.rng.choice(logs))
                self.fired["own log evicted"] += 1

    def roll_back(self, device):
        if device.is_mounted:
            device.replica.scan()
            now = {path: device.replica.versions[path].data for path in device.own_logs()}
            if older := [(p, old) for p, old in device.backups if now.get(p, old.data) != old.data]:
                path, content = self.rng.choice(older)
                self.trace(f"    {path} to {len(content.data)} bytes of {content.mtime}")
                # A twin's crystal may have had the name. Then this step overwrites it, not a purge.
                self.ledger.dropped |= marks_in(now[path]) - marks_in(content.data)
                device.replica.put(path, content)
                self.fired["own log rolled back"] += 1

    def unmount_or_mount(self, device):
        if away := [d for d in self.devices if not d.is_mounted]:
            away[0].mount()
        else:
            device.unmount(leave_mount_point=self.rng.random() < 0.5)
            self.fired["unmounted"] += 1

    # The end

    def heal(self):
        for device in self.devices:
            if not device.is_mounted:
                device.mount()
            device.replica.scan()
            device.replica.finish_downloads()

    def settle(self):
        """Deliver everything and let each watcher run, until nothing changes any more."""
        for _ in range(MOST_ROUNDS):
            self.now += 60_000
            self._deliver_everything()
            stale = [d for d in self.devices if d.changes_seen != d.replica.changes]
            if not stale:
                return []
            for device in stale:
                device.changes_seen = device.replica.changes
                device.watch_once()
                device.replica.scan()
        return [f"still writing after {MOST_ROUNDS} rounds"]

    def _deliver_everything(self):
        first, *others = replicas = [device.replica for device in self.devices]
        for other in others:
            first.receive(other.offer())
        for other in others:
            other.receive(first.offer())
        # A note that only one device holds rightly changes its digest, so its owner tidies up.
        for replica in replicas:
            for path, version in list(replica.versions.items()):
                if version.content and is_never_uploaded(path) and path.endswith(".md"):
                    self.ledger.dropped |= marks_in(version.data)
                    replica.put(path, None)
                    replica.scan()

    def judge(self):
        rebuilt = Device("rebuilt", self)  # a new home on one of the folders
        rebuilt.folder = self.rng.choice(self.devices).folder
        self.devices.append(rebuilt)
        failures, digests = [], {}
        for device in self.devices:
            events, digests[device.name] = device.run(_contents)
            failures += [f"{what} on {device.name}" for what in self._faults_in(events)]
        folders = [device.folder for device in self.devices]
        failures += sorted({what for folder in folders for what in self.ledger.lost_lines(folder)})
        for device in self.devices:
            if any(self.ledger.leaks(root := self.root / device.name)):
                reported = device.run(_notes_in_doubt)
                failures += self.ledger.leaks(root, had=device.had, reported=reported)
                self.fired["history left to a person"] += 1
        if len(set(digests.values())) > 1:
            failures.append(f"digests differ: {digests}")
        self.digest = digests["rebuilt"]
        if failures:
            for path, version in sorted(self.devices[0].replica.versions.items()):
                self.trace(f"{path}: {version.content}")
        return failures

    def is_as_told(self, shown, told):
        return shown == told

    def _faults_in(self, events):
        """An event that was never acknowledged may be there or not, but only once."""
        shown = {event.get("id"): event for event in events}
        forgotten = {event["target"] for event in events if event["kind"] == "forget"}
        # A purge that was cut short is still carried out, if its request was written.
        self.ledger.purged |= {e["target"] for e in events if e.get("purge")} & self.unwanted
        yield from (f"purged but shown: {id}" for id in sorted(self.ledger.purged & shown.keys()))
        for id, event in self.acknowledged.items():
            if id in forgotten - self.unwanted:
                yield f"removed unasked: {id}"
            elif id in forgotten and id in shown:
                yield f"forgotten but shown: {id}"
            elif id not in forgotten and id not in shown:
                yield f"lost: {id}"
            elif id not in forgotten and not self.is_as_told(shown[id], event):
                yield f"changed: {id}"
        said = Counter(e["text"] if e["kind"] == "note" else e.get("id") for e in events)
        yield from (f"doubled: {what!r}" for what, times in said.items() if times > 1)


def _notes_in_doubt(memory):
    problems = memory.status().problems
    return {problem.path for problem in problems if "its history here may" in problem.message}


def _contents(memory):
    return memory.log.show(), memory._engine.read(lambda indices: indices.catalog.digest())
