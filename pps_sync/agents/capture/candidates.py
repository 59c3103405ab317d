"""Lists the turns and actions of a transcript, each with every id that it may be stored under."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from pps_sync.agents.capture.actions import masked_command
from pps_sync.agents.capture.places import ProjectLocation
from pps_sync.agents.capture.turn_ids import (
    Name,
    Named,
    Namer,
    outline_key,
    turn_ids,
    words_of,
)
from pps_sync.agents.clients.records import Action, Client, Said, Transcript
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords


class Candidate(NamedTuple):
    record: Named | Action
    place: ProjectLocation
    ids_in: Callable[[str], list[str]]  # returns the record's ids in a given namespace
    # The id to store it under, then every other id under which it may be stored already.
    ids: list[str]
    # Maps each id that hashes an outline (the text with all but common words blanked) to its turn.
    outlines: dict[str, Said]


def candidates_in(
    transcript: Transcript,
    places: list[ProjectLocation],
    ns: str,
    relatives: set[str],
    namer: Namer,
) -> Iterator[Candidate]:
    """Yield each record that is worth storing, with its project and its possible ids."""
    turns = namer.name([r for r in transcript.records if isinstance(r, Said)])
    client, named = transcript.client, iter(turns)
    names_its_copies = any(turn.said.copied_from for turn in turns)
    joined = _joined_replies(turns) if client.joins_replies else {}
    edited: set[str] = set()  # the files edited since the last prompt
    outlined: Counter[tuple[str, str]] = Counter()
    for record, place in zip(transcript.records, places, strict=True):
        if isinstance(record, Action):
            keys = _action_keys(record, outlined, namer.passwords)
            is_edit = record.tool == "edit" and record.error is None
            is_repeat = is_edit and record.subject in edited
            if not is_repeat:
                ids_in = partial(_action_ids, client, keys)
                yield Candidate(record, place, ids_in, ids_in(ns), {})
            edited.update([record.subject] * is_edit)
        elif (turn := next(named)).said.text:
            sessions = [record.copied_from or record.session, record.session]
            if record.copied_from or not names_its_copies:
                sessions += relatives
            readings = [turn, *filter(None, [turn.former]), *joined.get(turn.by_words, ())]
            yield _turn_candidate(client, ns, [*dict.fromkeys(sessions)], readings, place)
            if record.role == "user":
                edited.clear()


def _action_keys(
    action: Action, outlined: Counter[tuple[str, str]], passwords: Passwords
) -> list[tuple[str, ...]]:
    """Return the keys that are hashed into the event ids of a tool call, the preferred key first.

    If the client gave the call no id, there are two keys: one from the command's text, and one from
    its outline (the text with all but common words blanked). The outline is preferred if the
    command contains a secret, since a hash of the text could confirm a guess at the secret.
    """
    if action.has_call_id:
        return [action.key]
    key = outline_key(action.tool, action.subject)
    outlined[key] += 1
    keys = [action.key, (action.session, *key, str(outlined[key]))]
    return keys if masked_command(action.subject, passwords) == action.subject else keys[::-1]


def _action_ids(client: Client, keys: Sequence[tuple[str, ...]], ns: str) -> list[str]:
    return [derived_id(ns, client.name, *key) for key in keys]


def _turn_candidate(
    client: Client, ns: str, sessions: list[str], readings: list[Named], place: ProjectLocation
) -> Candidate:
    """Collect every id under which a turn may already be stored, so that it is not stored twice.

    `readings` lists the forms in which the turn may have been stored. The first is the turn itself.
    Then come the turn as an earlier parser read it, if that differs, and the single text that a
    hook may have reported for this reply and the replies next to it.
    """
    turn = readings[0]
    names = [turn.name]
    for one in filter(None, [turn, turn.former]):
        # Add a fallback id, in case the id from this turn's outline (its text with all but common
        # words blanked) belongs to another turn with the same outline.
        if one.name == one.by_outline:
            names.append((f"{one.by_words[0]} masked", words_of(one.masked), one.name[2]))
    for one in readings:
        names += filter(None, (one.by_words, one.by_outline, one.as_first_read))
    ids_in = partial(turn_ids, client, sessions=sessions, names=[*dict.fromkeys(names)])
    outlines = {
        id: one.said for one in readings for id in turn_ids(client, ns, sessions, [one.by_outline])
    }
    return Candidate(turn, place, ids_in, ids_in(ns), outlines)


def _joined_replies(turns: list[Named]) -> dict[Name, list[Named]]:
    """Map each of several consecutive replies to a single turn that joins them all.

    Some clients give their hook the replies as one text, so they may be stored that way.
    """
    joined: dict[Name, list[Named]] = {}
    for role, run in groupby(turns, lambda turn: turn.said.role):
        if role == "assistant" and len(parts := list(run)) > 1:
            said = parts[0].said._replace(text=" ".join(part.said.text for part in parts))
            by_words = role, words_of(" ".join(part.by_words[1] for part in parts)), 1
            whole = Named(said, "", by_words, (*outline_key(role, said.text), 1), None)
            joined |= {part.by_words: [whole] for part in parts}
    return joined
