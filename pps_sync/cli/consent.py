"""Asks, as part of `pps setup`, whether an LLM may draw lessons from conversations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import count, open_memory, say

if TYPE_CHECKING:
    from pps_sync.memory import Memory

_LEARNING_IS_ON = (
    "Learning is on while a client is open. `pps reflect` starts now, `pps status` shows the cost, "
    "and `pps setup --no-learn` turns it off."
)
_LEARNING_IS_OFF = "Learning is off, and nothing is sent. `pps setup --learn` turns it on."


def offer_learning(*, may_ask: bool) -> None:
    """Ask whether an LLM may draw lessons from conversations.

    Nothing is asked if the user has already answered, or if no installed agent client could act as
    that LLM.
    """
    with open_memory() as memory:
        if not memory.consent.is_to_be_asked():
            return
        if not may_ask:
            say("\nTo have your client's model write lessons from conversations, add --learn.")
            return
        say(f"\nA model can write down what your conversations teach.\n{_terms(memory)}")
        if click.confirm("Learn from conversations?", default=None):
            memory.consent.give()
            say(_LEARNING_IS_ON)
        else:
            memory.consent.refuse()
            say(_LEARNING_IS_OFF)


def choose_learning(learn: bool, *, is_quiet: bool) -> None:
    with open_memory() as memory:
        if learn:
            lines = ["Learning from conversations", _terms(memory), _LEARNING_IS_ON]
            memory.consent.give()
        else:
            earlier = memory.consent.refuse()
            lines = [f"The setting `writer` was {earlier}."] * bool(earlier) + [_LEARNING_IS_OFF]
    if not is_quiet:
        say("\n" + "\n".join(lines))


def _terms(memory: Memory) -> str:
    """Return the text that the user reads before agreeing to let an LLM learn from conversations.

    It says what would be sent, to which LLM, and how many calls that would take.
    """
    terms = memory.consent.terms()
    waiting = terms.history.conversations
    history = (
        f"Your history of {count(waiting, 'conversation')} would take about "
        f"{count(waiting, 'call')} and {round(terms.history.tokens, -3):,} tokens, newest first."
    )
    lines = [
        "When a conversation ends, a shortened copy and its project's lessons are sent to:",
        *(f"  {destination}" for destination in terms.destinations),
        *["  nowhere yet, since no client that can write lessons was found"]
        * (not terms.destinations),
        *["Each conversation goes only through the client in which it took place."]
        * terms.is_by_own_client,
        "That is one call for a conversation, and it counts against your plan or bill.",
        f"It stops at {count(terms.daily_calls, 'call')} a day (the setting reflect_daily_calls).",
        history if waiting else "No earlier conversation waits.",
    ]
    return "\n".join(f"  {line}" for line in lines)
