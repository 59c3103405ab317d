"""Writes out what a replay told, to be read and graded, and sums up the grades.

python -m benchmarks.replay_grading OUT

A grader who has not seen the code reads OUT/to-grade.txt, and adds a line `KEY GRADE` to
OUT/grades.txt for each told line: 2 if it could improve what the agent does now, 1 if it is merely
on the subject, 0 if it is noise, and -1 if it could mislead. Grades carry over to later runs.
"""

import json
import re
from collections import Counter
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.told_device import Answer, Json

_GRADES = {"2": "useful", "1": "related", "0": "noise", "-1": "misleading"}
_ID = re.compile(r"\b[0-9a-f]{6,}\b")  # these differ between runs


class Step(NamedTuple):
    """One hook call of a replay."""

    row: str | None  # the id of the transcript's row that caused it
    call: Json
    told: Answer

    @property
    def event(self) -> str:
        return str(self.call.get("hook_event_name"))

    @property
    def occasion(self) -> str:
        """Give the prompt or the tool call, on one line."""
        tool = [self.call.get(key) for key in ("tool_name", "tool_input", "error")]
        text = self.call.get("prompt") or json.dumps(tool, ensure_ascii=False)
        return re.sub(r"\s+", " ", text)[:600]


def write_texts(out: Path, conversations: list[list[Step]], briefing: Step) -> None:
    """Write what came after each start, and the last briefing. No line is graded twice."""
    graded, moments, reading, asking = _grades(out), {}, [], []
    last = [briefing._replace(call={"prompt": "(the start of a new conversation)"})]
    for steps in [*conversations, last]:
        prompts: list[str] = []
        for step in steps:
            if step.told.text and step.event != "SessionStart":
                reading.append(f"=== {step.occasion}\n{step.told.text}\n")
                lines = _keyed_lines(step)
                moments |= dict.fromkeys(lines, "start" if steps is last else "later")
                if new := [
                    f"{key}: {line[2:600]}" for key, line in lines.items() if key not in graded
                ]:
                    context = dict.fromkeys(prompts[:1] + prompts[-1:])
                    earlier = (f"earlier: {prompt[:200]}" for prompt in context)
                    asking += ["##", *earlier, f"NOW: {step.occasion}", *new]
            if "prompt" in step.call:
                prompts.append(step.occasion)
    (out / "told.txt").write_text("\n".join(reading), "utf-8")
    (out / "to-grade.txt").write_text("\n".join(asking), "utf-8")
    (out / "lines.json").write_text(json.dumps(moments), "utf-8")


def graded_shares(out: Path) -> Json:
    """Give the share of each grade, among the lines told at the start and among later ones."""
    grades, moments, shares = _grades(out), json.loads((out / "lines.json").read_bytes()), {}
    for moment in ("start", "later"):
        keys = [key for key, its in moments.items() if its == moment]
        counts = Counter(grades[key] for key in keys if key in grades)
        total = counts.total()
        named = {name: round(counts[grade] / max(total, 1), 3) for grade, name in _GRADES.items()}
        shares[moment] = {"lines": len(keys), "graded": total, **named}
    return shares


def _keyed_lines(step: Step) -> dict[str, str]:
    lines = (line for line in step.told.text.split("\n") if line.startswith("- "))
    return {
        sha256((step.occasion + _ID.sub("", line)).encode()).hexdigest()[:8]: line for line in lines
    }


def _grades(out: Path) -> dict[str, str]:
    file = out / "grades.txt"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    return dict(line.split() for line in lines if line.strip())


@click.command()
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(out: Path) -> None:
    """Print the shares of the grades in OUT/grades.txt."""
    print(json.dumps(graded_shares(out), indent=1))


if __name__ == "__main__":
    main()
