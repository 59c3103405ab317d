"""The briefing at start-up: what stands in a project, and where its work stopped."""

from collections.abc import Iterator, Sequence

from pps_sync.agents.recall.excerpts import LATER, OLDER, Excerpt, is_at_home, is_by_user, quote
from pps_sync.agents.recall.laid_down import laid_down
from pps_sync.agents.recall.ledger import Part
from pps_sync.agents.recall.recall import written_identity
from pps_sync.agents.recall.telling import PROJECT, project_page
from pps_sync.formats.crystals import build_chain
from pps_sync.formats.pieces import pieces_of
from pps_sync.formats.records import Record
from pps_sync.formats.tokens import share_out
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.facts import replaced_ids
from pps_sync.store.project_view import ProjectView
from pps_sync.store.store import Store

_RULES, _DECISIONS = "Rules and preferences", "Decisions, latest first"
_STOPPED = "Where the work stopped"
_HEADINGS = 100  # characters
_AUTHORED_CHARACTERS = 5_500  # with the rest at its usual size, this fits a client's 10,000
_CRYSTALS, _WORD_PHOTOS, _MOST_FACTS = 2, 3, 200


def briefing(
    store: Store, ns: str, project: str | None, session: str, room: int, around: Sequence[str]
) -> list[Part]:
    """Within `room` characters, and beyond that what was written to be read at start-up."""
    page = project_page(store, project) if project else None
    parts = [Part("Project", PROJECT + (project or ""), "this project's page")] if page else []
    room -= len(page or "") + _HEADINGS
    remembered = [
        r
        for r in store.events.newest(["remembered"], ns, 1_000)
        if any(is_at_home(r, one) for one in (project, *around))
    ]
    stated = sorted(laid_down(store, ns, project), key=lambda each: -each[0])
    stated += [each for outer in around for each in laid_down(store, ns, outer) if each[1]]
    rules = {excerpt.text for _, is_rule, excerpt in stated if is_rule}
    changes = {excerpt.record.id for _, _, excerpt in stated if excerpt.why.startswith(LATER)}
    # A change belongs above what it outdates, even if it was the last thing said.
    stopped = [
        e for e in where_work_stopped(store, ns, project, session) if e.record.id not in changes
    ]
    wanted = [  # the most wanted first
        *((_STOPPED, excerpt) for excerpt in stopped if excerpt.text not in rules),
        *((_RULES, Excerpt(r, "asked to be remembered", 0, _cut(r.text, 600))) for r in remembered),
        *((_RULES if is_rule else _DECISIONS, excerpt) for _, is_rule, excerpt in stated),
        *((_DECISIONS, Excerpt(fact, "a fact")) for fact in written_facts(store, ns, project)),
    ]
    chosen: dict[tuple[str, int], tuple[str, Excerpt]] = {}
    is_full = False
    for section, excerpt in wanted:
        is_outdated = OLDER in excerpt.mark  # then what replaced it must have fitted
        if (size := len(excerpt.line(project)) + 1) > room:
            is_full = True
        elif not (is_outdated and is_full):
            room -= size * ((key := (excerpt.record.id, excerpt.start)) not in chosen)
            chosen.setdefault(key, (section, excerpt))
    order = (_RULES, _DECISIONS, _STOPPED)
    listed = sorted(chosen.values(), key=lambda c: (order.index(c[0]), _by_time(*c), c[1].start))
    return (
        [
            Part(section, e.record.id, e.why, e.start, e.end, e.mark)
            for section, e in authored(store, ns, project)
        ]
        + parts
        + [Part(section, e.record.id, e.why, e.start, e.end, e.mark) for section, e in listed]
    )


def _by_time(section: str, excerpt: Excerpt) -> int:
    return (excerpt.record.t or 0) * (1 if section == _STOPPED else -1)


def _cut(text: str, longest: int) -> int | None:
    return longest if len(text) > longest else None


def written_facts(store: Store, ns: str, project: str | None) -> list[Record]:
    """Those of an LLM or a person. The offline writer's only repeat the turns."""
    facts = [
        fact
        for fact in store.events.newest_facts(ns, _MOST_FACTS)
        if fact.fields.get("writer") != "extractive"
        and fact.fields.get("type") in ("preference", "decision")
        and is_at_home(fact, project)
    ]
    if not all(project_of(fact, fact.original) for fact in facts):
        view = ProjectView(store, project, "unasked")
        facts = [fact for fact in facts if view.events.get(fact.id)]
    gone = replaced_ids(store, ns) if facts else set()
    return [fact for fact in facts if fact.id not in gone]


def authored(store: Store, ns: str, project: str | None) -> list[tuple[str, Excerpt]]:
    """Identity, scene, crystals and word-photos. They share the room; each keeps its start."""
    documents = store.documents
    chain = build_chain(file for versions in documents.versions("crystal", ns) for file in versions)
    crystals = [v[0].record for v in chain if v[0].meta.get("writer") != "extractive"]
    if crystals:
        seen = ProjectView(store, project, "unasked").documents.as_written("crystal", ns)
        paths = {file.path for file in seen}
        crystals = [file for file in crystals if file.path in paths]
    files = [
        *(("Identity and scene", file) for file in written_identity(store, ns)),
        *(("Crystals", file) for file in crystals[-_CRYSTALS:]),
        *(("Word-photos", file) for file in documents.newest("anchor", ns, _WORD_PHOTOS)),
    ]
    bodies = [file.text.split("\n", file.fields["body_line"] - 1)[-1] for _, file in files]
    sizes = [len(quote(body)) for body in bodies]
    room = _AUTHORED_CHARACTERS - sum(len(file.path) + 4 for _, file in files)
    shares = share_out(room, sizes, [3.0 if file.kind == "identity" else 1.0 for _, file in files])
    return [
        (
            section,
            Excerpt(
                file, "written to be read at start-up", start, start + len(body) * share // size
            ),
        )
        for (section, file), body, size, share in zip(files, bodies, sizes, shares, strict=True)
        if size
        for start in [len(file.text) - len(body)]
    ]


def where_work_stopped(
    store: Store, ns: str, project: str | None, session: str
) -> Iterator[Excerpt]:
    """The last conversation's final request, and its last report."""
    turns = store.turns.last_conversation(ns, project, but=session, limit=12)
    substantial = [turn for turn in turns if turn.text.count(" ") >= 7]
    for is_users in (False, True):
        if turn := next((t for t in reversed(substantial) if is_by_user(t) == is_users), None):
            yield from _ends_of(turn)


def _ends_of(turn: Record) -> Iterator[Excerpt]:
    first, *rest = pieces_of(turn.text)
    why = "the end of the last conversation"
    yield Excerpt(turn, why, 0, min(len(first), 600))
    if rest and not is_by_user(turn):
        yield Excerpt(turn, why, len(turn.text) - min(len(rest[-1]), 600))
