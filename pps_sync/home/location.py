"""Finds the device's home. Every hook call needs this, so it imports next to nothing."""

import os
import sys

FOLDERS = "folders"  # in the home; it holds one `State` for each synced folder
ADDRESS_FILE = "resident.json"  # in each folder's state directory


def chosen_home() -> str:
    """Give the path in PPS_HOME, or else the platform's usual place."""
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
