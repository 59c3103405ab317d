"""Lists the English sentence patterns that state a preference, a decision or a personal fact."""

import re
from typing import NamedTuple

from pps_sync.reflect.writers.extractive.words import ADVERBS, PAST, WHEN


class Rule(NamedTuple):
    # Matches the words after the subject; has the groups `verb` and `rest`.
    pattern: re.Pattern[str]
    type: str
    predicate: str
    object_type: str | None
    wording: str  # a template for the fact's value; {verb} is the verb as it was said
    is_dated: bool
    # True if the verb makes sense only with a person as its subject. False for the general rules,
    # which match almost any verb.
    needs_person: bool = True


def _rule(
    verb: str,
    type: str,
    predicate: str,
    wording: str = "{verb}",
    *,
    then: str = "",
    object_type: str | None = None,
    is_dated: bool = False,
) -> Rule:
    pattern = re.compile(rf"{ADVERBS}(?P<verb>{verb}) (?P<rest>{then}.+)", re.IGNORECASE)
    return Rule(pattern, type, predicate, object_type, wording, is_dated)


def _deed(verb: str, *, then: str = "", predicate: str = "", wording: str = "{verb}") -> Rule:
    rule = _rule(verb, "person", predicate, wording, then=then, is_dated=True)
    return rule._replace(needs_person=False)


_BE = rf"(?:am|is|are) {ADVERBS}"
_HAVE = rf"(?:(?:have|has) {ADVERBS})?"
_NOT = rf"(?:don't|doesn't|do not|does not|no longer|never) {ADVERBS}"
_NAMED = r"(?=(?:the )?(?-i:[A-ZÀ-Þ]))"
# "I love the colours" is nearly always praise of something that the other speaker has just shown.
_IN_GENERAL = r"(?!(?:all |seeing |hearing |having )?(?:the|about|from)\b(?! (?-i:[A-Z])))"
_NEW_THING = r"(?=(?:an?|some|my|our|another|two|three) |(?:the )?(?-i:[A-Z]))"
_DOING = r"(?=(?!thinking|feeling|wanting|meaning|trying|hoping|going through|keeping)\w+ing\b)"
# Verbs that report no action: states of mind, and verbs that only introduce another verb.
_NOT_DEEDS = (
    r"(?!(?:want|hop|wish|need|lov|lik|enjoy|realiz|realis|notic|figur|learn|wonder|believ|seem"
    r"|imagin|expect|remember|appreciat|ask|mention|promis|guess|suppos|assum|plann)ed\b)"
)
_WHEN_OR_NAME = rf"(?=.*\b(?:{WHEN}\b|(?-i:[A-Z][a-z])))"
# Something that the speaker did is kept as a fact only if the sentence has a time, a name, or
# something new to the listener.
_OCCASION = (
    rf"(?!(?:not|no|never|nothing)\b)"
    rf"(?:{_WHEN_OR_NAME}|(?=(?:\w+ ){{0,2}}?(?:an?|my|our|another|some) ))"
)
_TASTES = {
    "love": "LIKES",
    "like": "LIKES",
    "enjoy": "LIKES",
    "adore": "LIKES",
    "hate": "DISLIKES",
    "dislike": "DISLIKES",
}
_HABITS = {"prefer": "PREFERS", "avoid": "AVOIDS"}
_LIFE = {
    "live in": ("lives in", "place"),
    "work at": ("works at", "organisation"),
    "work for": ("works for", "organisation"),
    "work as": ("works as", None),
    "work in": ("works in", None),
    "volunteer at": ("volunteers at", "organisation"),
}

