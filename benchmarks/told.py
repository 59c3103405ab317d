"""Scores what the real hooks tell an agent: each probe opens a new session on the same history.

python -m benchmarks.told SCENARIO [--writer WRITER] [--show]
"""

import json
import math
import re
import statistics
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.measuring import Figure
from benchmarks.told_device import Answer, Device, Json, workplace
from benchmarks.told_history import lay_out, repository, transcript_path

Probe = dict[str, str]
Trial = tuple[Probe, Answer, Answer]  # with what was told at start-up, and with the prompt

_THROUGH_THE_HOOK = 30  # the newest sessions; older ones are imported
_RIGHT_WITH_NO_LLM, _RIGHT_WITH_LESSONS = {"real": 0.58}, {"b": 0.90}  # targets


def measure(source: Path, vault: Path | None, writer: str | None) -> Iterator[Figure]:
    """Score each scenario in `source`. With `vault`, also put the prompts to only those notes."""
    everything: list[Probe] = []
    for path in sorted(source.glob("*/probes.json")):
        name, trials = path.parent.name, run_scenario(path.parent, writer)
        everything += [probe for probe, _, _ in trials]
        found, targets = figures(trials), _RIGHT_WITH_LESSONS if writer else _RIGHT_WITH_NO_LLM
        yield Figure(f"{name}: right", found["right"], at_least=targets.get(name))
        if found["quiet"] is not None:
            yield Figure(f"{name}: quiet", found["quiet"], at_least=0.85)
        yield Figure(f"{name}: outdated", found["outdated"], at_most=0 if writer else None)
        yield Figure(f"{name}: foreign", found["foreign"], at_most=0)
        longest = found["start-up characters"]
        yield Figure(f"{name}: start-up, the longest", longest, "characters", at_most=4_000)
        yield Figure(f"{name}: with a prompt, mean", found["prompt characters"], "characters")
    if vault:
        with workplace("told-vault") as work:
            ours = Device(work, notes=vault)
            ours.pps("index")
            share = statistics.mean(bool(_ask(ours, probe)[2].text) for probe in everything)
        yield Figure("Prompts that get a page of the vault", share, at_most=0.099)


def run_scenario(scenario: Path, writer: str | None) -> list[Trial]:
    """Load a scenario's history, then send each probe as the first prompt of a conversation."""
    with workplace(f"told-{scenario.resolve().name}") as work:
        ours, transcripts = Device(work, writer), lay_out(scenario, work, keep_dates=bool(writer))
        ours.import_transcripts([path for path, _ in transcripts[:-_THROUGH_THE_HOOK]])
        for path, repo in transcripts[-_THROUGH_THE_HOOK:]:
            where = {"session_id": path.stem, "transcript_path": str(path), "cwd": str(repo)}
            ours.hook({"hook_event_name": "Stop", **where})
        ours.reflect()
        return [_ask(ours, probe) for probe in json.loads((scenario / "probes.json").read_bytes())]


def verdict(probe: Probe, opening: Answer, given: Answer) -> str:
    """Judge what a probe was told: right, missed, outdated, foreign, noise or ungraded."""
    if probe["kind"] == "quiet":
        return "noise" if given.text.strip() else "right"
    if "want" not in probe:
        return "ungraded"

    def at(key: str, text: str) -> float:
        found = re.search(probe[key], text, re.IGNORECASE) if key in probe else None
        return found.start() if found else math.inf

    texts = opening.with_evidence, given.with_evidence
    if any(at("outdated", text) < at("want", text) for text in texts):
        return "outdated"
    if any(at("foreign", text) < math.inf for text in texts):
        return "foreign"
    return "right" if any(at("want", text) < math.inf for text in texts) else "missed"


def figures(trials: list[Trial]) -> Json:
    """Sum up a scenario's trials."""
    by_kind: dict[str, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        by_kind[trial[0]["kind"]][verdict(*trial)] += 1
    quiet = by_kind.get("quiet")
    asked = sum((counts for kind, counts in by_kind.items() if kind != "quiet"), Counter[str]())
    sizes = [len(given.text) for _, _, given in trials if given.text]
    return {
        "right": round(asked["right"] / asked.total(), 3),
        "quiet": round(quiet["right"] / quiet.total(), 3) if quiet else None,
        "outdated": asked["outdated"],
        "foreign": asked["foreign"],
        "asked": asked.total(),
        "start-up characters": max(len(opening.text) for _, opening, _ in trials),
        "prompt characters": round(statistics.mean(sizes or [0])),
        "by kind": {kind: f"{its['right']}/{its.total()}" for kind, its in by_kind.items()},
    }


def _ask(ours: Device, probe: Probe) -> Trial:
    repo, session = repository(ours.work, probe["repo"]), str(uuid.uuid4())
    transcript = transcript_path(ours.work, repo, session)
    call = {"session_id": session, "cwd": str(repo), "transcript_path": str(transcript)}
    with ours.trying():
        texts = [
            ours.hook(call | {"hook_event_name": "SessionStart", "source": "startup"}),
            ours.hook(call | {"hook_event_name": "UserPromptSubmit", "prompt": probe["prompt"]}),
        ]
        opening, given = ours.with_evidence(session, texts)
    return probe, opening, given


@click.command()
@click.argument("scenario", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--writer", help="The LLM that writes lessons, as for `pps config writer`.")
@click.option("--show", is_flag=True, help="Also print all that was told, to read or to grade.")
def main(scenario: Path, writer: str | None, show: bool) -> None:
    """Score one scenario: a folder with probes.json, and sessions.txt or transcripts.jsonl.gz."""
    trials, shown = run_scenario(scenario, writer), set()
    for probe, opening, given in trials if show else ():
        if opening.text not in shown:
            shown.add(opening.text)
            print(f"--- at start-up:\n{opening.text}")
        print(f"--- {verdict(probe, opening, given)}: [{probe['repo']}] {probe['prompt']}")
        print(given.text + (f"\nThe rule is: {probe['rule']}" if "rule" in probe else ""))
    print(json.dumps(figures(trials), indent=1))


if __name__ == "__main__":
    main()
