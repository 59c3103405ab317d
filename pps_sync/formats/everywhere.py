"""Recognises the words with which a user says that something holds in every project."""

import re

EVERYWHERE = re.compile(
    r"\b(?:(?:all|any|every|each|whichever|whatever)(?: of)?(?: my| our| the)?(?: other)?"
    r"|across(?: my| our)?|no matter (?:which|what|the)) (?:projects?|repos?|repositor(?:y|ies)"
    r"|codebases?)\b|\b(?:wherever|whatever) (?:we|i|you) (?:work|are working)\b",
    re.IGNORECASE,
)