RULES = (
    *(
        _rule(f"{verb}s?", "preference", predicate, f"{verb}s", then=_IN_GENERAL)
        for verb, predicate in _TASTES.items()
    ),
    *(_rule(f"{verb}s?", "preference", name, f"{verb}s") for verb, name in _HABITS.items()),
    *(
        _rule(
            f"{_NOT}{verb}s?",
            "preference",
            f"DOES_NOT_{verb.upper()}",
            f"does not {verb}",
            then=_IN_GENERAL,
        )
        for verb in ("like", "enjoy", "eat", "drink", "use")
    ),
    _rule(
        f"{_HAVE}always (?:loved|liked|enjoyed)",
        "preference",
        "LIKES",
        "has always liked",
        then=_IN_GENERAL,
    ),
    _rule("would rather", "preference", ""),
    _rule("(?:can't|cannot) stand", "preference", "DISLIKES", "cannot stand", then=_IN_GENERAL),
    _rule(f"{_BE}an? (?:big |huge )?fan of", "preference", "LIKES", "is a fan of"),
    _rule(f"{_BE}not an? (?:big |huge )?fan of", "preference", "DISLIKES", "is not a fan of"),
    *(
        _rule(f"{_BE}{words}", "preference", "LIKES", f"is {words}", then=_IN_GENERAL)
        for words in ("into", "keen on", "passionate about", "interested in")
    ),
    _rule(f"{_BE}allergic to", "person", "IS_ALLERGIC_TO", "is allergic to"),
    _rule(f"{_BE}not allergic to", "person", "IS_NOT_ALLERGIC_TO", "is not allergic to"),
    _rule(
        "am|is|are", "preference", "IS", "is", then="(?=(?:a )?(?:vegan|vegetarian|teetotal)\\b)"
    ),
    *(
        _rule(
            f"{verb}|{said}",
            "person",
            said,
            said,
            object_type=kind,
            then="(?!(?:a world|the moment|fear|hope))",
        )
        for verb, (said, kind) in _LIFE.items()
    ),
    _rule(
        f"{_BE}(?:originally )?from",
        "person",
        "IS_FROM",
        "is from",
        then=_NAMED,
        object_type="place",
    ),
    _rule("grew up in|was born in", "person", "IS_FROM", then=_NAMED, object_type="place"),
    _rule(f"{_HAVE}moved to", "person", "MOVED_TO", "moved to", then=_NAMED, is_dated=True),
    _rule(
        f"{_BE}married to",
        "person",
        "IS_MARRIED_TO",
        "is married to",
        then=_NAMED,
        object_type="person",
    ),
    _rule("speaks?", "person", "SPEAKS", "speaks", then=_NAMED),
    _rule("plays?", "person", "PLAYS", "plays", then=r"(?!(?:an?|with|around|along)\b)"),
    *(
        _rule(f"{_BE}{verb}", "person", predicate, f"is {verb}", is_dated=True)
        for verb, predicate in (
            ("learning", "LEARNS"),
            ("studying", "STUDIES"),
            ("training for", "TRAINS_FOR"),
            ("working on", "WORKS_ON"),
        )
    ),
    *(
        _rule(f"{_HAVE}{verb}", "person", verb, verb, then=_NEW_THING, is_dated=True)
        for verb in (
            "joined",
            "adopted",
            "bought",
            "visited",
            "attended",
            "went to",
            "went on",
            "signed up for",
            "enrolled in",
            "graduated from",
            "won",
            "participated in",
            "volunteered at",
        )
    ),
    _rule("got", "person", "GOT", then="(?=a new )", is_dated=True),
    _rule("took up", "person", "TOOK_UP", is_dated=True),
    _rule(
        f"{_HAVE}started",
        "person",
        "STARTED",
        "started",
        then=rf"(?:{_DOING}|(?=an? ))",
        is_dated=True,
    ),
    _rule(f"{_HAVE}(?:decided|agreed) (?:not to|against)", "decision", "DECIDED_AGAINST"),
    _rule(f"{_HAVE}(?:decided|agreed)", "decision", "DECIDED_ON", then="(?=to )"),
    _rule(
        f"{_HAVE}(?:(?:decided|agreed) (?:on|that)|settled on|opted for|chosen?|switched to)",
        "decision",
        "DECIDED_ON",
    ),
    _rule(f"{_BE}going with|will go with", "decision", "DECIDED_ON", "chose", then=_NAMED),
    _rule("will use", "decision", "DECIDED_ON", then=_NAMED),
    _rule(f"{_BE}planning", "person", "PLANS", "is planning", is_dated=True),
    _rule(f"{_BE}considering", "person", "", "is considering", is_dated=True),
    _deed(f"{_BE}thinking (?:about|of)", wording="is thinking of", then=_DOING),
    _deed(rf"(?:have|has) been {ADVERBS}{_DOING}\w+", wording="has {verb}"),
    _deed("used to"),
    _deed("had|got", then=rf"(?!to\b){_WHEN_OR_NAME}"),
    _deed(rf"{_NOT_DEEDS}\w+[^e\W]ed|ran|built|wrote|sold", then="(?=an? )", predicate="{verb}"),
    _deed(rf"{_NOT_DEEDS}(?!had|got){PAST}", then=_OCCASION),
)

ASKS = "asks:"
# Patterns for imperatives: instructions, with no subject, to whoever does the work.
ORDERS = (
    _rule(
        "let's (?:use|go with|switch to|stick with|stay with)",
        "decision",
        "DECIDED_ON",
        "proposed: {verb}",
    ),
    _rule("decision:|decided:", "decision", "", "decided:"),
    _rule(
        "(?:from now on,? )?always (?:use|run|write|add)|from now on,? use",
        "preference",
        "",
        ASKS + " {verb}",
    ),
    _rule("(?:don't|do not) (?:ever )?use", "preference", "", ASKS + " do not use"),
    _rule("never (?:use|run|commit|push|add|edit|delete)", "preference", "", ASKS + " {verb}"),
)
