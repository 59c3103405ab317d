"""Recognises the words with which a user says that something holds in every project."""

import re

from pps_sync.formats.lazy_pattern import LazyPattern

EVERYWHERE = LazyPattern(
    r"\b(?:(?:all|any|every|each|whichever|whatever)(?: of)?(?: my| our| the)?(?: other)?"
    r"|across(?: my| our)?|no matter (?:which|what|the)) (?:projects?|repos?|repositor(?:y|ies)"
    r"|codebases?)\b|\b(?:wherever|whatever) (?:we|i|you) (?:work|are working)\b"
    r"|\b(?:allen?|jede[mnrs]?) (?:meinen? )?(?:projekt|repo)|\b(?:tod[oa]s|cualquier|qualquer)"
    r"(?: [mlo]\w{1,3})* (?:proyecto|projeto|repo)|\b(?:tous [lm]es|chaque) (?:projet|dépôt)"
    r"|\b(?:всех|любом)(?: моих)? (?:проект|репо)"
    r"|(?:すべての|全ての|全|どの|他の)(?:プロジェクト|リポジトリ)|(?:所有|任何|每个)的?(?:项目|仓库)"
    r"|모든 (?:프로젝트|저장소)",
    re.IGNORECASE,
)
