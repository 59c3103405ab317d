from collections import Counter

import pytest

from simulation.history import FAULTS
from simulation.providers import PROVIDERS
from simulation.running import run_history


@pytest.fixture(scope="module")
def outcomes():
    return {seed: run_history(seed, "log") for seed in range(80)}


def test_no_history_loses_or_doubles_an_event_and_all_digests_equal_a_rebuild(outcomes):
    assert {seed: found.failures for seed, found in outcomes.items() if found.failures} == {}


def test_every_fault_happened(outcomes):
    fired = sum((outcome.fired for outcome in outcomes.values()), Counter())
    assert set(fired) == set(FAULTS)


def test_a_seed_repeats_its_history(outcomes):
    assert run_history(3, "log") == outcomes[3]


def test_one_shared_log_file_without_upkeep_loses_events():
    failures = [f for seed in range(len(PROVIDERS)) for f in run_history(seed, "naive").failures]
    assert any(failure.startswith("lost") for failure in failures)
    assert not any(failure.startswith("raised") for failure in failures)


@pytest.mark.parametrize("seed", [282, 297, 2266, 3074, 4424, 5657, 6664])
def test_histories_that_once_lost_an_event(seed):
    assert run_history(seed, "log").failures == []
