"""Facts and relations, by conservative rules for English. When in doubt, they find nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from pps_sync.formats.times import local_day
from pps_sync.formats.triplets import name_key, upper_snake
from pps_sync.writers.base import Findings, FoundFact, FoundRelation, Said
from pps_sync.writers.extractive.clauses import (
    clauses_of,
    is_relative_to_now,
    short_names,
    standing_alone,
)
from pps_sync.writers.extractive.rules import ORDERS, RULES, Rule
from pps_sync.writers.extractive.sentences import Sentence, sentences_of, speaker_of
from pps_sync.writers.extractive.words import MONTH, NAME, NOT_NAMES, PET, RELATIVE, WEEKDAY

_MOST_CHARACTERS = 100_000  # of one event
_MOST_MENTIONS = 5  # from one event
_REPLY_MS = 30 * 60_000

_KIN = rf"(?:(?:little|big|older|younger|old|new|good|close) )?(?P<kin>{RELATIVE}|{PET})"
_SUBJECT = re.compile(
    rf"(?:(?P<self>i|we)(?P<short>'m|'re|'ve|'ll)?|(?:my|our) {_KIN}(?:,? (?P<called>{NAME}),?)?"
    rf"|(?P<name>{NAME})) (?P<rest>.+)",
    re.IGNORECASE,
)
_IN_FULL = {"'m": "am ", "'re": "are ", "'ve": "have ", "'ll": "will "}
_INTRODUCTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:my|our) {_KIN}(?: is named| is called|'s name is| named| called)? (?P<name>{NAME})\b(?!')",
        rf"(?<!, )\b(?:my|our) {_KIN}, (?P<name>{NAME}),",
        rf"^(?P<name>{NAME})(?: is|,) (?:my|our) {_KIN}\b(?!'| \w+ing)",
        rf"^(?:i|we)(?:'ve)? (?:\w+ )?(?:have|got|adopted) (?:an?|another) (?:\w+ )?{_KIN},? (?:named|called) (?P<name>{NAME})",
    )
]
_FAVOURITE = r"fav(?:ou?rite|e)"
_FAVOURITES = [
    re.compile(rf"my {_FAVOURITE} (?P<what>\w+(?: \w+)?) (?:is|are) (?P<rest>.+)", re.IGNORECASE),
    re.compile(
        rf"(?P<rest>.+?)(?: is| are|'s) (?:one of )?my {_FAVOURITE}s?(?: (?P<what>\w+))?\W*$",
        re.IGNORECASE,
    ),
]
_MENTION = re.compile(r"(?<=[a-z] )[A-Z][\w+]*[\w+](?:'s)?(?: [A-Z][\w+]+){0,3}")
_CALENDAR = re.compile(rf"(?:{MONTH}|{WEEKDAY})s?|mon|tues?|wed|thurs?|fri|sat|sun", re.IGNORECASE)
_GREETED = re.compile(r"\b(?:hey|hi|hello|thanks|you|bye|wow|congrats|yeah|sorry) $", re.IGNORECASE)


class _Statement(NamedTuple):
    """A fact if it has a value, and an edge to each of its objects."""

    subject: str
    predicate: str
    objects: Sequence[str]
    object_type: str | None = None
    type: str = ""
    value: str = ""


def find(events: Sequence[Said]) -> Findings:
    facts: dict[tuple[str, ...], FoundFact] = {}
    relations: dict[tuple[str, ...], FoundRelation] = {}
    speakers = {speaker_of(said) for said in events}
    mentions: Counter[int] = Counter()

    def relate(found: FoundRelation) -> None:
        key = name_key(found.subject), found.predicate, name_key(found.object)
        first = relations.setdefault(key, found)
        relations[key] = first._replace(events=_joined(first.events, found.events))

    for sentence in sentences_of(events, _MOST_CHARACTERS):
        statements, ids = list(_statements(sentence)), (sentence.said.id,)
        if not _is_assistant(sentence.said):
            stated = " ".join(name for one in statements for name in one.objects)
            names = [name for name in _names(sentence, speakers) if name not in stated]
            names = names[: _MOST_MENTIONS - mentions[sentence.turn]]
            mentions[sentence.turn] += len(names)
            statements.append(_Statement(sentence.speaker, "MENTIONS", names))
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


def states_decision(sentence: Sentence) -> bool:
    return any(statement.type == "decision" for statement in _statements(sentence))


def _joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))


def _is_assistant(said: Said) -> bool:
    return (said.role or said.author or "").lower() in ("assistant", "system", "tool")


def _statements(sentence: Sentence) -> Iterator[_Statement]:
    speaker, day = sentence.speaker, local_day(sentence.said.t)
    for clause, when in clauses_of(sentence):
        if not _is_assistant(sentence.said):
            yield from _introductions(clause, speaker)
            yield from _favourites(clause, speaker)
            yield from _by_rule(ORDERS, clause, speaker, when, day)
            yield from _about_subject(clause, speaker, when, day)
        elif re.match(r"we(?:'ve| have)? (?:decided|agreed|chose|settled)", clause, re.IGNORECASE):
            yield from _about_subject(clause, speaker, when, day)


def _about_subject(clause: str, speaker: str, when: str, day: str) -> Iterator[_Statement]:
    parts = _SUBJECT.match(clause)
    if parts is None:
        return
    name = parts["name"] or parts["called"]
    if name and not _is_name(name):
        return
    subject = speaker if parts["self"] else name or f"{speaker}'s {parts['kin'].lower()}"
    rest = _IN_FULL.get((parts["short"] or "").lower(), "") + parts["rest"]
    if name and re.match(r"(?:like|love|plays?|work|live|speak|will)\b", rest):
        return  # "Tools like Make", "Music plays": a capital does not make these people
    for statement in _by_rule(RULES, rest, subject, when, day):
        yield statement
        if parts["name"]:
            yield _Statement(speaker, "MENTIONS", [subject])
        elif parts["kin"]:
            yield _Statement(speaker, upper_snake(f"has {parts['kin']}"), [subject])


def _by_rule(
    rules: Sequence[Rule], text: str, subject: str, when: str, day: str
) -> Iterator[_Statement]:
    for rule in rules:
        if found := rule.pattern.match(text):
            if rest := standing_alone(found["rest"]):
                verb = re.sub(r"^ha(?:ve|s) ", "", found["verb"].lower()).replace("chosen", "chose")
                value = f"{rule.wording.format(verb=verb)} {rest} {when.lower()}".strip()
                if rule.is_dated or is_relative_to_now(value):
                    value += f" (said on {day})"
                is_edge = rule.predicate and not verb.endswith("that")
                objects = short_names(rest) if is_edge else []
                predicate = upper_snake(rule.predicate)
                yield _Statement(subject, predicate, objects, rule.object_type, rule.type, value)
            return


def _introductions(clause: str, speaker: str) -> Iterator[_Statement]:
    for pattern in _INTRODUCTIONS:
        for found in pattern.finditer(clause):
            name, kin = found["name"], found["kin"].lower()
            if (
                _is_name(name)
                and kin not in ("kids", "children", "parents")
                and not re.search(r"\bnot $", clause[: found.start()])
            ):
                is_pet = re.fullmatch(PET, kin)
                type, kind = ("entity", "pet") if is_pet else ("person", "person")
                yield _Statement(name, "", [], None, type, f"is {speaker}'s {kin}")
                yield _Statement(speaker, upper_snake(f"has {kin}"), [name], kind)


def _favourites(clause: str, speaker: str) -> Iterator[_Statement]:
    for pattern in _FAVOURITES:
        found = pattern.match(clause)
        if found and (rest := standing_alone(found["rest"])) and not rest.startswith("not "):
            what = (found["what"] or "").lower()
            if not {"part", "parts", "bit", "one", "thing"}.intersection(what.split()):
                value = f"has a favourite {what}".strip() + f": {rest}"
                yield _Statement(speaker, "LIKES", short_names(rest), None, "preference", value)


def _is_name(words: str) -> bool:
    return not any(word.lower() in NOT_NAMES or _CALENDAR.fullmatch(word) for word in words.split())


def _names(sentence: Sentence, speakers: set[str]) -> Iterator[str]:
    """Capitalised within a sentence, and not someone who is being spoken to."""
    if not clauses_of(sentence):
        return
    for found in _MENTION.finditer(sentence.plain):
        name = found[0].removesuffix("'s")
        is_greeted = _GREETED.search(sentence.plain[: found.start()])
        is_speaker = any(speaker.startswith(name) for speaker in speakers)
        if _is_name(name) and not is_greeted and not is_speaker:
            yield name


def _who_talks_with_whom(events: Sequence[Said]) -> Iterator[FoundRelation]:
    sessions: dict[str | None, list[Said]] = {}
    for said in events:
        if said.author or said.role:
            sessions.setdefault(said.session, []).append(said)
    seen = set()
    for turns in sessions.values():
        for first, reply in pairwise(turns):
            one, other = sorted((speaker_of(first), speaker_of(reply)))
            if one != other and reply.t - first.t <= _REPLY_MS and (one, other) not in seen:
                seen.add((one, other))
                text = f"{one} talks with {other}"
                yield FoundRelation(one, "TALKS_WITH", other, text, (first.id, reply.id))
