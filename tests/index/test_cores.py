"""Jobs spread over the cores: all are done, and an error or Ctrl-C ends them cleanly."""

import os
import signal
import sys
import threading
import time

import pytest

from pps_sync.index.embedders import cores


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(cores, "_cores", lambda: 4)


@pytest.mark.parametrize("count", [0, 1, 3, 1000])
def test_each_job_runs_once(count):
    done = []
    cores.on_all_cores(done.append, count)
    assert sorted(done) == list(range(count))


def test_every_core_works_at_once():
    together, threads = threading.Barrier(4, timeout=60), set()

    def job(_):
        threads.add(threading.get_ident())
        together.wait()

    cores.on_all_cores(job, 4)
    assert len(threads) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="reads a thread's nice value")
def test_at_low_priority_the_jobs_give_way_and_their_caller_does_not():
    usual, seen = os.nice(0), []
    with cores.low_priority(True):
        cores.on_all_cores(lambda _: seen.append(os.nice(0)), 50)
    cores.on_all_cores(lambda _: seen.append(os.nice(0)), 50)
    assert seen == [min(usual + 10, 19)] * 50 + [usual] * 50


def test_an_error_in_another_thread_reaches_the_caller():
    failed = threading.Event()

    def job(_):
        if threading.current_thread() is threading.main_thread():
            assert failed.wait(60)
        else:
            failed.set()
            raise ValueError("no such row")

    with pytest.raises(ValueError, match="no such row"):
        cores.on_all_cores(job, 100)


def test_ctrl_c_at_any_job_is_a_keyboard_interrupt_and_leaves_no_thread():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for moment in range(40):
            started = []

            def job(number, moment=moment, started=started):
                started.append(number)
                if number == moment:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.0005)

            with pytest.raises(KeyboardInterrupt):
                cores.on_all_cores(job, 100_000)
            assert len(started) < 50_000
            assert not [thread for thread in threading.enumerate() if thread.name == "pps-embed"]
    finally:
        signal.signal(signal.SIGINT, previous)
