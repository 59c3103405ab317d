"""Finds the device's home. Every hook call needs this, so it imports next to nothing."""

import os
import sys

FOLDERS = "folders"  # in the home; it holds one `State` for each synced folder
ADDRESS_FILE = "resident.json"  # in each of those


def chosen_home() -> str:
    """Give the path in PPS_HOME, or else the platform's usual place."""
    if chosen := os.environ.get("PPS_HOME"):
        return chosen
    from platformdirs import user_data_dir

    usual = user_data_dir("pps-sync", appauthor=False)
    if sys.platform != "win32":
        return usual
    # Windows gives a packaged app's children, such as Claude Desktop's, an AppData of their own.
    # So a home is in AppData only if it is there already.
    outside = os.path.expanduser("~/.pps-sync")
    return usual if os.path.isdir(usual) and not os.path.isdir(outside) else outside
