"""Ranks a summary, crystal (rolling summary) or triplet that quotes a turn below that turn."""

from pps_sync.index.ranking.pool import Candidate

_QUOTING = ("summary", "crystal", "triplet")
_TURNS_COMPARED = 20
_QUOTED_CHARACTERS = 50  # only this much of a quotation is compared, since it may be cut short
_SHARE = 0.7  # a record that only quotes a turn gets at most this share of the turn's score


def demote_quotations(candidates: list[Candidate]) -> bool:
    """Lower the score of each summary or graph statement that only quotes a turn in the results.

    The original turn then ranks above it. `candidates` must be sorted by score, highest first.

    Return True if any score may have changed, so that the caller sorts again.
    """
    turns = [c for c in candidates if c.thread is not None][:_TURNS_COMPARED]
    quoting = [c for c in candidates if c.record.kind in _QUOTING]
    texts = [" ".join(turn.record.text.split()) for turn in turns] if quoting else []
    for candidate in quoting:
        quotes = [
            line.split(": ", 1)[-1].strip('"“” ') for line in candidate.record.text.split("\n")
        ]
        starts = [quote[:_QUOTED_CHARACTERS] for quote in quotes if len(quote) >= 15]
        for turn, text in zip(turns, texts, strict=True):
            adds_nothing = candidate.terms.keys() <= turn.terms.keys() or candidate.own <= turn.own
            if adds_nothing and any(start in text for start in starts):
                excess = candidate.score - _SHARE * min(turn.score, candidate.score)
                candidate.signals["quotes a turn"] = -excess
                break
    return bool(quoting)
