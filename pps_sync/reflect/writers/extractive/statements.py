"""Finds what a sentence states about its speaker, their family and the people they name."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pps_sync.formats.times import local_day
from pps_sync.formats.triplets import upper_snake
from pps_sync.reflect.writers.extractive.clauses import (
    clauses_of,
    has_unexplained_reference,
    is_relative_to_now,
    is_specific,
    standing_alone,
)
from pps_sync.reflect.writers.extractive.names import is_name, short_names
from pps_sync.reflect.writers.extractive.rules import ASKS, ORDERS, RULES, Rule
from pps_sync.reflect.writers.extractive.sentences import UNKNOWN_SPEAKER, Sentence
from pps_sync.reflect.writers.extractive.words import (
    ADVERBS,
    FUNCTION_WORDS,
    NAME,
    PAST,
    PET,
    RELATIVE,
    TITLE,
)

_KIN = rf"(?:(?:little|big|older|younger|old|new|good|close) )?(?P<kin>{RELATIVE}|{PET})"
_SUBJECT = re.compile(
    rf"(?:(?:(?P<other>[\w ]{{1,40}}) & (?=i ))?(?P<self>i|we)"
    rf"(?P<short>'m|'re|'ve|'ll|'d(?= rather))?|(?:my|our) {_KIN}(?:,? (?P<called>{NAME}),?)?"
    rf"|(?P<name>{NAME})) (?P<rest>.+)",
    re.IGNORECASE,
)
_SUBJECT_LEFT_OUT = re.compile(rf"(?:Just|Finally) {PAST} |Decided (?:to|not|on|against) ")
_IN_FULL = {"'m": "am ", "'re": "are ", "'ve": "have ", "'ll": "will ", "'d": "would "}
_INTRODUCTIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:my|our) {_KIN}(?: is named| is called|'s name is| named| called)? "
        rf"(?P<name>{NAME})\b(?!')",
        rf"\b(?:my|our) {_KIN} is (?={TITLE})(?P<name>{NAME})\b(?!')",
        rf"(?<!, )\b(?:my|our) {_KIN}, (?P<name>{NAME}),",
        rf"^(?P<name>{NAME})(?: is|,) (?:my|our) {_KIN}\b(?!'| \w+ing)",
        rf"^(?:i|we)(?:'ve)? (?:\w+ )?(?:have|got|adopted) (?:an?|another) (?:\w+ )?{_KIN},? "
        rf"(?:named|called) (?P<name>{NAME})",
    )
]
_LINK = re.compile(
    r"(?P<subject>[\w -]+?) (?:(?:is|are) )?(?:now )?(?P<verb>owns|maintains|manages|leads|uses"
    r"|(?:depends?|runs?|hosted|built|based) on|(?:belongs?|reports?) to|(?:written|stored) in"
    r"|(?:owned|maintained|managed) by|part of) (?P<rest>.+)"
)
_FAVOURITE = r"fav(?:ou?rite|e)"
_NO_KIND = FUNCTION_WORDS | {"part", "parts"}
_FAVOURITES = [
    re.compile(rf"my {_FAVOURITE} (?P<what>\w+(?: \w+)?) (?:is|are) (?P<rest>.+)", re.IGNORECASE),
    re.compile(
        rf"(?P<rest>.+?)(?: is| are|'s) (?:one of )?my {_FAVOURITE}s?(?: (?P<what>\w+))?\W*$",
        re.IGNORECASE,
    ),
]


class Statement(NamedTuple):
    """Holds what one pattern found in a sentence.

    It becomes a fact if `value` is not empty. It also becomes one knowledge graph edge from
    `subject` to each of `objects`.
    """

    subject: str
    predicate: str
    objects: Sequence[str]
    object_type: str | None = None
    type: str = ""
    value: str = ""


def states_decision(sentence: Sentence) -> bool:
    """Tell whether a sentence states a decision, or an instruction for the future."""
    return any(
        statement.type == "decision" or statement.value.startswith(ASKS)
        for statement in statements_of(sentence)
    )


def statements_of(sentence: Sentence) -> Iterator[Statement]:
    speaker, day = sentence.speaker, local_day(sentence.said.t)
    for clause, when in clauses_of(sentence):
        if _SUBJECT_LEFT_OUT.match(clause):
            clause = f"I {clause[0].lower()}{clause[1:]}"
        if not sentence.is_assistants and speaker != UNKNOWN_SPEAKER:
            yield from _introductions(clause, speaker)
            yield from _favourites(clause, speaker)
            yield from _by_rule(ORDERS, clause, speaker, speaker, when, day)
            yield from _about_subject(clause, speaker, when, day)
            yield from _links(clause)
        elif re.match(r"we(?:'ve| have)? (?:decided|agreed|chose|settled)", clause, re.IGNORECASE):
            yield from _about_subject(clause, speaker, when, day)


def _links(clause: str) -> Iterator[Statement]:
    """Yield a relation such as "owns" or "depends on", if at least one end is a proper name."""
    if found := _LINK.fullmatch(clause):
        verb = re.sub(r"^(depend|run|belong|report) ", r"\1s ", found["verb"])
        ends = short_names(found["subject"]), short_names(standing_alone(found["rest"]) or "")
        names = re.findall(NAME, found["rest"])[:1] + re.findall(rf"^{NAME}$", found["subject"])
        is_one_thing = len(ends[0]) == 1 and len(found["subject"].split()) <= 4
        if is_one_thing and is_name(ends[0][0]) and any(map(is_name, names)):
            yield Statement(ends[0][0], upper_snake(verb), ends[1])


def _about_subject(clause: str, speaker: str, when: str, day: str) -> Iterator[Statement]:
    parts = _SUBJECT.match(clause)
    if parts is None:
        return
    name = parts["name"] or parts["called"]
    if name and not is_name(name):
        return
    subject = speaker if parts["self"] else name or f"{speaker}'s {parts['kin'].lower()}"
    rest = _IN_FULL.get((parts["short"] or "").lower(), "") + parts["rest"]
    if name and re.match(r"(?:like|love|plays?|work|live|speak|will)\b", rest):
        return  # "Tools like Make", "Music plays": a capital does not make these people
    if parts["other"] and re.search(rf"^{ADVERBS}{PAST} | together", rest):
        company = re.sub("^My ", "my ", parts["other"])
        rest = f"{re.sub(r' together|[.!]+$', '', rest)} with {company}"
    # Any word may open a sentence, so a bare name is trusted only with verbs that need a person.
    rules = [rule for rule in RULES if rule.needs_person] if parts["name"] else RULES
    for statement in _by_rule(rules, rest, subject, speaker, when, day):
        yield statement
        if parts["kin"]:
            yield Statement(speaker, upper_snake(f"has {parts['kin']}"), [subject])


def _by_rule(
    rules: Sequence[Rule], text: str, subject: str, speaker: str, when: str, day: str
) -> Iterator[Statement]:
    for rule in rules:
        if found := rule.pattern.match(f"{text} {when}".strip()):
            rest = standing_alone(found["rest"].removesuffix(when).strip())
            if rest and rule.type == "person" and has_unexplained_reference(rest):
                return
            if rest and (rule.needs_person or is_specific(f"{rest} {when}")):
                verb = re.sub(r"^ha(?:ve|s) ", "", found["verb"].lower()).replace("chosen", "chose")
                value = (
                    f"{rule.wording.format(verb=verb)} {_in_third_person(rest, subject, speaker)}"
                )
                value += f" {when[0].lower()}{when[1:]}" if when and when.lower() != "now" else ""
                if rule.is_dated or is_relative_to_now(value):
                    value += f" (said on {day})"
                is_edge = rule.predicate and not verb.endswith("that")
                objects = short_names(rest)[: 1 if rule.is_dated else None] if is_edge else []
                predicate = upper_snake(rule.predicate.format(verb=verb))
                yield Statement(subject, predicate, objects, rule.object_type, rule.type, value)
            return


def _in_third_person(words: str, subject: str, speaker: str) -> str:
    """Rewrite "my" and "our" in the third person."""
    owner = "their" if subject == speaker else f"{speaker}'s"
    return re.sub(r"\b(?:my|our)\b", lambda _: owner, words)


def _introductions(clause: str, speaker: str) -> Iterator[Statement]:
    for pattern in _INTRODUCTIONS:
        for found in pattern.finditer(clause):
            name, kin = found["name"], found["kin"].lower()
            if (
                is_name(name)
                and kin not in ("kids", "children", "parents")
                and not re.search(r"\bnot $", clause[: found.start()])
            ):
                is_pet = re.fullmatch(PET, kin)
                type, kind = ("entity", "pet") if is_pet else ("person", "person")
                yield Statement(name, "", [], None, type, f"is {speaker}'s {kin}")
                yield Statement(speaker, upper_snake(f"has {kin}"), [name], kind)


def _favourites(clause: str, speaker: str) -> Iterator[Statement]:
    for pattern in _FAVOURITES:
        found = pattern.match(clause)
        if found and (rest := standing_alone(found["rest"])) and not rest.startswith("not "):
            what = (found["what"] or "").lower()
            if what and _NO_KIND.isdisjoint(what.split()):
                value = f"has a favourite {what}: {_in_third_person(rest, speaker, speaker)}"
                yield Statement(speaker, "LIKES", short_names(rest), None, "preference", value)
