"""Scores a passage together with its headings and the rest of its note."""

from collections import Counter, defaultdict

from pps_sync.index.ranking.pool import Pool

_KEYWORDS, _MEANING, _TITLE, _NOTE = 0.3, 0.5, 0.1, 0.1
# A passage loses _SAME_NOTE of its score for each higher-scoring passage of the same note, counting
# at most _MOST_DISCOUNTED of them. This keeps one note from filling the search results.
_SAME_NOTE, _MOST_DISCOUNTED = 0.15, 3


def score_passages(pool: Pool) -> None:
    passages = [c for c in pool.members.values() if c.record.family == "passage"]
    best_of: dict[str, float] = defaultdict(float)
    for passage in passages:
        best_of[passage.record.path] = max(best_of[passage.record.path], passage.own)
    total = sum(pool.weights.values()) or 1.0
    for passage in passages:
        title = passage.analysed.title
        passage.signals |= {
            "keywords": _KEYWORDS * passage.keywords,
            "meaning": _MEANING * passage.meaning,
            "title": _TITLE * sum(pool.weights[t] for t in passage.terms if t in title) / total,
            "note": _NOTE * best_of[passage.record.path],
        }
    earlier: Counter[str] = Counter()
    for passage in sorted(passages, key=lambda c: (-c.score, c.record.id)):
        if ahead := min(earlier[passage.record.path], _MOST_DISCOUNTED):
            passage.signals["same note"] = -_SAME_NOTE * ahead * passage.score
        earlier[passage.record.path] += 1
