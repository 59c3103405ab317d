"""Facts and relations, by meaning and by patterns for English. When in doubt, it finds nothing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from pps_sync.formats.everywhere import EVERYWHERE
from pps_sync.formats.times import local_day
from pps_sync.formats.triplets import name_key
from pps_sync.reflect.writers.base import Findings, FoundFact, FoundRelation, Said
from pps_sync.reflect.writers.extractive.earnest import in_earnest
from pps_sync.reflect.writers.extractive.lasting import Judge, Remark, lasting
from pps_sync.reflect.writers.extractive.sentences import Sentence, sentences_of, speaker_of
from pps_sync.reflect.writers.extractive.statements import Statement, statements_of

_MOST_CHARACTERS = 100_000  # of one event
_REPLY_MS = 30 * 60_000


def find(events: Sequence[Said], judge: Judge | None = None) -> Findings:
    facts: dict[tuple[object, ...], FoundFact] = {}
    relations: dict[tuple[object, ...], FoundRelation] = {}
    speakers = {speaker_of(said) for said in events}

    def relate(found: FoundRelation) -> None:
        key = name_key(found.subject), found.predicate, name_key(found.object), found.is_everywhere
        first = relations.setdefault(key, found)
        relations[key] = first._replace(events=_joined(first.events, found.events))

    # What an agent says of the work in hand is no one's word on how things stand.
    heard = [said for said in events if not (said.project and said.role == "assistant")]
    sentences = in_earnest(sentences_of(heard, _MOST_CHARACTERS))
    remarks = lasting(sentences, judge)
    for at, sentence in enumerate(sentences):
        ids, text = (sentence.said.id,), f"{sentence.speaker}: {sentence.text}"
        statements = _worth_keeping(sentence, remarks.get(sentence), is_judged=judge is not None)
        near = [s for s in sentences[max(at - 1, 0) : at + 2] if s.turn == sentence.turn]
        # A neighbour that is a fact of its own speaks only for itself.
        is_everywhere = bool(statements) and any(
            EVERYWHERE.search(s.plain)
            for s in near
            if s is sentence or s not in remarks or len(s.text) < 60
        )
        for subject, predicate, objects, object_type, type, value, _ in statements:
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


def _worth_keeping(
    sentence: Sentence, remark: Remark | None, *, is_judged: bool
) -> list[Statement]:
    """At work, "I added a column" and "I like option 2" fit a pattern, and matter for a minute."""
    statements, said = list(statements_of(sentence)), sentence.said
    if said.project:
        statements = [one for one in statements if not one.is_passing]
        if is_judged and remark is None:
            statements = [one for one in statements if one.type not in ("preference", "decision")]
    is_reworded = any(one.value for one in statements) and not said.project
    if remark is None or (is_reworded and not remark.is_requested):
        return statements
    type = "preference" if remark.is_rule else "decision"
    value = remark.text if remark.is_rule else f"{remark.text} (said on {local_day(said.t)})"
    edges = [one._replace(value="") for one in statements]
    return [*edges, Statement(sentence.speaker, "", [], None, type, value)]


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
