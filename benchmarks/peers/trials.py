"""The measurements taken of each contender. A time counts only if the answer was right."""

import json
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import PPS, Figure, device, median_seconds, run, timed, until
from benchmarks.peers.processes import Session, library_session, mcp_session, run_with_children
from benchmarks.peers.setups import Peer, Server
from benchmarks.vault import QUERIES
from pps_sync import Memory

FIRST_INDEX = "First index"
PEAK_MEMORY = "First index, peak memory"
UNCHANGED = "Index with nothing changed"
ONE_SHOT = "One-shot search"
MCP_START = "MCP start to tool list"
BESIDE_RESIDENT = " beside a resident"
WARM_MCP = "Warm search through MCP"
WARM_LIBRARY = "Warm search through the library"
SAVE_TO_FOUND = "Save to found"
IDLE_MEMORY = "Idle memory after searching"

_REPEATS, _LIBRARY_ROUNDS = 3, 7
_KNOWN_NAME = "Zanzibar"  # in the planted note's name and text, and in no query
_KNOWN_TEXT = f"""# {_KNOWN_NAME}

The lighthouse keeper of {_KNOWN_NAME} feeds smoked herring to her pelican every morning.
The pelican waits on the lighthouse steps until the keeper brings the bucket of herring.
"""
_KNOWN_QUERIES = (
    "lighthouse keeper feeds her pelican",
    "smoked herring every morning",
    "pelican waits on the lighthouse steps",
)


def plant_known_note(notes: Path) -> None:
    """Whatever the vault holds, there is then an answer that every contender must find."""
    (notes / f"{_KNOWN_NAME}.md").write_text(_KNOWN_TEXT, encoding="utf-8")


def _require_known_note(query: str, answer: str) -> None:
    if _KNOWN_NAME.lower() not in answer.lower():
        raise RuntimeError(f"{query!r} did not find the planted note: {answer[:500]}")


def _warm_ms(ask: Callable[[str], tuple[float, str]], notes: Path) -> float:
    for query in _KNOWN_QUERIES:
        _require_known_note(query, ask(query)[1])
    names = {note.stem for note in notes.rglob("*.md")}
    answers = [(query, *ask(query)) for query in QUERIES]
    with_hits = [
        seconds
        for query, seconds, text in answers
        if any(name in text.replace(query, "") for name in names)
    ]
    if len(with_hits) <= len(QUERIES) / 2:
        raise RuntimeError(f"only {len(with_hits)} of {len(QUERIES)} searches named a note")
    return 1000 * statistics.median(with_hits)


def _idle_memory(session: Session) -> Figure:
    time.sleep(2)
    return Figure(IDLE_MEMORY, session.resident_mb(), "MB")


def _save_to_found(search: Callable[[str], tuple[float, str]], notes: Path) -> Figure:
    note, seconds = sorted(notes.rglob("*.md"))[0], []
    for _ in range(_REPEATS):
        word = f"quokka{time.time_ns()}"

        def save_and_find(word: str = word) -> None:
            with note.open("a", encoding="utf-8") as stream:
                stream.write(f"\nSighting of the {word} by the old pier.\n")
            # An answer may echo the query, so the word alone proves nothing.
            until(lambda: _has_hit(search(word)[1], word, note), limit=30, step=0.02)

        seconds.append(timed(save_and_find))
        time.sleep(2)
    return Figure(SAVE_TO_FOUND, statistics.median(seconds), "s")


def _has_hit(answer: str, word: str, note: Path) -> bool:
    return word in answer and note.stem in answer


def _tool_list(command: Sequence[str], env: Mapping[str, str]) -> Figure:
    starts = []
    for _ in range(_REPEATS):
        with mcp_session(command, env, "") as session:
            starts.append(session.seconds_to_tool_list)
    return Figure(MCP_START, statistics.median(starts), "s")


