"""Records and reads a project's decisions. Each is a Markdown file with a subject (its key, such as
"database"), the current choice (its value) and the choices that it replaced.
"""

from collections import defaultdict
from itertools import chain, count

from msgspec.structs import replace

from pps_sync.errors import InvalidInput
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import slug
from pps_sync.formats.inventory import name_key
from pps_sync.formats.projects.decisions import (
    Decision,
    EarlierValue,
    edit_decision,
    read_decision,
    render_decision,
)
from pps_sync.formats.projects.notes import one_line
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store

_LONGEST_KEY = 200


def current_decisions(store: Store, project: str | None) -> list[tuple[Decision, Record]]:
    """Return a project's decisions, newest first, each with the file to edit to change it."""
    by_key: dict[tuple[str, str], list[tuple[Decision, Record]]] = defaultdict(list)
    files = chain.from_iterable(store.documents.versions("decision", project))
    for file in chain.from_iterable(map(store.documents.sides, files)):
        decision = read_decision(file)
        by_key[decision.project, name_key(decision.key)].append((decision, file))
    merged = [_merged(versions) for _, versions in sorted(by_key.items())]
    return sorted(merged, key=lambda pair: -(pair[0].made or 0))


def _merged(versions: list[tuple[Decision, Record]]) -> tuple[Decision, Record]:
    versions.sort(key=lambda v: (-(v[0].made or 0), v[1].copy_of is not None, v[0].path))
    latest = versions[0][0]
    values = [
        value
        for each, _ in versions
        for value in (EarlierValue(each.value, each.reasoning, each.made), *each.earlier)
    ]
    earlier = sorted(list(dict.fromkeys(values))[1:], key=lambda value: -(value.made or 0))
    target = next((file for _, file in versions if not file.copy_of), versions[0][1])
    return replace(latest, earlier=earlier), target


def check_decision(key: str, value: str) -> None:
    if not 0 < len(one_line(key)) <= _LONGEST_KEY:
        raise InvalidInput(f"a decision's key takes 1 to {_LONGEST_KEY} characters; give one")
    if not value.strip():
        raise InvalidInput(f"the value of {key!r:.80} is empty; say what was decided")


def decide(store: Store, project: str, key: str, value: str, reasoning: str) -> Decision:
    check_decision(key, value)
    key, value, reasoning = map(store.files.masked, (key, value, reasoning))
    key, value, reasoning = one_line(scrub(key)), _tidy(value), _tidy(reasoning)
    new = Decision(project=project, key=key, value=value, reasoning=reasoning, made=store.clock())
    with store.documents.changing("decision", project):
        if found := _find(store, project, key):
            old, file = found
            sides = sorted(
                map(read_decision, store.documents.sides(file)), key=lambda d: -(d.made or 0)
            )
            if value == old.value and reasoning in ("", old.reasoning) and len(sides) == 1:
                return old
            new = replace(new, made=max(store.clock(), (old.made or 0) + 1))
            store.documents.settle(file, lambda data: edit_decision(data, sides, new))
        else:
            # The key's usual file name may be taken by a decision that a person has since retitled.
            # Then try the names for "key (2)", "key (3)" and so on.
            names = (slug(name_key(f"{key} ({n})" if n > 1 else key)) for n in count(1))
            paths = (path_of("decision", project, f"{name}.md") for name in names)
            store.documents.create(paths, render_decision(new))
        saved = _find(store, project, key)
    return saved[0] if saved else new


def _tidy(text: str) -> str:
    return scrub(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def _find(store: Store, project: str, key: str) -> tuple[Decision, Record] | None:
    known = current_decisions(store, project)
    return next((pair for pair in known if name_key(pair[0].key) == name_key(key)), None)
