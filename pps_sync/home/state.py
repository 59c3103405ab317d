"""Names every file and lock in pps-sync's local directory on a device (the home)."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from pps_sync.errors import LockHeld
from pps_sync.home import location

# These names are at the top of pps-sync's local directory (the home). Each of the two files has a
# lock, named like the file with `.lock`.
SETTINGS, DEVICE = "settings.toml", "device.json"
MODELS, SERVICE_LOGS = "models", "logs"
FOLDERS = location.FOLDERS  # holds one `State` for each synced folder

Lock = Literal[
    "write",  # checking a file in the folder and replacing it
    "log",  # appending to this device's logs, or rewriting one
    "index",  # committing to the catalog (the SQLite table of records)
    "keywords",  # committing to the keyword index; whoever needs both takes "index" first
    "facts",  # merging into this device's facts files
    "capture",  # deciding which of a client's messages are new
    "fetch",  # deciding which online-only files to ask the cloud client to download
    "import",
    "learn",
    "upkeep",
    # deciding which events that went missing from a log to restore from the local backup
    "recovery",
    "reflect",  # running the background LLM jobs (reflection)
    "due",  # deciding whether reflection is due to run in the background
    "resident",  # held by the background server for as long as it runs
]

LOCK_TIMEOUT = 60.0  # seconds to wait for a lock before giving up
_JOB_TIMEOUT = 6 * 3600.0  # seconds to wait for a lock that is held for the whole of a long task
_JOB_LOCKS = ("index", "keywords", "import", "learn", "upkeep", "recovery", "reflect")


class State:
    """Holds the paths of all the local files that this device keeps for one synced folder."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.lock_timeout = LOCK_TIMEOUT  # a process that serves one hook call shortens it
        # These cannot be rebuilt from the folder.
        self.waiting = directory / "waiting"  # events queued while the folder was unavailable
        # a backup copy of the events that this device logged recently
        self.written = directory / "written"
        self.history = directory / "history.sqlite"
        # tags of retired devices whose files this one took over
        self.taken_over = directory / "taken-over.txt"
        # The ids of purged (permanently deleted) records, so that an old copy of a file cannot
        # bring their text back.
        self.purged = directory / "purged.txt"
        # Traces of purged text, used to find quotations of it that arrive by sync after the purge.
        self.purge_traces = directory / "purge-traces.json"
        # Purges that the user finished by hand in the local history of notes, so that they are no
        # longer reported as unfinished.
        self.purges_finished = directory / "purges-finished.txt"
        # an empty file that exists if this device created the synced folder
        self.created_here = directory / "created-here"
        # A flag, set once the folder's marker file was seen. From then on, a folder without the
        # marker counts as unmounted.
        self.saw_marker = directory / "saw-marker"
        self.saw_files = directory / "saw-files"  # once set, an empty folder counts as unmounted
        self.place = directory / "place.json"  # the folder's path and identity, to detect a move
        self.segments = directory / "segments"  # the size and tail hash of each of our log files
        # the project that `pps learn` stored each directory as
        self.repositories = directory / "projects.json"
        self.spending = directory / "spending.json"  # calls to an LLM, by day
        # the last .ppsprivate seen, for use while the folder is unavailable
        self.private_list = directory / "private-list.json"
        # These can be rebuilt or done without.
        self.index = directory / "indices"  # one index for each version of pps-sync in use here
        # Where earlier versions keep their index. They delete any other index found there, so ours
        # is kept apart.
        self.earlier_index = directory / "index"
        self.vectors = directory / "vectors"
        self.resident = directory / location.ADDRESS_FILE  # how to reach the background server
        self.stamps = directory / "stamps.json"  # the timestamps last assigned to new events
        self.claims = directory / "locks"  # this device's record of the folder's lock files
        self.fetches = directory / "fetches.json"  # the online-only files that were asked for
        self.secrets_scan = directory / "secrets-scan.json"  # how far the doctor has searched
        self.reflection = directory / "reflect.json"
        # The purges that were applied to the home. Versions that use `earlier_index` keep their own
        # list under another name, since their purges leave the text in `index`.
        self.purges_cleaned = directory / "purges-applied.txt"
        # The record of which memories the hooks gave to each conversation.
        self.told = directory / "told"
        self.typed_rules = directory / "typed-rules"  # caches which turns state a rule, by project
        # When each agent client's hook last ran, and which sessions have yet to be given their
        # start-up summary of memories (the briefing).
        self.hooks = directory / "hooks"
        # caches the first commit of each git checkout, so that git is run only once for it
        self.first_commits = directory / "first-commits"
        self.learning = directory / "learning"  # the cache of source files parsed by `pps learn`
        # Hints that let later hook calls mask a password again, for conversations that have not
        # ended.
        self.password_hints = directory / "password-hints"
        self.importing = directory / "importing"  # scratch copies of databases

    def lock(self, name: Lock) -> "OsLock":
        timeout = _JOB_TIMEOUT if name in _JOB_LOCKS else self.lock_timeout
        return OsLock(self.directory / f"{name}.lock", timeout)

    def kind_lock(self, kind: str) -> "OsLock":
        """Return the lock to hold while numbering, naming or changing a document of this kind."""
        return OsLock(self.directory / f"kind-{kind}.lock", self.lock_timeout)


class OsLock:
    """Excludes this device's other threads and processes. Never delete or replace its file.

    A `with` statement waits up to `timeout` seconds for it, and then raises LockHeld.
    """

    def __init__(self, path: Path, timeout: float = LOCK_TIMEOUT) -> None:
        from filelock import FileLock

        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._timeout = path, timeout
        # Each thread opens the file itself, so threads exclude each other as processes do.
        self._lock = FileLock(path, timeout=timeout, thread_local=True, is_singleton=False)

    def acquire(
        self, timeout: float | None = None, *, blocking: bool = True
    ) -> AbstractContextManager[object]:
        """Take the lock or raise TimeoutError, for a caller that can go on without it."""
        return self._lock.acquire(timeout=timeout, blocking=blocking, poll_interval=0.01)

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> None:
        try:
            self.acquire()
        except TimeoutError:
            raise LockHeld(
                f"another pps process has held {self._path} for {self._timeout:g} s; if one is "
                "stopped, as by Ctrl-Z, resume it or end it, then try again"
            ) from None

    def __exit__(self, *_: object) -> None:
        self.release()
