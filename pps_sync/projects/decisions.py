"""Decisions: one value for each key, and the values that it had before."""

from collections import defaultdict
from itertools import count

from msgspec.structs import replace

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.folder.names import slug
from pps_sync.formats.inventory import name_key
from pps_sync.formats.projects.decisions import (
    Decision,
    EarlierValue,
    add_earlier_value,
    edit_decision,
    read_decision,
    render_decision,
)
from pps_sync.formats.projects.notes import one_line, project_of
from pps_sync.formats.text import scrub
from pps_sync.projects.note_files import (
    NoteFile,
    bytes_of,
    changing,
    note_files,
    replace_note,
)

_LONGEST_KEY = 200


def current_decisions(engine: Engine, project: str | None) -> list[tuple[Decision, NoteFile]]:
    """Newest first, each with the file that a change goes to.

    Two devices that decide one key while apart leave a conflict copy. The later value answers,
    and the other counts as an earlier one.
    """
    rivals: dict[tuple[str, str], list[tuple[Decision, NoteFile]]] = defaultdict(list)
    for file in note_files(engine, "decision", project):
        decision = replace(read_decision(file.record), project=project_of(file.original))
        rivals[decision.project, name_key(decision.key)].append((decision, file))
    merged = [_merged(versions) for _, versions in sorted(rivals.items())]
    return sorted(merged, key=lambda pair: -(pair[0].made or 0))


def _merged(versions: list[tuple[Decision, NoteFile]]) -> tuple[Decision, NoteFile]:
    versions.sort(key=lambda v: (-(v[0].made or 0), not v[1].is_original, v[0].path))
    latest = versions[0][0]
    values = [
        value
        for each, _ in versions
        for value in (EarlierValue(each.value, each.reasoning, each.made), *each.earlier)
    ]
    earlier = sorted(list(dict.fromkeys(values))[1:], key=lambda value: -(value.made or 0))
    target = next((file for _, file in versions if file.is_original), versions[0][1])
    return replace(latest, earlier=earlier), target


def check_decision(key: str, value: str) -> None:
    if not 0 < len(one_line(key)) <= _LONGEST_KEY:
        raise InvalidInput(f"a decision's key takes 1 to {_LONGEST_KEY} characters; give one")
    if not value.strip():
        raise InvalidInput(f"the value of {key!r:.80} is empty; say what was decided")


def decide(engine: Engine, project: str, key: str, value: str, reasoning: str) -> Decision:
    check_decision(key, value)
    key, value, reasoning = one_line(scrub(key)), _tidy(value), _tidy(reasoning)
    new = Decision(project=project, key=key, value=value, reasoning=reasoning, made=engine.clock())
    with changing(engine, project, "decisions"):
        if found := _find(engine, project, key):
            old, file = found
            if value == old.value and reasoning in ("", old.reasoning):
                return old
            new = replace(new, made=max(engine.clock(), (old.made or 0) + 1))
            data = bytes_of(engine, file)
            replace_note(engine, file, data, edit_decision(data, read_decision(file.record), new))
        else:
            engine.write_file(_free_path(engine, project, key), render_decision(new), expected=None)
        saved = _find(engine, project, key)
    return saved[0] if saved else new


def keep_decision(engine: Engine, decision: Decision) -> bool:
    """Save one with its own time, as an earlier value if a later one is here. False if known."""
    check_decision(decision.key, decision.value)
    project, key = decision.project, one_line(scrub(decision.key))
    new = replace(
        decision, key=key, value=_tidy(decision.value), reasoning=_tidy(decision.reasoning)
    )
    with changing(engine, project, "decisions"):
        if (found := _find(engine, project, key)) is None:
            engine.write_file(_free_path(engine, project, key), render_decision(new), expected=None)
            return True
        old, file = found
        known = {(old.value, old.made), *((each.value, each.made) for each in old.earlier)}
        if (new.value, new.made) in known:
            return False
        data, written = bytes_of(engine, file), read_decision(file.record)
        if old.made is not None and (new.made or 0) > old.made:
            edited = edit_decision(data, written, new)
        else:
            earlier = EarlierValue(new.value, new.reasoning, new.made)
            edited = add_earlier_value(data, written, earlier)
        replace_note(engine, file, data, edited)
    return True


def _tidy(text: str) -> str:
    return scrub(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def _find(engine: Engine, project: str, key: str) -> tuple[Decision, NoteFile] | None:
    known = current_decisions(engine, project)
    return next((pair for pair in known if name_key(pair[0].key) == name_key(key)), None)


def _free_path(engine: Engine, project: str, key: str) -> str:
    """The usual name may be held by a decision that a person has since retitled."""
    names = (name_key(f"{key} ({n})" if n > 1 else key) for n in count(1))
    paths = (f"projects/{project}/decisions/{slug(name)}.md" for name in names)
    return next(path for path in paths if engine.folder.read(path) is None)
