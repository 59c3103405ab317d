"""Orders candidates from the keyword and vector indices by one score that can be explained."""

from pps_sync.index.ranking.pool import Meaning
from pps_sync.index.ranking.search import Ranked, rank

__all__ = ["Meaning", "Ranked", "rank"]
