"""`pps`, as a resident that is killed or stopped once, in the middle of a request.

Run as `faulty_pps.py kill|stop MOMENT ARGUMENTS...`.
"""

import signal
import sys
from contextlib import contextmanager

import psutil

from pps_sync.cli import main
from pps_sync.handover import errand
from pps_sync.resident import residence

_, how, moment, *sys.argv[1:] = sys.argv
answer, writing, due = residence.answer, errand.writing, [moment]


def reach(place):
    if place in due and errand.current.get():
        due.clear()
        print("fault", file=sys.__stderr__, flush=True)
        psutil.Process().kill() if how == "kill" else stop()


def stop():
    if sys.platform == "win32":
        psutil.Process().suspend()
    else:  # to this thread, or on a busy machine it may answer before another takes the signal
        signal.raise_signal(signal.SIGSTOP)


def faulty_answer(memory, request):
    reach("begun")
    found = answer(memory, request)
    reach("done")
    return found


@contextmanager
def faulty_writing(describe):
    with writing(describe):
        reach("writing")  # with the caller's consent, and holding the write's lock
        yield


residence.answer, errand.writing = faulty_answer, faulty_writing
main()
