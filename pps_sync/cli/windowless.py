"""What the Windows task runs. A task can set no variables, so they come in its one argument."""

import json
import os
import sys

from pps_sync.cli.entry import main

if __name__ == "__main__":
    launch = json.loads(sys.argv[1])
    os.environ.update(launch["environment"])
    sys.argv[1:] = launch["arguments"]
    main()
