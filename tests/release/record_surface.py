"""Writes surface.json: what release 2c050f5 offered, as far as its manual showed it.

mkdir ../release && git archive 2c050f5 | tar -x -C ../release
PYTHONPATH=../release:tests python -P -m release.record_surface
"""

import json
import re
from pathlib import Path

import pps_sync
from release import tour
from release.record import HERE, scratch_for_release

DOCS = Path(pps_sync.__file__).resolve().parents[1] / "docs"
# Fields of results that no page named, and that CHANGELOG.md says are gone.
WITHDRAWN = {
    "python Memory.forget()->.cuts": {"remade"},
    "python Memory.telling.standing()->": {"key", "rivals", "sort", "why"},
    "python Memory.telling.standing()->.replaced": {"is_certain"},
}


def code_words(*pages):
    """Collect the words that these pages of the manual set as code."""
    text = "\n".join((DOCS / page).read_text("utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))))


def shown_names():
    """Give the names that the manual shows for `Memory`, and for each of its layers."""
    everywhere = code_words(*DOCS.rglob("*.md"))
    shown = {"Memory": code_words("python.md") | {"folder", "device", "__enter__"}}
    shown["Memory.log"] = shown["Memory.links"] = everywhere
    for row in (DOCS / "python.md").read_text("utf-8").splitlines():
        if row.startswith("| `") and (pages := re.findall(r"\]\(([\w/-]+\.md)", row)):
            for layer in re.findall(r"`(\w+)`", row):
                shown[f"Memory.{layer}"] = code_words(*pages)
    shown["Memory.capture"] = set()  # its page speaks only of commands
    for page in DOCS.rglob("*.md"):
        for layer, name in re.findall(r"\bmemory((?:\.\w+)?)\.(\w+)\(", page.read_text("utf-8")):
            shown[f"Memory{layer}"].add(name)
    shown["errors"] = shown["Memory"]
    return shown


def documented(surface):
    """Leave out the Python names that the manual lacks. It lists every command and tool."""
    shown, kept = shown_names(), {}
    for subject, statements in surface.items():
        path = subject.removeprefix("python ").partition("(")[0].split(".")
        steps = ((".".join(path[:n]), path[n]) for n in range(1, len(path)))
        if all(name in shown.get(owner, {name}) for owner, name in steps):
            names = shown.get(subject.removeprefix("python "), statements)
            gone = WITHDRAWN.get(subject, ())
            kept[subject] = [each for each in statements if each in names and each not in gone]
    return kept


def record():
    with scratch_for_release() as scratch:
        surface = documented(tour.finish(tour.begin(scratch)))
    lines = [f"{json.dumps(subject)}: {json.dumps(said)}" for subject, said in surface.items()]
    (HERE / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
