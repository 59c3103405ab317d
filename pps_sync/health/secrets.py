"""Finds secrets, such as passwords and keys, that are already stored in the folder. The findings
never quote a secret."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from pps_sync.formats import credentials, secrets
from pps_sync.formats.credentials import find_secrets, is_distinctive, mask_credentials
from pps_sync.formats.records import Record
from pps_sync.health.checks import Finding
from pps_sync.home.files import write_atomically
from pps_sync.store.files import Checkpoint
from pps_sync.store.store import Store

_LINES_SHOWN = 8


class Occurrence(NamedTuple):
    path: str
    line: int
    id: str | None  # the id of the event or fact with the secret; None if it is in a note


@dataclass
class StoredSecret:
    """Holds one secret that was found, with every place where it occurs."""

    value: str = field(repr=False)
    occurrences: list[Occurrence]

    @property
    def is_distinctive(self) -> bool:
        """Tell whether the secret can be purged by its text without removing ordinary words."""
        return is_distinctive(self.value)


class _Scan(msgspec.Struct):
    """Records a search for secrets, so that the next need not read again what had none."""

    rules: str
    reached: Checkpoint | None = None
    files: list[int] = []  # those with a secret, by number, since a name may hold the secret too


def stored_secrets(store: Store) -> list[StoredSecret]:
    """Find the passwords and keys that are stored in notes, events and facts, including forgotten
    records.

    Notes marked private are skipped, since users may keep secrets there on purpose.
    """
    found: dict[str, list[Occurrence]] = defaultdict(list)
    rules, reached = _version_of_rules(), store.files.checkpoint()
    last = _last_scan(store, rules)
    for record in store.files.every_record(last.reached, last.files):
        for value, occurrence in _secrets_in(record):
            found[value].append(occurrence)
    files = store.files.numbers_of({one.path for places in found.values() for one in places})
    with suppress(OSError):  # the next scan then reads more
        write_atomically(
            store.state.secrets_scan, msgspec.json.encode(_Scan(rules, reached, files))
        )
    is_in_notes = any(one.id is None for places in found.values() for one in places)
    private = store.files.privacy() if is_in_notes else {}
    return [
        StoredSecret(value, kept)
        for value, places in found.items()
        if (kept := [one for one in dict.fromkeys(places) if not private.get(one.path)])
    ]


def _last_scan(store: Store, rules: str) -> _Scan:
    with suppress(OSError, msgspec.DecodeError):
        last = msgspec.json.decode(store.state.secrets_scan.read_bytes(), type=_Scan)
        if last.rules == rules:
            return last
    return _Scan(rules)


def _version_of_rules() -> str:
    """Hash the code that recognises secrets, so that an upgrade has every record read again."""
    rules = sorted(Path(secrets.__file__).parent.glob("*.py"))
    files = [*rules, Path(credentials.__file__), Path(__file__)]
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _secrets_in(record: Record) -> Iterator[tuple[str, Occurrence]]:
    if record.family == "document":
        line, position = 1, 0
        for start, end in find_secrets(record.text):
            line, position = line + record.text.count("\n", position, start), start
            yield record.text[start:end], Occurrence(record.path, line, None)
        return
    for text in {record.text, *_phrases(record.fields)}:
        for start, end in find_secrets(text, is_command=record.kind == "action"):
            yield text[start:end], Occurrence(record.path, record.line, record.id)


def _phrases(value: object) -> Iterator[str]:
    """Yield every string with a space in it from a record's nested fields, such as a command's
    error output, so that it can be searched for secrets.
    """
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _phrases(one)
    elif isinstance(value, str) and " " in value:
        yield value


def check_secrets(store: Store) -> Iterator[Finding]:
    """Report each file that holds a secret, with its lines."""
    lines: dict[tuple[str, bool], set[int]] = defaultdict(set)
    for secret in stored_secrets(store):
        for one in secret.occurrences:
            lines[one.path, one.id is None].add(one.line)
    for (path, is_note), numbers in sorted(lines.items()):
        shown = ", ".join(map(str, sorted(numbers)[:_LINES_SHOWN]))
        more = f" and {len(numbers) - _LINES_SHOWN:,} more" * (len(numbers) > _LINES_SHOWN)
        message = f"a password or key seems to be in line{'s' * (len(numbers) > 1)} {shown}{more}"
        path = mask_credentials(path)
        if is_note:
            command = f"pps forget --text - --purge --in {shlex.quote(path)}"
            remedy = f"mark the note private, or run `{command}` and paste the secret"
        else:
            remedy = "run `pps doctor --purge-secrets`, and change the secret where it is used"
        yield Finding("secrets", "note" if is_note else "warning", path, message, remedy)
