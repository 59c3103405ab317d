"""Renders a project's blueprint (its stack, entry points, key directories and features) as a
Markdown note for people to read.
"""

from collections.abc import Iterable

from pps_sync.formats.front_matter import render_front_matter
from pps_sync.formats.projects.snapshot import Blueprint, EntryPoint, Feature, Snapshot
from pps_sync.formats.times import iso

_FILES_SHOWN, _STACK_SHOWN = 5, 8


def render_blueprint(snapshot: Snapshot, origin: str | None = None) -> str:
    """Render the overview note of a project's code. The knowledge graph links the project to each
    item of the three lists in the note's header.
    """
    blueprint = snapshot.blueprint
    header = {
        "created": iso(snapshot.learned),
        "device": snapshot.device,
        "stack": blueprint.stack,
        "features": [feature.name for feature in blueprint.features],
        "entry_points": list(dict.fromkeys(entry.file for entry in blueprint.entry_points)),
    }
    sections = {
        "Stack": [
            *(f"{language}: {_files(count)}" for language, count in blueprint.languages.items()),
            *(_code(name) for name in blueprint.stack if name not in blueprint.languages),
        ],
        "Entry points": [_entry_point(entry) for entry in blueprint.entry_points],
        "Key directories": [
            f"{_code(d.path)}: {d.type}, {_files(d.file_count)}" for d in blueprint.key_directories
        ],
        "Features": [_feature(feature) for feature in blueprint.features],
        "Patterns": [
            f"{p.content.get('description', p.id)} (seen: {p.frequency:,})"
            for p in snapshot.patterns
        ],
    }
    parts = [f"# Blueprint of {snapshot.project}", _opening(blueprint)]
    for title, items in sections.items():
        if items:
            parts += [f"## {title}", "\n".join(f"- {item}" for item in items)]
    parts += ["## Source", origin or _origin(snapshot)]
    return render_front_matter(header, "\n\n".join(parts) + "\n")


def _opening(blueprint: Blueprint) -> str:
    """Return the first paragraph of a project's overview note: its architecture and main
    technologies. The rest of the note is left out of the search index.
    """
    stack = ", ".join(map(_code, blueprint.stack[:_STACK_SHOWN]))
    return f"{blueprint.architecture or 'Code'}." + (f" Built with {stack}." if stack else "")


def _origin(snapshot: Snapshot) -> str:
    source = "".join(
        f" {words} {_code(value)}"
        for words, value in (
            ("from", snapshot.remote),
            ("on branch", snapshot.branch),
            ("at commit", (snapshot.commit or "")[:12]),
        )
        if value
    )
    return (
        f"Written by `pps learn` on the device {_code(snapshot.device)}{source}.\n"
        "It is replaced when the code is learned again, so keep your own notes in another file."
    )


def _entry_point(entry: EntryPoint) -> str:
    framework = f", {entry.framework}" if entry.framework else ""
    description = f" ({entry.description})" if entry.description else ""
    return f"{_code(entry.file)}: {entry.type}{framework}{description}"


def _feature(feature: Feature) -> str:
    related = f"; related: {_listed(feature.related_files)}" if feature.related_files else ""
    return f"{_code(feature.name)}: {_listed(feature.primary_files)}{related}"


def _listed(files: Iterable[str]) -> str:
    return ", ".join(map(_code, list(files)[:_FILES_SHOWN]))


def _files(count: int) -> str:
    return f"{count:,} file" + "s" * (count != 1)


def _code(name: str) -> str:
    """Wrap a name in a code span, so that `[[slug]].tsx` is not read as a link or `#x` as a tag."""
    return "`" + " ".join(name.replace("`", "'").split()) + "`"
