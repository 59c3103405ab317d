"""Histories that add lessons: remembered, learned by a scripted LLM, edited, deleted and purged."""

import json
import re
from collections import defaultdict
from unittest.mock import patch

from pps_sync.layers.lessons.lessons import Lessons
from pps_sync.reflect.lessons.due import IDLE_MS
from simulation.agents import AgentsWorld, logged
from simulation.everything import SETTINGS
from simulation.providers import Content

LESSON_ACTIONS = (
    *("remembered", "corrected", "lesson learned", "lesson replaced", "lesson absorbed"),
    *("lesson edited", "lesson deleted", "lesson purged", "lesson purged with its turn"),
)

_SECRET = re.compile(r"vault\d{4}q")
_ID = re.compile(r"/lessons/.*\.([0-9a-f]{10})\.")


class ScriptedLlm:
    """Makes a rule of each secret that the user gave. Some take a standing lesson's place."""

    name = destination = "scripted"
    usual_context_tokens = 32_000

    def __init__(self, world):
        self._world = world

    def complete(self, prompt, most_tokens):
        standing = re.findall(r"(?m)^\((\d+)\) rule \S+ Ask for (.*)", prompt.material)
        lessons = []
        for number, said in re.findall(r"(?m)^\[(\d+)\] User: (.*)", prompt.material):
            for word in _SECRET.findall(said):
                lesson = {"kind": "rule", "text": f"Ask for {word}.", "when": word}
                how = self._world.rng.choice(("replaces", "absorbs", None)) if standing else None
                if how:
                    old, text = standing.pop()
                    kept = f" {' '.join(_SECRET.findall(text))}" * (how == "absorbs")
                    lesson |= {how: [int(old)], "text": f"Ask for {word}{kept}."}
                    self._world.fired["lesson absorbed" if kept else "lesson replaced"] += 1
                lessons.append(lesson | {"lines": [int(number)], "quote": said, "everywhere": True})
        outcome = " ".join(lesson["when"] for lesson in lessons)
        return json.dumps({"title": "Keys", "outcome": outcome, "lessons": lessons})


