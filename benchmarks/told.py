"""Scores what the real hooks tell an agent: each probe opens a new session on the same history."""

import json
import math
import re
import shutil
import statistics
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import PPS, Figure, device, run, writable_copy
from benchmarks.told_history import lay_out, repository, transcript_path

Probe = dict[str, str]

_TARGETS = {"real": (0.65, 0.90), "b": (0.80, 0.85)}  # right, quiet
_THROUGH_THE_HOOK = 30  # the newest sessions; older ones are imported


class Device:
    """A folder and a home, both below `state`."""

    def __init__(self, work: Path) -> None:
        self.work, self.state = work, work / "state"
        self.folder = self.state / "memory"
        self.env = device(self.folder, self.state / "home")
        self.env["CLAUDE_CONFIG_DIR"] = str(work / "claude")

    def pps(self, *arguments: object) -> None:
        run([PPS, *map(str, arguments)], self.env)

    def hook(self, event: str, repo: Path, session: str, **fields: str) -> str:
        call = {"hook_event_name": event, "session_id": session, "cwd": str(repo), **fields}
        call["transcript_path"] = str(transcript_path(self.work, repo, session))
        output = run([PPS, "hook"], self.env, json.dumps(call)).stdout
        return str(output and json.loads(output)["hookSpecificOutput"]["additionalContext"])

    def remember(self, scenario: Path) -> None:
        self.pps("init", self.folder)
        transcripts = lay_out(scenario, self.work)
        if older := transcripts[:-_THROUGH_THE_HOOK]:
            (self.work / "older").mkdir()
            for path, _ in older:
                shutil.copy(path, self.work / "older")
            self.pps("import", self.work / "older")
        for path, repo in transcripts[-_THROUGH_THE_HOOK:]:
            self.hook("Stop", repo, path.stem)
        for command in ("index", "reflect", "index"):
            self.pps(command)

    def answers(self, probes: list[Probe]) -> Iterator[tuple[Probe, str, str]]:
        """What is told at start-up, and with the prompt. No probe sees an earlier one."""
        kept = shutil.copytree(self.state, self.work / "kept")
        for probe in probes:
            repo, session = repository(self.work, probe["repo"]), str(uuid.uuid4())
            opening = self.hook("SessionStart", repo, session, source="startup")
            given = self.hook("UserPromptSubmit", repo, session, prompt=probe["prompt"])
            yield probe, opening, given
            shutil.rmtree(self.state)
            shutil.copytree(kept, self.state)


def measure(source: Path, scratch: Path, vault: Path | None) -> Iterator[Figure]:
    """With `vault`, the same prompts are also put to a folder that holds only those notes."""
    everything: list[Probe] = []
    for path in sorted(source.glob("*/probes.json")):
        name, probes = path.parent.name, json.loads(path.read_bytes())
        everything += probes
        ours = Device(scratch.resolve() / name)
        ours.remember(path.parent)
        yield from _figures(name, list(ours.answers(probes)))
    if vault:
        ours = Device(scratch.resolve() / "vault")
        writable_copy(vault, ours.folder)
        ours.pps("init", ours.folder)
        ours.pps("index")
        share = statistics.mean(bool(given) for _, _, given in ours.answers(everything))
        yield Figure("Prompts that get a page of the vault", share, at_most=0.099)


def _figures(name: str, answers: list[tuple[Probe, str, str]]) -> Iterator[Figure]:
    right, quiet = _TARGETS.get(name, (None, None))
    verdicts = Counter(_verdict(*answer) for answer in answers if answer[0]["kind"] != "quiet")
    silences = [not given for probe, _, given in answers if probe["kind"] == "quiet"]
    yield Figure(f"{name}: right", verdicts["right"] / verdicts.total(), at_least=right)
    yield Figure(f"{name}: quiet", statistics.mean(silences), at_least=quiet)
    yield Figure(f"{name}: outdated", verdicts["outdated"], at_most=1)
    yield Figure(f"{name}: foreign", verdicts["foreign"], at_most=0)
    longest = max(len(opening) for _, opening, _ in answers)
    yield Figure(f"{name}: start-up, the longest", longest, "characters", at_most=4_000)
    mean = statistics.mean([len(given) for _, _, given in answers if given] or [0])
    yield Figure(f"{name}: with a prompt, mean", mean, "characters", at_most=2_000)


def _verdict(probe: Probe, *texts: str) -> str:
    def at(key: str, text: str) -> float:
        found = re.search(probe[key], text, re.IGNORECASE) if key in probe else None
        return found.start() if found else math.inf

    if any(at("outdated", text) < at("want", text) for text in texts):
        return "outdated"
    if any(at("foreign", text) < math.inf for text in texts):
        return "foreign"
    return "right" if any(at("want", text) < math.inf for text in texts) else "missed"
