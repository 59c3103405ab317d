"""Opens cloud placeholder files, so that the sync client downloads them.

Usage: fetch_worker.py SECONDS PATH...
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

_AT_ONCE = 4


def _fetch(path: str) -> None:
    if os.path.isdir(path):
        os.listdir(path)
    elif os.path.lexists(path):
        with open(path, "rb") as stream:
            while stream.read(1 << 20):
                pass
    else:  # up to macOS 13, iCloud leaves only `.name.icloud`
        subprocess.run(["brctl", "download", path], timeout=30)


if __name__ == "__main__":
    pool = ThreadPoolExecutor(_AT_ONCE)
    wait([pool.submit(_fetch, path) for path in sys.argv[2:]], timeout=float(sys.argv[1]))
    os._exit(0)  # exit without joining the threads that are still blocked on a download
