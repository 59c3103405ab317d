"""Finds facts and relations with patterns for English. When in doubt, it finds nothing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pps_sync.formats.everywhere import EVERYWHERE
from pps_sync.formats.times import local_day
from pps_sync.formats.triplets import name_key
from pps_sync.reflect.writers.base import Findings, FoundFact, FoundRelation, Said
from pps_sync.reflect.writers.extractive.asked import asked_to_keep
from pps_sync.reflect.writers.extractive.earnest import in_earnest
from pps_sync.reflect.writers.extractive.sentences import Sentence, sentences_of, speaker_of
from pps_sync.reflect.writers.extractive.statements import Statement, statements_of

_MOST_CHARACTERS = 100_000  # the most characters of one event that are searched for facts
_REPLY_MS = 30 * 60_000


def find(events: Sequence[Said]) -> Findings:
    facts: dict[tuple[object, ...], FoundFact] = {}
    relations: dict[tuple[object, ...], FoundRelation] = {}
    speakers = {speaker_of(said) for said in events}

    def relate(found: FoundRelation) -> None:
        key = name_key(found.subject), found.predicate, name_key(found.object), found.is_everywhere
        first = relations.setdefault(key, found)
        relations[key] = first._replace(events=_joined(first.events, found.events))

    sentences = in_earnest(sentences_of(events, _MOST_CHARACTERS))
    remarks = asked_to_keep(sentences)
    for at, sentence in enumerate(sentences):
        ids, text = (sentence.said.id,), f"{sentence.speaker}: {sentence.text}"
        statements = _stated(sentence, remarks.get(sentence))
        near = [s for s in sentences[max(at - 1, 0) : at + 2] if s.turn == sentence.turn]
        # A fact holds in every project if its sentence, or an adjacent sentence, says so ("in all
        # projects"). Ignore an adjacent sentence that is itself a long request to remember
        # something, since the phrase then belongs to that request.
        is_everywhere = bool(statements) and any(
            EVERYWHERE.search(s.plain)
            for s in near
            if s is sentence or s not in remarks or len(s.text) < 60
        )
        for subject, predicate, objects, object_type, type, value in statements:
            if value:
                key = type, name_key(subject), name_key(value), is_everywhere
                first = facts.setdefault(
                    key, FoundFact(type, subject, value, ids, (), is_everywhere)
                )
                facts[key] = first._replace(events=_joined(first.events, ids))
            kinds = "person" if subject in speakers else None, object_type
            for name in objects:
                if name_key(name) != name_key(subject):
                    relate(
                        FoundRelation(
                            subject, predicate, name, text, ids, *kinds, (), is_everywhere
                        )
                    )
    for relation in _who_talks_with_whom(events):
        relate(relation)
    return Findings(list(facts.values()), list(relations.values()))


def _stated(sentence: Sentence, remark: str | None) -> list[Statement]:
    """Return the facts in a sentence. If the user asked to remember it, `remark` is the fact."""
    statements = list(statements_of(sentence))
    if remark is None:
        return statements
    value = f"{remark} (said on {local_day(sentence.said.t)})"
    edges = [one._replace(value="") for one in statements]
    return [*edges, Statement(sentence.speaker, "", [], None, "decision", value)]


def _joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))


def _who_talks_with_whom(events: Sequence[Said]) -> Iterator[FoundRelation]:
    sessions: dict[str | None, list[Said]] = {}
    for said in events:
        # Talking with an assistant is not worth recording.
        if (said.author or said.role) and said.role != "assistant":
            sessions.setdefault(said.session, []).append(said)
    seen = set()
    for turns in sessions.values():
        for first, reply in pairwise(turns):
            one, other = sorted((speaker_of(first), speaker_of(reply)))
            if one != other and reply.t - first.t <= _REPLY_MS and (one, other) not in seen:
                seen.add((one, other))
                text = f"{one} talks with {other}"
                yield FoundRelation(one, "TALKS_WITH", other, text, (first.id, reply.id))
