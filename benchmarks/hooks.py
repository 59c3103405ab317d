"""Times the hooks on a scenario's own prompts, as ratios over the start of a bare Python.

The history is imported without its newest conversations. Those are then played through `pps hook`,
with a transcript that grows as a client's would: half of them alone, and half beside a resident.
"""

import json
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.measuring import PPS, Figure, Run, device, medians, percentile, run, watching
from benchmarks.told_history import lay_out

Env = Mapping[str, str]
Calls = dict[str, list[Run]]

_CONVERSATIONS, _PROMPTS_OF_EACH = 24, 6
_PAUSE_SECONDS = 0.5  # between calls, in which a resident indexes what was stored
_BARE, _START, _PROMPT, _TOOL = "Python", "Start-up hook", "Prompt hook", "Silent tool hook"
_TARGETS = {
    (_PROMPT, "beside a resident", "median"): 3,
    (_PROMPT, "beside a resident", "95th percentile"): 8,
    (_PROMPT, "alone", "median"): 20,
    (_START, "beside a resident", "median"): 3,
    (_START, "alone", "median"): 6,
    (_TOOL, "alone", "median"): 2.5,
}


def measure(scenario: Path, scratch: Path, learned: Path | None = None) -> Iterator[Figure]:
    """Time the hooks without lessons, and then with those of the folder `learned`, if given."""
    scratch = scratch.resolve()
    laid = lay_out(scenario, scratch)[-_CONVERSATIONS:]
    played = [(file, repo, file.read_text("utf-8").split("\n")[:-1]) for file, repo in laid]
    for label, lessons in [("no lessons", None), *[("lessons", learned)] * bool(learned)]:
        for file, _ in laid:
            file.unlink(missing_ok=True)
        env = _prepared(scratch, scratch / label, lessons)
        yield from _figures(label, "alone", _play(env, played[::2], pause=0))
        run([PPS, "index"], env)
        with watching(env):
            run([PPS, "search", "warm up"], env)
            calls = _play(env, played[1::2], _PAUSE_SECONDS)
        yield from _figures(label, "beside a resident", calls)


def _prepared(scratch: Path, place: Path, learned: Path | None) -> Env:
    """Make a device that has imported and indexed the history, and give its environment."""
    env = device(place / "memory", place / "home") | {"CLAUDE_CONFIG_DIR": str(scratch / "claude")}
    run([PPS, "init", env["PPS_DIR"]], env)
    run([PPS, "config", "reflect", "false"], env)
    run([PPS, "import", str(scratch / "claude" / "projects")], env)
    if learned:
        for lessons in learned.rglob("lessons"):
            shutil.copytree(lessons, place / "memory" / lessons.relative_to(learned))
    run([PPS, "index"], env)
    return env


def _play(env: Env, conversations: list[tuple[Path, Path, list[str]]], pause: float) -> Calls:
    calls: Calls = defaultdict(list)
    for file, repo, lines in conversations:
        common = {"session_id": file.stem, "cwd": str(repo), "transcript_path": str(file)}
        for name, fields in _moments(file, lines):
            calls[name].append(run([PPS, "hook"], env, json.dumps(common | fields)))
            calls[_BARE].append(run([sys.executable, "-c", "pass"], env))
            time.sleep(pause * (name != _TOOL))
    return calls


def _moments(file: Path, lines: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each call of a conversation, once `file` holds what the transcript did by then."""
    yield _START, {"hook_event_name": "SessionStart", "source": "startup"}
    prompts = [(at, text) for at, line in enumerate(lines) if (text := _prompt_in(line))]
    step = -(-len(prompts) // _PROMPTS_OF_EACH) or 1
    for at, prompt in prompts[::step]:
        if at > prompts[0][0]:
            file.write_text("".join(f"{line}\n" for line in lines[:at]), "utf-8")
            yield "Reply hook", {"hook_event_name": "Stop"}
        yield _PROMPT, {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
        tool = {"tool_name": "Bash", "tool_input": {"command": "ls -l"}}
        yield _TOOL, {"hook_event_name": "PreToolUse", **tool}


def _prompt_in(line: str) -> str:
    row = json.loads(line)
    content = row.get("message", {}).get("content") if row.get("type") == "user" else None
    is_typed = isinstance(content, str) and not content.startswith("<") and not row.get("isMeta")
    return str(content) if is_typed else ""


def _figures(label: str, setting: str, calls: Calls) -> Iterator[Figure]:
    """Give the ratios on the clock, and alone also of processor time, which load disturbs less."""
    bare, bare_cpu = medians(calls.pop(_BARE))
    yield Figure(f"Python's start, {setting}, {label}", 1000 * bare, "ms")
    for name, runs in calls.items():
        title = f"{name} {setting}, {label}"
        for measure, share in (("median", 0.5), ("95th percentile", 0.95)):
            ratio = percentile([done.seconds for done in runs], share) / bare
            target = _TARGETS.get((name, setting, measure))
            if target or measure == "median":
                yield Figure(f"{title}, {measure}", ratio, "times", target)
        if setting == "alone":
            yield Figure(f"{title}, processor", medians(runs)[1] / bare_cpu, "times")