class LessonsWorld(AgentsWorld):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._corrects = {}  # remembered id -> the first record of its chain of corrections
        self._marks = defaultdict(set)  # by lesson id
        self._deleted = set()  # ids

    def run(self):
        with (
            patch("pps_sync.reflect.lessons.learner.lessons_backend", lambda *_: ScriptedLlm(self)),
            patch.object(Lessons, "_turns_saying", lambda *_: []),  # it needs the keyword index
        ):
            return super().run()

    def set_up(self, device):
        super().set_up(device)
        device.kill()  # so that it reads its settings again
        (device.home / "settings.toml").write_text(f'{SETTINGS}writer = "agent"\n')

    def themes(self):
        notes, purges, *others = super().themes()
        changes = {self.edit_lesson: 4, self.delete_lesson: 2, self.purge_lesson: 2}
        changes |= {self.purge: 7, self.purge_text: 3}
        corrections = {self.remember: 25, self.say: 3, self.reflect: 3, self.add_crystals: 6}
        learning = {self.capture: 12, self.learn: 16, self.purge_session: 2, self.resolve: 2}
        return (
            notes,
            purges | {self.remember: 3},
            *others,
            changes | corrections,
            changes | learning,
        )

    def _within_reach(self, device):
        held = _lessons_in(device).keys() & self._messages.keys()
        return sorted(held.union(super()._within_reach(device)))

    def _new_mark(self):
        return f"kept{next(self._numbers):04}z"

    def _keep(self, mark, id, what, device):
        self.ledger.lines[mark] = f"{what} on {device.name}"
        self._marks[id].add(mark)
        self.fired[what] += 1

    def remember(self, device):
        known = self._within_reach(device)
        old = self.rng.choice(known) if known and self.rng.random() < 0.6 else None
        word, mark, first = self._new_secret(), self._new_mark(), self._corrects.get(old, old)
        text = f"The gate {mark} opens with {word}."
        if old:  # it also outdates the corrections that stand in its place
            self.unwanted |= {old, *(id for id, of in self._corrects.items() if of == first)}
        how = {"everywhere": True, "replaces": old}
        if kept := self._attempt(device, lambda memory: memory.remember(text, **how)):
            if kept.path.endswith(".md"):
                self._keep(mark, kept.id, "corrected" if old else "remembered", device)
            else:  # it waits in the home, as an event
                event = {"t": kept.t, "kind": "remembered", "ns": kept.ns, "text": text}
                self.acknowledged[kept.id] = event | {"id": kept.id}
                self.acknowledged[kept.id] |= {"replaces": old} if old else {}
            self._corrects[kept.id] = first or kept.id
            self._messages[kept.id], self.ledger.secrets[kept.id] = text, word
        if device.is_mounted:
            device.back_up()

    def learn(self, device):
        before = _lessons_in(device).keys()
        self.now += IDLE_MS
        self.reflect(device)
        self.fired["lesson learned"] += len(_lessons_in(device).keys() - before)

    def _any_lesson(self, device):
        """The id and path of a lesson that has arrived whole, or two Nones."""
        whole = _lessons_in(device).items()
        whole = [(id, path) for id, path in whole if path not in device.replica.half_written]
        return self.rng.choice(whole) if whole else (None, None)

    def edit_lesson(self, device):
        id, path = self._any_lesson(device)
        if id:
            text = (
                device.folder / path
            ).read_bytes() + f"\nAnd {(mark := self._new_mark())}.\n".encode()
            self.trace(f"    {path}: {mark}")
            device.replica.put(path, Content(device.clock() * 10**6, text))
            self._keep(mark, id, "lesson edited", device)

    def delete_lesson(self, device):
        id, path = self._any_lesson(device)
        if id:
            self.trace(f"    {path}")
            self._deleted.add(id)
            device.replica.put(path, None)
            self.fired["lesson deleted"] += 1

    def purge_lesson(self, device):
        if id := self._any_lesson(device)[0]:
            self.unwanted.add(id)
            if self._purged(device, id=id):
                self.ledger.purged.add(id)
                self.fired["lesson purged"] += 1

    def _purge_all(self, device, by, value, is_meant):
        meant = {id for id in self._corrects if is_meant({"text": self._messages[id]})}
        self.unwanted |= meant
        super()._purge_all(device, by, value, is_meant)

    def judge(self):
        """Every device must list the same lessons, and all that nobody chose to drop."""
        folder = self.devices[0].folder
        purged = {event["target"] for event in logged(folder) if event.get("purge")}
        with_turns = {id for id in purged - self.unwanted if len(id) == 10} - self._corrects.keys()
        self.fired["lesson purged with its turn"] += len(with_turns)
        self.ledger.purged |= purged & self.unwanted
        for id in self._deleted | with_turns | (purged & self.unwanted):
            self.ledger.dropped |= self._marks[id]
        failures = super().judge()
        listed = [device.run(lambda memory: memory.lessons.list()) for device in self.devices]
        if any([one.text for one in each] != [one.text for one in listed[0]] for each in listed):
            failures.append("lessons differ")
        stands = {lesson.id for lesson in listed[0]}
        wanted = self._corrects.keys() - self.unwanted - self._deleted
        wanted = {id for id in wanted if not self._marks[id] & self.ledger.dropped}
        failures += [f"lesson does not stand: {id}" for id in sorted(wanted - stands)]
        held = _lessons_in(self.devices[0])
        return failures + [f"purged lesson left: {id}" for id in sorted(purged & held.keys())]


def _lessons_in(device):
    """The path of each lesson's file, by its id, read without the product."""
    paths = (path.relative_to(device.folder).as_posix() for path in device.folder.rglob("*.md"))
    return {named[1]: path for path in sorted(paths) if (named := _ID.search(path))}
