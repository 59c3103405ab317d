"""`pps`, as a resident that is killed or stopped once, in the middle of a request.

Run as `faulty_pps.py kill|stop MOMENT ARGUMENTS...`.
"""

import signal
import sys
from functools import partial

import psutil

from pps_sync.cli import main
from pps_sync.cli.handlers import HANDLERS
from pps_sync.folder.log.writer import LogWriter

_, how, moment, *sys.argv[1:] = sys.argv
write, due = LogWriter._write, [moment]


def reach(place):
    if place in due:
        due.clear()
        print("fault", file=sys.__stderr__, flush=True)
        psutil.Process().kill() if how == "kill" else stop()


def stop():
    if sys.platform == "win32":
        psutil.Process().suspend()
    else:  # to this thread, or on a busy machine it may answer before another takes the signal
        signal.raise_signal(signal.SIGSTOP)


def faulty_handler(handler, memory, request):
    reach("begun")
    response = handler(memory, request)
    reach("done")
    return response


def faulty_write(*arguments):
    reach("writing")  # while it holds the locks of capture and of the log
    write(*arguments)


HANDLERS.update({op: partial(faulty_handler, handler) for op, handler in HANDLERS.items()})
LogWriter._write = faulty_write
main()
