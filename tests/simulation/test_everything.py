"""The histories with every kind of memory, and proof that their two oracles can fail."""

import pytest

from pps_sync.home.versions import VersionStore
from pps_sync.layers.notes.conflicts import Conflicts
from pps_sync.upkeep.purge import apply
from simulation.agents import AGENT_ACTIONS
from simulation.everything import ACTIONS
from simulation.lessons import LESSON_ACTIONS
from simulation.oracles import Ledger
from simulation.running import run_history

FEWEST_SEEDS, MOST_SEEDS = 24, 100
ONCE_FAILED = (
    *(83, 165, 181, 334, 946, 1699, 2350, 2633, 3650, 5809, 7742, 8530, 11144, 13221, 13387, 14338),
    *(15065, 15200, 16535, 16959, 16999, 17192, 19592, 19728, 20590, 21636),
    *(30159, 30276, 30322, 30382, 30533, 30842, 31282, 31343, 31683),
    *(31743, 31803, 31851, 32102, 32109, 32322, 32365, 32405, 32543, 32580, 32607, 32646),
    *(40016, 41566, 60102, 61039),
)


@pytest.fixture(scope="module")
def outcomes():
    found = {}
    while len(found) < FEWEST_SEEDS or (not_yet_done(found) and len(found) < MOST_SEEDS):
        found[len(found)] = run_history(len(found))
    return found


def not_yet_done(outcomes):
    every = {*ACTIONS, *AGENT_ACTIONS, *LESSON_ACTIONS}
    return every.difference(*(outcome.fired for outcome in outcomes.values()))


def first_failure(outcomes, action):
    """Of the histories in which `action` happened, run again."""
    seeds = (seed for seed, outcome in outcomes.items() if outcome.fired[action])
    return next(failure for seed in seeds for failure in run_history(seed).failures)


def test_no_history_loses_a_line_or_leaves_purged_text(outcomes):
    assert {seed: found.failures for seed, found in outcomes.items() if found.failures} == {}


def test_every_action_happened(outcomes):
    assert not_yet_done(outcomes) == set()


def test_a_merge_that_only_keeps_the_first_version_is_caught(outcomes, monkeypatch):
    def careless(conflicts):
        return [conflicts.resolve(conflict, keep=1) for conflict in conflicts.list()]

    monkeypatch.setattr(Conflicts, "resolve_all", careless)
    assert first_failure(outcomes, "merged").startswith("line gone")


def test_a_purge_that_skips_the_home_is_caught(outcomes, monkeypatch):
    monkeypatch.setattr(apply, "_change_home", lambda *_, **__: None)
    failure = first_failure(outcomes, "purge")
    assert failure.startswith("purged text left") and "/home/" in failure


def test_purged_text_is_found_in_compressed_history(tmp_path):
    history = VersionStore(tmp_path / "history.sqlite", days=1, megabytes=1)
    history.keep([("a.md", b"The code is VAULT0001Q. " * 20)], 0)
    ledger = Ledger()
    ledger.secrets["id"] = "vault0001q"
    assert list(ledger.leaks(tmp_path)) == []
    ledger.purged.add("id")
    assert b"VAULT" not in history.path.read_bytes()
    assert len(list(ledger.leaks(tmp_path))) == 1


@pytest.mark.parametrize(
    ("path", "header", "is_past", "had", "is_reported", "is_leak"),
    [
        ("a.md", b"", True, (), True, False),
        ("a.md", b"", False, (), True, True),
        ("a.md", b"", True, {b"vault0001q"}, True, True),
        ("a.md", b"", True, (), False, True),
        ("entities/personal/summaries/a.md", b"", True, (), True, True),
        ("memory/lessons/a.md", b"writer: scripted\n", True, (), True, True),
    ],
)
def test_only_the_reported_history_of_a_note_may_keep_a_text_that_the_device_never_had(
    tmp_path, path, header, is_past, had, is_reported, is_leak
):
    history = VersionStore(tmp_path / "history.sqlite", days=1, megabytes=1)
    history.keep([(path, header + b"The code is vault0001q. " * 20), *[(path, None)] * is_past], 0)
    ledger = Ledger()
    ledger.secrets["id"] = "vault0001q"
    ledger.purged.add("id")
    assert any(ledger.leaks(tmp_path, had=had, reported=[path] * is_reported)) == is_leak


def test_a_seed_fixes_the_ids_of_lessons_too():
    assert run_history(30382).digest == run_history(30382).digest


@pytest.mark.parametrize("seed", range(2))
def test_a_watcher_an_indexer_and_writers_overlap(seed):
    outcome = run_history(seed, "threads")
    assert outcome.failures == []
    assert outcome.acknowledged and outcome.lines


@pytest.mark.parametrize("seed", ONCE_FAILED)
def test_histories_that_once_lost_a_line_or_left_purged_text(seed):
    assert run_history(seed).failures == []
