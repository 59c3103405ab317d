"""Finds the typed line behind an OpenCode command, which OpenCode saves only as its expansion."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.formats import commented_json
from pps_sync.formats.loose_json import object_at, text_at

_ANYTHING = "!``"  # In a template this is a shell substitution, so it matches any text.
_BUILT_IN = {
    "init": f"Create or update `AGENTS.md` for this repository.{_ANYTHING}"
    f"(honor these):$ARGUMENTS## How to investigate{_ANYTHING}",
    "review": "You are a code reviewer. Your job is to review code changes and provide actionable "
    f"feedback.{_ANYTHING}Input:$ARGUMENTS## Determining What to Review{_ANYTHING}",
}
_BLANK = re.compile(r"(\$ARGUMENTS|\$[1-9]\d*|!`[^`]*`)")
_HEADER = re.compile(r"\A---\n.*?^---$", re.DOTALL | re.MULTILINE)
# A shorter template is ignored, since the user might well type those words by hand.
_FEWEST_WORDS = 4


class Commands:
    """Knows the slash commands that are built in, in the user's settings, or above `directory`."""

    def __init__(self, settings: Path, directory: str) -> None:
        above = [Path(directory), *Path(directory).parents] if directory else []
        own = (found for place in (settings, *above) for found in _defined(place, settings))
        every = [*_BUILT_IN.items(), *own]
        self._templates = sorted(every, key=lambda named: -len(named[1]))

    def typed_line(self, prompt: str) -> str:
        """Return the slash command that expands to this prompt, or the prompt if there is none."""
        for name, template in self._templates:
            if (arguments := _arguments(template, prompt)) is not None:
                return f"/{name} {arguments}".strip()
        return prompt


def _defined(place: Path, settings: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and template of each command of one directory. Unreadable files are
    skipped.
    """
    own = place if place == settings else place / ".opencode"
    with suppress(OSError, ValueError):
        for folder in (own / "command", own / "commands"):
            for file in filter(Path.is_file, sorted(folder.rglob("*.md"))):
                name = file.relative_to(folder).with_suffix("").as_posix()
                yield name, file.read_text("utf-8-sig", "replace")
    for file in {d / name for d in (place, own) for name in ("opencode.json", "opencode.jsonc")}:
        with suppress(OSError, ValueError, RecursionError, InvalidInput):
            config = json.loads(commented_json.plain(file.read_text("utf-8-sig")))
            listed = object_at(config, "command") | object_at(config, "commands")
            yield from ((name, text_at(command, "template")) for name, command in listed.items())


def _arguments(template: str, prompt: str) -> str | None:
    """Return the arguments that turn a template into this prompt, or None if there are none."""
    first, *rest = (piece.strip() for piece in _BLANK.split(_HEADER.sub("", template)))
    blanks, texts = rest[::2], rest[1::2]
    words = " ".join([first, *texts])
    if len(re.findall(r"[!-~]+|\S", words)) < _FEWEST_WORDS or not prompt.startswith(first):
        return None
    filled, left = dict[str, str](), prompt.removeprefix(first)
    for number, (blank, text) in enumerate(zip(blanks, texts, strict=True), 1):
        if number == len(blanks) and not text:
            value, left = left, ""
        else:
            value, found, left = left.partition(text) if text else ("", "", left)
            if found != text:
                return None
        if blank.startswith("$"):
            filled.setdefault(blank, value.strip().removesuffix("---").strip())
    typed = filled.get("$ARGUMENTS") or " ".join(filled[blank] for blank in sorted(filled))
    # OpenCode appends the arguments if the template has no placeholder for them.
    return f"{typed} {left.strip()}".strip()
