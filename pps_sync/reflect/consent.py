"""Records whether the user lets an LLM learn from conversations, and states the terms."""

from typing import NamedTuple

from pps_sync.home.keys import keys_in_command, without_keys
from pps_sync.reflect import record
from pps_sync.reflect.lessons.due import Estimate, due_conversations, estimate
from pps_sync.reflect.steps import namespaces
from pps_sync.reflect.writers.backends.agent import CLIENTS, AgentClient, can_run
from pps_sync.reflect.writers.choice import lessons_backend
from pps_sync.reflect.writers.spending import spent_in_all, spent_today
from pps_sync.store.store import Store

_OFFLINE = "extractive"


class Terms(NamedTuple):
    destinations: list[str]  # where text would be sent
    # True if each conversation is sent only to the agent client in which it took place.
    is_by_own_client: bool
    daily_calls: int
    history: Estimate


class Consent:
    """Reads and changes whether the user lets an LLM learn from conversations on this device.

    A change takes effect when the memory is next opened.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._writer = store, store.settings.writer.strip()

    def is_to_be_asked(self) -> bool:
        """Tell whether to ask the user if an LLM may learn from their conversations.

        That is so if they have neither answered nor chosen an LLM, and an agent client that could
        serve as the LLM, such as Claude Code, is installed.
        """
        has_chosen = self._writer != _OFFLINE or record.read_record(self._store).has_answered
        return not has_chosen and any(map(can_run, CLIENTS))

    def terms(self) -> Terms:
        """Describe, for a user who is asked for consent, which data would be sent to which LLM, and
        roughly what that would cost."""
        store = self._store
        if is_by_own_client := self._writer in (_OFFLINE, "agent"):
            sent_to = [
                AgentClient(one, store.settings).destination for one in CLIENTS if can_run(one)
            ]
        else:
            sent_to = [backend.destination] if (backend := lessons_backend(store, "")) else []
        history = estimate(due_conversations(store.public, namespaces(store)))
        return Terms(sent_to, is_by_own_client, store.settings.reflect_daily_calls, history)

    def spending(self) -> dict[str, object]:
        """Return the `writer` setting, the LLM calls and tokens used, and the daily call limit."""
        store = self._store
        return {
            "writer": store.settings.writer,
            "today": spent_today(store),
            "in_all": spent_in_all(store),
            "daily_calls": store.settings.reflect_daily_calls,
        }

    def give(self) -> None:
        """Record the user's consent, and turn on background learning from conversations.

        Unless the user has already chosen an LLM, the setting `writer` becomes `agent`, which uses
        their agent client (such as Claude Code) as the LLM.
        """
        if self._writer == _OFFLINE:
            self._store.home.change_setting("writer", "agent")
        self._store.home.change_setting("reflect", "true")
        record.note_answer(self._store)

    def refuse(self) -> str | None:
        """Record that no LLM may learn from conversations, and reset the setting `writer`.

        Returns the setting's former value, with API keys masked, or None if no LLM was set.
        """
        record.note_answer(self._store)
        if self._writer == _OFFLINE:
            return None
        self._store.home.change_setting("writer", None)
        return without_keys(self._writer, *keys_in_command(self._writer))
