"""Starts `pps` from the Windows scheduled task.

A task cannot set environment variables, so they arrive with the arguments as one JSON argument.
"""

import json
import os
import sys

from pps_sync.cli.entry import main

if __name__ == "__main__":
    launch = json.loads(sys.argv[1])
    os.environ.update(launch["environment"])
    sys.argv[1:] = launch["arguments"]
    main()
