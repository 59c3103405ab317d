"""Histories that add what agents leave: captured conversations."""

import json
from contextlib import suppress

from pps_sync.formats.events import derived_id
from pps_sync.formats.times import iso
from simulation.everything import SECRETS, SESSIONS, WholeWorld
from simulation.history import STEPS

AGENT_ACTIONS = (
    *("captured message", "captured action", "captured session_context", "captured session_origin"),
    *("purge of a text", "purge of a session"),
    *("purged message", "purged action", "purged session_context"),
)

_CHECKOUT = "/gone/pier"


class AgentsWorld(WholeWorld):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._transcripts = {session: [] for session in SESSIONS}
        self._captured = set()  # ids

    def themes(self):
        notes, purges, documents = super().themes()
        purges |= {self.purge_text: 2, self.purge_session: 1, self.capture: 3}
        forgetting = {self.purge: 7, self.purge_text: 3, self.add_crystals: 6}
        captures = {self.capture: 16, self.say: 7, self.reflect: 6, self.purge_session: 6}
        return notes, purges, documents, forgetting | captures

    def capture(self, device):
        """Any device may read a transcript, as an import does, and again after a purge."""
        session = self.rng.choice(SESSIONS)
        lines = self._transcripts[session]
        if not lines or self.rng.random() < 0.7:
            self._converse(session, lines)
        file = self.root / "transcripts" / f"{session}.jsonl"
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        how = {"session": session, "transcript": file}
        for event in self._attempt(device, lambda memory: memory.capture.replies(**how)) or ():
            self.acknowledged[event["id"]] = event
            self._captured.add(event["id"])
            self.fired[f"captured {event['kind']}"] += 1
            if event["text"]:
                self._messages[event["id"]] = event["text"]
        if device.is_mounted:
            device.back_up()

    def is_as_told(self, shown, told):
        """Each device that captures a line gives it its own next free millisecond."""
        if told["id"] in self._captured and abs(shown["t"] - told["t"]) < STEPS:
            shown = shown | {"t": told["t"]}
        if told["kind"] == "project_identity" and shown["t"] < told["t"]:
            shown = shown | {"t": told["t"]}  # each conversation may write it; the first counts
        return shown == told

    def _converse(self, session, lines):
        """A prompt, a tool call and a reply. One secret may be in all three."""

        def add(role, block):
            line = {"type": role, "message": {"content": [block]}, "sessionId": session}
            line |= {"uuid": f"{session}-{len(lines)}", "timestamp": iso(self.now + len(lines))}
            line |= {"parentUuid": lines[-1]["uuid"] if lines else None}
            lines.append(line | {"cwd": _CHECKOUT, "gitBranch": "main"})
            return line["uuid"]

        def holds(word, *key):
            self.ledger.secrets[derived_id("personal", "claude-code", *key)] = word

        def speak(role, text, word):
            add(role, {"type": "text", "text": text.format(word)})
            holds(word, session, role, text.format(word), "1")

        first = self._new_secret()
        second, third = (self.rng.choice((first, self._new_secret())) for _ in range(2))
        speak("user", self.rng.choice(SECRETS), first)
        tool, field, subject = self.rng.choice(
            (
                ("Bash", "command", f"./unlock harbour {second}"),
                ("Write", "file_path", f"{_CHECKOUT}/doors/{second}.txt"),
            )
        )
        call = {"type": "tool_use", "id": f"call-{len(lines)}", "name": tool}
        uuid = add("assistant", call | {"input": {field: subject}})
        add("user", {"type": "tool_result", "tool_use_id": call["id"], "content": "ok"})
        holds(second, uuid, call["id"], subject)
        speak("assistant", "I plan to try {} on the harbour door tomorrow.", third)

    def purge_text(self, device):
        if known := [id for id in self._within_reach(device) if id in self.ledger.secrets]:
            word = self.ledger.secrets[self.rng.choice(known)]
            self._purge_all(device, "text", word, lambda event: word in event["text"])

    def purge_session(self, device):
        session = self.rng.choice(SESSIONS)
        self._purge_all(device, "session", session, lambda event: event.get("sessionId") == session)

    def _purge_all(self, device, by, value, is_meant):
        """It must reach every such event in this folder, and may reach those held elsewhere."""
        self.trace(f"    {value}")
        self.unwanted |= {id for id, event in self.acknowledged.items() if is_meant(event)}
        meant = {event["id"]: event["kind"] for event in logged(device.folder) if is_meant(event)}
        self.unwanted |= meant.keys()  # a crash may have kept one from being acknowledged so far
        if self._purged(device, **{by: value}):
            self.ledger.purged |= meant.keys()
            self.fired.update([f"purge of a {by}", *(f"purged {kind}" for kind in meant.values())])


def logged(folder):
    """The whole lines of a folder's logs, read without the product."""
    for path in sorted(folder.glob("memory/log/[0-9]*.jsonl")):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                yield json.loads(line)
