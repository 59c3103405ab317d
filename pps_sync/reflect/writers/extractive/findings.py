"""Facts and relations, by conservative rules for English. When in doubt, they find nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pps_sync.formats.triplets import name_key
from pps_sync.reflect.writers.base import Findings, FoundFact, FoundRelation, Said
from pps_sync.reflect.writers.extractive.earnest import in_earnest
from pps_sync.reflect.writers.extractive.names import mentioned
from pps_sync.reflect.writers.extractive.sentences import sentences_of, speaker_of
from pps_sync.reflect.writers.extractive.statements import Statement, statements_of

_MOST_CHARACTERS = 100_000  # of one event
_MOST_MENTIONS = 5  # from one event
_REPLY_MS = 30 * 60_000


def find(events: Sequence[Said]) -> Findings:
    facts: dict[tuple[str, ...], FoundFact] = {}
    relations: dict[tuple[str, ...], FoundRelation] = {}
    speakers = {speaker_of(said) for said in events}
    mentions: Counter[int] = Counter()

    def relate(found: FoundRelation) -> None:
        key = name_key(found.subject), found.predicate, name_key(found.object)
        first = relations.setdefault(key, found)
        relations[key] = first._replace(events=_joined(first.events, found.events))

    for sentence in in_earnest(sentences_of(events, _MOST_CHARACTERS)):
        statements, ids = list(statements_of(sentence)), (sentence.said.id,)
        if not sentence.is_assistants:
            stated = " ".join(name for one in statements for name in one.objects)
            names = [name for name in mentioned(sentence, speakers) if name not in stated]
            names = names[: _MOST_MENTIONS - mentions[sentence.turn]]
            mentions[sentence.turn] += len(names)
            statements.append(Statement(sentence.speaker, "MENTIONS", names))
        text = f"{sentence.speaker}: {sentence.text}"
        for subject, predicate, objects, object_type, type, value in statements:
            if value:
                key = type, name_key(subject), name_key(value)
                first = facts.setdefault(key, FoundFact(type, subject, value, ids))
                facts[key] = first._replace(events=_joined(first.events, ids))
            kind = "person" if subject in speakers else None
            for name in objects:
                if name_key(name) != name_key(subject):
                    relate(FoundRelation(subject, predicate, name, text, ids, kind, object_type))
    for relation in _who_talks_with_whom(events):
        relate(relation)
    return Findings(list(facts.values()), list(relations.values()))


def _joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))


def _who_talks_with_whom(events: Sequence[Said]) -> Iterator[FoundRelation]:
    sessions: dict[str | None, list[Said]] = {}
    for said in events:
        if (said.author or said.role) and said.role != "assistant":  # that one does is no news
            sessions.setdefault(said.session, []).append(said)
    seen = set()
    for turns in sessions.values():
        for first, reply in pairwise(turns):
            one, other = sorted((speaker_of(first), speaker_of(reply)))
            if one != other and reply.t - first.t <= _REPLY_MS and (one, other) not in seen:
                seen.add((one, other))
                text = f"{one} talks with {other}"
                yield FoundRelation(one, "TALKS_WITH", other, text, (first.id, reply.id))
