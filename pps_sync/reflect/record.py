"""Keeps this device's reflection state: the backlog, the next pass and the last failure."""

from contextlib import suppress

import msgspec

from pps_sync.home.files import write_atomically
from pps_sync.home.keys import keys_in_command, without_keys
from pps_sync.reflect.lessons.due import due_conversations
from pps_sync.reflect.steps import HORIZON_MS, JOBS, coverage_of, namespaces
from pps_sync.reflect.writers.spending import Spent, spent_in_all, spent_today
from pps_sync.store.coverage import DueConversation
from pps_sync.store.store import Store

_MINUTE_MS = 60_000
_LONGEST_PAUSE_MS = 12 * 60 * _MINUTE_MS


class Failure(msgspec.Struct, frozen=True):
    t: int
    job: str
    ns: str
    message: str


class ReflectionStatus(msgspec.Struct, frozen=True):
    in_watcher: bool
    writer: str
    # For each reflection job, how many events of the last 30 days it has yet to process.
    backlog: dict[str, int]
    last_failure: Failure | None  # cleared by the next reflection run that has no failure
    paused_until: int | None  # after a failure, when background reflection tries again
    conversations: int  # how many ended conversations wait for an LLM to draw lessons from them
    spent_today: Spent
    spent_in_all: Spent
    daily_calls: int  # the most LLM calls allowed in a day


class Pause(msgspec.Struct, frozen=True):
    """Records until when background reflection skips an agent client that was unavailable."""

    until: int
    failures: int  # consecutive failures to reach the client; each doubles the pause
    cause: Failure


class PassRecord(msgspec.Struct, frozen=True):
    last_pass: int | None = None
    failed_passes: int = 0  # consecutive reflection runs that failed; each doubles the wait
    last_failure: Failure | None = None
    # For each conversation, how often the LLM failed to give a usable reply.
    failed_conversations: dict[str, int] = {}
    paused_clients: dict[str, Pause] = {}  # keyed by the `destination` of the agent client
    has_answered: bool = False  # the user has said whether an LLM may learn from conversations

    def failures_of(self, conversation: DueConversation) -> int:
        """Count the failed tries to draw lessons from a conversation since its latest turn."""
        return self.failed_conversations.get(_key(conversation), 0)

    def is_paused(self, destination: str, now: int) -> bool:
        """Tell whether background reflection should skip this agent client, because it failed
        recently."""
        return destination in self.paused_clients and now < self.paused_clients[destination].until


def _key(conversation: DueConversation) -> str:
    return f"{conversation.session} {conversation.last}"


def read_record(store: Store) -> PassRecord:
    with suppress(OSError, msgspec.DecodeError, ValueError):
        return msgspec.json.decode(store.state.reflection.read_bytes(), type=PassRecord)
    return PassRecord()


def note_pass(store: Store, failure: Failure | None, *, is_pausing: bool = True) -> None:
    """Record that a reflection run has ended. With `is_pausing`, a failure delays the next run."""
    earlier = read_record(store)
    failed = earlier.failed_passes + 1 if failure and is_pausing else 0
    changes = {"last_pass": store.clock(), "failed_passes": failed, "last_failure": failure}
    _save(store, msgspec.structs.replace(earlier, **changes))


def note_answer(store: Store) -> None:
    """Record that the user has allowed or refused LLM learning, and schedule reflection to run at
    once."""
    _save(store, PassRecord(last_pass=0, has_answered=True))


def note_client(store: Store, destination: str, failure: Failure | None) -> None:
    """Record whether an agent client, used as reflection's LLM, could be reached.

    After a `failure`, background reflection skips that client for a time, which doubles with each
    consecutive failure. Without a `failure`, any such pause ends.
    """
    earlier = read_record(store)
    paused = dict(earlier.paused_clients)
    last = paused.pop(destination, None)
    if failure:
        failures = last.failures + 1 if last else 1
        paused[destination] = Pause(store.clock() + _pause(store, failures), failures, failure)
    if paused != earlier.paused_clients:
        _save(store, msgspec.structs.replace(earlier, paused_clients=paused))


def note_failed_conversation(store: Store, conversation: DueConversation) -> None:
    """Count a failure to draw lessons, so that background reflection stops paying for hopeless
    retries."""
    earlier = read_record(store)
    failed = earlier.failed_conversations | {
        _key(conversation): earlier.failures_of(conversation) + 1
    }
    _save(store, msgspec.structs.replace(earlier, failed_conversations=failed))


def note_failure(store: Store, failure: Failure | None) -> None:
    _save(store, msgspec.structs.replace(read_record(store), last_failure=failure))


def _save(store: Store, record: PassRecord) -> None:
    with store.folder.reporting_home():
        write_atomically(store.state.reflection, msgspec.json.encode(record))


def is_switched_on(store: Store) -> bool:
    """Return whether this device runs reflection automatically, in the background.

    Unless a setting says otherwise, only the device that created the folder does.
    """
    chosen = store.settings.reflect
    return store.state.created_here.exists() if chosen is None else chosen


def is_pass_due(store: Store) -> bool:
    """Tell whether enough time has gone by since any process on this device last ran reflection.

    The wait doubles with each failed run, and is remembered across restarts.
    """
    record = read_record(store)
    if record.last_pass is None:
        # Reflection has never run here, so count the first interval from now.
        note_pass(store, None)
        return False
    return not 0 <= store.clock() - record.last_pass < _pause(store, record.failed_passes)


def _pause(store: Store, failures: int) -> int:
    usual = store.settings.reflect_minutes * _MINUTE_MS
    return min(usual << min(failures, 20), max(usual, _LONGEST_PAUSE_MS))


def read_backlog(store: Store) -> ReflectionStatus:
    """Report how much work is waiting for reflection, what reflection has cost so far, and whether
    reflection is paused."""
    since, names = store.clock() - HORIZON_MS, namespaces(store)
    backlog = {
        str(job): sum(coverage_of(store, ns, job).count_due(since=since) for ns in names)
        for job in JOBS
        if job != "lessons"
    }
    record = read_record(store)
    clients = [pause for pause in record.paused_clients.values() if pause.until > store.clock()]
    resumes = max((pause.until for pause in clients), default=0)
    if record.failed_passes:
        resumes = (record.last_pass or 0) + _pause(store, record.failed_passes)
    return ReflectionStatus(
        in_watcher=is_switched_on(store),
        writer=without_keys(store.settings.writer, *keys_in_command(store.settings.writer)),
        backlog=backlog,
        last_failure=record.last_failure or next((pause.cause for pause in clients), None),
        paused_until=resumes if resumes > store.clock() else None,
        conversations=len(due_conversations(store, names)),
        spent_today=spent_today(store),
        spent_in_all=spent_in_all(store),
        daily_calls=store.settings.reflect_daily_calls,
    )
