"""Has a cross-encoder read the best hits, and adds its opinion to their scores."""

from collections.abc import Callable, Sequence

from pps_sync.formats.records import Record
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import embedded_text
from pps_sync.index.ranking.search import Ranked

DEPTH = 30

_WEIGHT = 0.03  # of a score, for each unit of log-odds
_HOPELESS = -12.0  # about the least that the model gives
_CONTEXT_CHARACTERS = 200


def text_to_judge(catalog: Catalog, record: Record) -> str:
    """A turn comes with the end of the one before, which is often its question."""
    if record.family == "passage":
        return f"{record.title}\n{record.text}"
    before, _ = catalog.around(record, 1)
    asked = [turn.text[-_CONTEXT_CHARACTERS:] for turn in before if "?" in turn.text]
    return "\n".join([*asked, embedded_text(record)])


def rerank(
    hits: list[Ranked], texts: Sequence[str], relevance: Callable[[Sequence[str]], list[float]]
) -> list[Ranked]:
    """`texts` stand for the first hits; the others keep their place behind them."""
    judged = []
    for hit, odds in zip(hits, relevance(texts), strict=False):
        credit = _WEIGHT * max(odds - _HOPELESS, 0.0)
        signals = hit.signals | {"reranker": credit}
        judged.append(hit._replace(score=round(hit.score + credit, 4), signals=signals))
    return sorted(judged, key=lambda hit: -hit.score) + hits[len(judged) :]
