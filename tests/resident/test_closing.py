"""A resident that is closing finishes the work that it kept for after an answer."""

import json
import threading
import time

from support import eventually, run_pps

from pps_sync.agents.hooks import Hook
from pps_sync.cli.handlers import open_host


def test_closing_waits_for_the_work_between_prompts(memory, folder, home, monkeypatch):
    begun, ended = threading.Event(), threading.Event()

    def prepare(self, **options):
        begun.set()
        time.sleep(0.5)
        ended.set()

    monkeypatch.setattr(Hook, "prepare", prepare)
    monkeypatch.setenv("PPS_HOME", str(home))
    call = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Done."}
    with open_host(folder, vectors=False) as host:
        eventually(host.is_watched)
        run_pps("hook", folder=folder, home=home, input=json.dumps(call))
        assert begun.wait(10)
    assert ended.is_set()
