"""Runs upkeep: recovers lost events, applies purges and rescues lines from conflict copies.

If nothing is due, it writes nothing.
"""

import msgspec

from pps_sync.store.store import Store
from pps_sync.upkeep import recovery, rescue
from pps_sync.upkeep.purge.apply import follow


class Upkeep(msgspec.Struct, frozen=True):
    adopted: int = 0  # events and facts that only a conflict copy held
    recovered: int = 0  # events that a rolled-back or overwritten log had lost
    purged_files: int = 0


def follow_in_home(store: Store) -> None:
    """Apply every purge request to this device's home, and write nothing in the folder."""
    with store.folder.reporting_home(), store.state.lock("upkeep"):
        follow(store, in_folder=False)


def run_upkeep(store: Store) -> Upkeep:
    if store.folder.absence() or store.folder.format_problem():
        follow_in_home(store)
        return Upkeep()
    with store.folder.reporting_home(), store.state.lock("upkeep"):
        store.files.catch_up()
        if store.census.is_partial():
            store.files.reconcile()
        recovered = recovery.recover(store, only_accidents=True)
        purged = follow(store)  # before adopting, so that nothing purged is copied
        return Upkeep(rescue.adopt(store), recovered, purged)