def _through_server(server: Server, env: Mapping[str, str], notes: Path) -> Iterator[Figure]:
    yield _tool_list(server.command, env)
    with mcp_session(server.command, env, server.tool) as session:
        time.sleep(5)  # a server may scan the notes as it starts
        yield Figure(WARM_MCP, _warm_ms(session.ask, notes), "ms")
        yield _idle_memory(session)
        if server.keyword_arguments is not None:
            yield _save_to_found(lambda word: session.ask(word, server.keyword_arguments), notes)


def _one_shot(command: Sequence[str], env: Mapping[str, str]) -> Figure:
    seconds = []
    for query in _KNOWN_QUERIES:
        done = run([*command, query], env)
        _require_known_note(query, done.stdout)
        seconds.append(done.seconds)
    return Figure(ONE_SHOT, statistics.median(seconds), "s")


def of_peer(peer: Peer, notes: Path) -> Iterator[Figure]:
    first = run_with_children(peer.index, peer.env)
    vectors, note_count = peer.count_vectors(), len(list(notes.rglob("*.md")))
    if vectors < note_count:
        raise RuntimeError(f"only {vectors} vectors for {note_count} notes: {first.stdout[-500:]}")
    yield Figure("Chunks embedded", vectors)
    yield Figure(FIRST_INDEX, first.seconds, "s")
    yield Figure(PEAK_MEMORY, first.peak_mb, "MB")
    yield Figure(UNCHANGED, median_seconds([peer.index] * _REPEATS, peer.env), "s")
    yield _one_shot(peer.search, peer.env)
    if peer.server:
        yield from _through_server(peer.server, peer.env, notes)
    if peer.library_session:
        with library_session(peer.library_session, peer.env) as session:
            yield Figure(WARM_LIBRARY, _warm_ms(session.ask, notes), "ms")
            yield _idle_memory(session)
            yield _save_to_found(session.ask, notes)


def require_our_vectors(notes: Path, home: Path) -> None:
    env = device(notes, home)
    if pending := json.loads(run([PPS, "status", "--json"], env).stdout)["vectors_pending"]:
        raise RuntimeError(f"{pending} texts were never embedded")


def _our_library_ms(notes: Path, home: Path) -> float:
    with Memory(notes, home=home) as memory:

        def ask(query: str) -> tuple[float, str]:
            started = time.perf_counter()
            hits = memory.search(query)
            return time.perf_counter() - started, "\n".join(str(hit.path) for hit in hits)

        return _warm_ms(ask, notes)


def libraries(peer: Peer, peer_notes: Path, notes: Path, home: Path) -> tuple[float, float]:
    """Index the notes with a peer and with ours, then time both libraries' searches by turns.

    Returns the peer's milliseconds and ours.
    """
    assert peer.library_session
    run(peer.index, peer.env)
    run([PPS, "index"], device(notes, home))
    require_our_vectors(notes, home)
    theirs, ours = [], []
    for _ in range(_LIBRARY_ROUNDS):
        with library_session(peer.library_session, peer.env) as session:
            theirs.append(_warm_ms(session.ask, peer_notes))
        # A new process each time, so that no cache has seen the queries or their hits.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ours.append(process.submit(_our_library_ms, notes, home).result())
    return statistics.median(theirs), statistics.median(ours)


def of_ours(notes: Path, home: Path) -> Iterator[Figure]:
    """What the vault benchmark leaves out, on the index that it built."""
    env = device(notes, home)
    run([PPS, "index"], env)  # the prompts that the hook logged still lack vectors
    yield Figure(WARM_LIBRARY, _our_library_ms(notes, home), "ms")
    with mcp_session([PPS, "mcp"], env, "search") as session:
        _warm_ms(session.ask, notes)
        yield _idle_memory(session)
        for figure in (_one_shot([PPS, "search"], env), _tool_list([PPS, "mcp"], env)):
            yield replace(figure, name=figure.name + BESIDE_RESIDENT)
