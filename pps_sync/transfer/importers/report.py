"""Counts what an import did. For each kind of item, read = written + skipped."""

from collections import Counter, defaultdict

import msgspec

from pps_sync.formats.text import scrub

UNKNOWN_FORMAT = "in a format that this version does not know"

_EXAMPLES = 5


class Reason(msgspec.Struct, frozen=True):
    reason: str
    count: int
    examples: list[str]  # the first few places in the source


class Counts(msgspec.Struct, frozen=True):
    read: int
    written: int
    skipped: int
    reasons: list[Reason]


class ImportReport(msgspec.Struct, frozen=True):
    source: str
    dry_run: bool
    namespaces: list[str]  # the namespaces that the source is imported into
    read: int
    written: int
    skipped: int
    kinds: dict[str, Counts]

    @property
    def unknown(self) -> list[str]:
        """List the first few places that were left out because their format is not known."""
        reasons = (reason for counts in self.kinds.values() for reason in counts.reasons)
        return [where for one in reasons if one.reason == UNKNOWN_FORMAT for where in one.examples]


class Tally:
    def __init__(self) -> None:
        self.namespaces: set[str] = set()
        self._written: Counter[str] = Counter()
        self._skipped: dict[str, Counter[str]] = defaultdict(Counter)
        self._examples: dict[tuple[str, str], list[str]] = defaultdict(list)

    def write(self, kind: str, rows: int) -> None:
        self._written[kind] += rows

    def skip(self, kind: str, reason: str, where: str, rows: int) -> None:
        if rows:
            self._skipped[kind][reason] += rows
            if where and len(examples := self._examples[kind, reason]) < _EXAMPLES:
                examples.append(scrub(where))

    def report(self, source: str, *, dry_run: bool) -> ImportReport:
        kinds = {kind: self._counts(kind) for kind in sorted({*+self._written, *self._skipped})}
        written, skipped = self._written.total(), sum(c.skipped for c in kinds.values())
        names = sorted(self.namespaces)
        return ImportReport(source, dry_run, names, written + skipped, written, skipped, kinds)

    def _counts(self, kind: str) -> Counts:
        written, skipped = self._written[kind], self._skipped[kind]
        reasons = [Reason(why, n, self._examples[kind, why]) for why, n in skipped.most_common()]
        return Counts(written + skipped.total(), written, skipped.total(), reasons)
