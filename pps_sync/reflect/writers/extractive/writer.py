"""Makes summaries without an LLM, by quoting the most informative sentences."""

import re
import weakref
from collections import Counter
from collections.abc import Sequence

from pps_sync.formats.tokens import count_tokens
from pps_sync.index.embedders import Embedder
from pps_sync.reflect.writers.base import CRYSTAL_SECTIONS, Earlier, Findings, Said
from pps_sync.reflect.writers.extractive.asked import asked_to_keep
from pps_sync.reflect.writers.extractive.choosing import choose
from pps_sync.reflect.writers.extractive.earnest import in_earnest
from pps_sync.reflect.writers.extractive.findings import find
from pps_sync.reflect.writers.extractive.memos import clear_memos
from pps_sync.reflect.writers.extractive.quotes import bullet, by_day, day_of, escaped
from pps_sync.reflect.writers.extractive.references import self_contained
from pps_sync.reflect.writers.extractive.seeds import carried, is_seed
from pps_sync.reflect.writers.extractive.sentences import Sentence, sentences_of, speaker_of
from pps_sync.reflect.writers.extractive.statements import states_decision
from pps_sync.reflect.writers.extractive.worth import worth_of

# A crystal (rolling summary) gets a sixth of the tokens of the turns that it summarises, but at
# least 150 and at most 2,500.
_CRYSTAL_SHARE, _CRYSTAL_TOKENS = 6, (150, 2500)
_SUMMARY_SHARE, _SUMMARY_TOKENS = 8, (100, 600)
_MOST_CHARACTERS = 6000  # the most characters of one turn that are read for quotes
_HEADINGS = 18  # tokens reserved for headings
_DAY_TOKENS = 4
_MOST_SEEDS = 6
_MOST_SPEAKERS = 6
_LATEST_TURNS = 6

_STATE = re.compile(r"\b(?:i'm|i am|i feel|i've been|now|currently|lately|so far)\b", re.IGNORECASE)


class ExtractiveWriter:
    """Writes summaries by quoting. Without an embedding model, it compares sentences by words."""

    def __init__(self, embedder: Embedder | None) -> None:
        self.name = "extractive"
        self.destination: str | None = None
        self.capacity = 1_000_000
        self.calls = 0
        self._embedder = embedder
        # Free the sentence caches when this writer is discarded, since a background process may run
        # for a long time.
        weakref.finalize(self, clear_memos)

    def distil(self, events: Sequence[Said], earlier: Earlier | None = None) -> Findings:
        return find(events)

    def summarise(self, turns: Sequence[Said]) -> str:
        worth, decisions = self._quotable(turns)
        for sentence in decisions:
            worth[sentence] = 2 * max(worth[sentence], 1)
        budget = _budget(turns, _SUMMARY_SHARE, _SUMMARY_TOKENS)
        return by_day(choose(worth, budget, _cost, self._embedder)) or _who_spoke(turns)

    def crystallise(self, turns: Sequence[Said], previous: str | None) -> dict[str, str]:
        worth, decisions = self._quotable(turns)
        budget = _budget(turns, _CRYSTAL_SHARE, _CRYSTAL_TOKENS)
        old_seeds = carried(previous or "", list(worth), turns[-1].t, budget // 4) if turns else []
        # Add room for the decisions, up to double the budget. Otherwise, in the summary of a short
        # conversation, they would crowd out everything else.
        extra = sum(count_tokens(bullet(sentence, dated=True)) for sentence in decisions)
        budget = min(budget + min(extra, budget), _CRYSTAL_TOKENS[1])
        budget -= _HEADINGS + count_tokens("\n".join(old_seeds))

        open_ends = [s for s in worth if is_seed(s, len(turns) - 1) and s not in decisions]
        seeds = set(open_ends[-_MOST_SEEDS:])
        taken = decisions | seeds
        states = _latest_states({s: worth[s] for s in worth if s not in taken}, turns)
        for sentence in decisions:
            worth[sentence] = 4 * max(worth[sentence], 1)
        for sentence in seeds:
            worth[sentence] *= 8 if sentence.is_question else 2
        for sentence in states:
            worth[sentence] *= 1.5
        marked = decisions | seeds | states

        def cost(sentence: Sentence, others: Sequence[Sentence]) -> int:
            if sentence in marked:
                return count_tokens(f"{bullet(sentence, dated=True)}\n")
            return _cost(sentence, [other for other in others if other not in marked])

        chosen = choose(worth, budget, cost, self._embedder)

        def listed(wanted: set[Sentence]) -> list[str]:
            return [bullet(sentence, dated=True) for sentence in chosen if sentence in wanted]

        texts = (
            "\n".join(listed(states)),
            by_day([sentence for sentence in chosen if sentence not in marked]),
            "\n".join(listed(decisions)),
            "\n".join([*listed(seeds), *old_seeds]),
        )
        filled = {title: text for title, text in zip(CRYSTAL_SECTIONS, texts, strict=True) if text}
        return filled or {CRYSTAL_SECTIONS[0]: _who_spoke(turns)}

    def _quotable(self, turns: Sequence[Said]) -> tuple[dict[Sentence, float], set[Sentence]]:
        """Score each sentence that is clear on its own, and list the sentences that state a
        decision."""
        sentences = in_earnest(sentences_of(turns, _MOST_CHARACTERS))
        remarks = {
            sentence.place: sentence._replace(text=remark)
            for sentence, remark in asked_to_keep(sentences).items()
        }
        others = [quote for quote in self_contained(sentences) if quote.place not in remarks]
        quotes = sorted([*remarks.values(), *others])
        worded = [s for s in others if states_decision(s)]
        settled = [s for s in remarks.values() if states_decision(s) or not is_seed(s, len(turns))]
        return dict(zip(quotes, worth_of(quotes), strict=True)), {*settled, *worded}


def _budget(turns: Sequence[Said], share: int, bounds: tuple[int, int]) -> int:
    raw = sum(count_tokens(turn.text) for turn in turns)
    return min(max(raw // share, bounds[0]), bounds[1])


def _cost(sentence: Sentence, others: Sequence[Sentence]) -> int:
    day = day_of(sentence)
    is_new_day = all(day_of(other) != day for other in others)
    return count_tokens(f"{bullet(sentence)}\n") + _DAY_TOKENS * is_new_day


def _latest_states(worth: dict[Sentence, float], turns: Sequence[Said]) -> set[Sentence]:
    """Pick, from the last few turns, each speaker's most informative sentence about their present
    situation ("I'm ...", "currently ..."), for a summary's "Field State" section.
    """
    best: dict[str, Sentence] = {}
    for sentence in sorted(worth, key=lambda sentence: (worth[sentence], sentence.place)):
        is_late = sentence.turn >= len(turns) - _LATEST_TURNS
        if is_late and not sentence.is_question and _STATE.search(sentence.plain):
            best[sentence.speaker] = sentence
    return set(best.values())


def _who_spoke(turns: Sequence[Said]) -> str:
    counts = Counter(map(speaker_of, turns))
    names = [f"{escaped(name)} ({count})" for name, count in counts.most_common(_MOST_SPEAKERS)]
    if len(counts) > _MOST_SPEAKERS:
        names.append(f"{len(counts) - _MOST_SPEAKERS} more")
    return f"Nothing to quote from the turns by {', '.join(names) or 'nobody'}."
