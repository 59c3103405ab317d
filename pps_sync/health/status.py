"""What the folder holds, and what could not be read."""

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.engine.scan import EVICTED
from pps_sync.folder.root import MARKER
from pps_sync.formats.records import Problem
from pps_sync.index.generation import Generation
from pps_sync.reflect.record import ReflectionStatus, read_backlog

# Notes only: copies of logs and facts merge by themselves.
_CONFLICTS = """
    SELECT count(DISTINCT coalesce(original, files.path)) FROM items JOIN files ON files.id = file
    WHERE family = 'document' AND (original NOT NULL OR instr(fields, '"conflict_markers":'))
"""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    folder: str
    device: str
    files: int
    notes: int
    events: int
    facts: int
    namespaces: list[str]
    model: str
    model_problem: str | None  # why there are no vectors, if that is known
    vectors_pending: int
    conflicts: int
    reflection: ReflectionStatus
    problems: list[Problem]
    digest: str  # equal wherever the merged content is equal


def _with_evicted_as_one(problems: list[Problem]) -> list[Problem]:
    evicted = [problem for problem in problems if problem.message == EVICTED]
    if len(evicted) < 2:
        return problems
    summary = Problem(evicted[0].path, None, f"{EVICTED} (and so are {len(evicted) - 1:,} more)")
    return [summary, *(problem for problem in problems if problem.message != EVICTED)]


def read_status(engine: Engine) -> Status:
    reflection = read_backlog(engine)

    def answer(indices: Generation) -> Status:
        catalog, folder = indices.catalog, engine.folder
        counted = catalog.query("SELECT family, ns, count(*) FROM items GROUP BY 1, 2")
        totals = {
            family: sum(count for its, _, count in counted if its == family)
            for family in ("document", "event", "fact")
        }
        problems = _with_evicted_as_one(catalog.problems())
        for path, message in ((".", folder.absence()), (MARKER, folder.format_problem())):
            if message:
                problems.insert(0, Problem(path, None, message))
        pending = engine.model.count_pending(indices)
        return Status(
            folder=str(folder.root),
            device=folder.device,
            files=catalog.count_files(),
            notes=totals["document"],
            events=totals["event"],
            facts=totals["fact"],
            namespaces=sorted({ns for _, ns, _ in counted if ns is not None}),
            model=engine.model.name,
            model_problem=engine.model.problem,
            vectors_pending=pending,
            conflicts=catalog.query(_CONFLICTS)[0][0],
            reflection=reflection,
            problems=problems,
            digest=catalog.digest(),
        )

    return engine.read(answer)
