"""Runs upkeep: recovers lost events, applies purges and rescues lines from conflict copies.

If nothing is due, it writes nothing.
"""

import msgspec

from pps_sync.store.store import Store
from pps_sync.upkeep import recovery, rescue
from pps_sync.upkeep.purge.apply import follow


class Upkeep(msgspec.Struct, frozen=True):
    adopted: int = 0  # how many events and facts were saved from conflict copies
    # How many events were restored after a sync tool reverted or overwrote a log.
    recovered: int = 0
    purged_files: int = 0


def follow_in_home(store: Store) -> None:
    """Apply every purge request to this device's history and indices, not to the synced folder."""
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
        # Purge before rescuing lines from conflict copies, so that nothing purged is copied.
        purged = follow(store)
        return Upkeep(rescue.adopt(store), recovered, purged)
