"""Finds pps-sync's local directory (the home). Every hook call needs this, so it imports next to
nothing.
"""

import os
import sys

FOLDERS = "folders"  # a subdirectory of the home, with one state directory for each synced folder
# The file, in each synced folder's local state directory, that tells hooks how to reach the
# background server.
ADDRESS_FILE = "resident.json"


def chosen_home() -> str:
    """Return the path of pps-sync's local directory: PPS_HOME, or else the platform's usual
    place.
    """
    if chosen := os.environ.get("PPS_HOME"):
        return chosen
    from platformdirs import user_data_dir

    usual = user_data_dir("pps-sync", appauthor=False)
    if sys.platform != "win32":
        return usual
    # Windows redirects AppData for the child processes of a packaged app such as Claude Desktop, so
    # they would see a different home. Use AppData only if a home already exists there.
    outside = os.path.expanduser("~/.pps-sync")
    return usual if os.path.isdir(usual) and not os.path.isdir(outside) else outside
