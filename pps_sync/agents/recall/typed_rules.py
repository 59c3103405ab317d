"""Finds sentences that the user typed as lasting rules, in turns that no LLM has read yet.

Once an LLM has drawn lessons from a turn, or an agent has saved it as a lesson, only the lesson
counts.
"""

import re
from contextlib import suppress
from hashlib import sha256

import msgspec

from pps_sync.agents.recall.intents import intents_of, sentences_of
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.pasting import pasted_spans
from pps_sync.formats.records import Record
from pps_sync.home.files import write_atomically
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import alike_pairs
from pps_sync.layers.lessons.standing import ids_in
from pps_sync.store.coverage import Coverage
from pps_sync.store.files import Checkpoint
from pps_sync.store.store import Store

_SURE = 0.6
# A sentence counts as a rule only if it has words such as "always" or "from now on". So no rule is
# found in a language that is not listed here.
_LASTING = LazyPattern(
    r"(?i)(?:^|[,:;–—-] |\b(?:we|you|i|please|should|must|and|also|but|ok|so) )(?:always|never)\b"
    r"|\b(?:from now on|going forward|in (?:the )?future|for the future|as a rule|ever"
    r"|no exceptions|(?:whenever|every time|each time) (?:you|we)"
    r"|(?:remember|keep in mind)(?=:| that)"
    r"|in (?:this|our|all my|every|whichever) (?:project|repo\w*|codebase)s?"
    r"|our (?:convention|policy|rule))\b"
    r"|\b(?:immer|nie(?:mals)?|ab (?:jetzt|sofort)|siempre|nunca|sempre|toujours|jamais|désormais"
    r"|всегда|никогда|впредь)\b"
    r"|今後|必ず|常に|毎回|絶対に|これからは|以后|今后|总是|一律|永远|每次|항상|앞으로|절대|반드시"
)
_LONGEST_TURN = 400  # characters; a longer prompt describes a task, and is not searched for rules
_SHORTEST = 20  # bytes; a shorter sentence, such as "Never do that", is unclear without context
_MOST = 40
_WORTH_SAVING = 8  # fewer prompts are quicker to scan again than to note as scanned


class _Scan(msgspec.Struct):
    """Caches which prompts were scanned for rules. It holds no text, so purges can ignore it."""

    reached: Checkpoint | None
    spans: dict[str, tuple[int, int]]  # maps a turn's id to the span of its rule


def typed_rules(store: Store, ns: str, project: str | None) -> list[Lesson]:
    """List the rules found in the user's prompts in a project, as lessons, the newest first."""
    spans = _scan(store, ns, project)
    turns = sorted(filter(None, map(store.events.get, spans)), key=lambda turn: -(turn.t or 0))
    if turns:
        confirmations = store.lessons.confirmations(ns, [project] if project else [])
        saved = {id for event in confirmations for id in ids_in(event.fields.get("events"))}
        unread = Coverage(store, ns, "lessons", with_projects=True).due_among(turns)
        turns = [turn for turn in turns if turn.id in unread and turn.id not in saved][:_MOST]
    texts = [turn.text[slice(*spans[turn.id])] for turn in turns]
    repeats = {older for _, older in alike_pairs(texts)} if len(texts) > 1 else set()
    return [
        Lesson(
            id=turn.id,
            kind="rule",
            text=text,
            project=project,
            path=turn.path,
            line=turn.line,
            ns=ns,
            t=turn.t,
            source="typed",
            from_=[turn.id],
            times=1,
        )
        for at, (turn, text) in enumerate(zip(turns, texts, strict=True))
        if at not in repeats
    ]


def rule_in(turn: Record) -> tuple[int, int] | None:
    """Return the start and end offsets of the sentences in a prompt that state lasting rules.

    Return None if there is no such sentence. Also return None if the prompt has quoted or pasted
    text or several paragraphs, since the words may then not be the user's own.
    """
    if re.search(r"\n\s*\n|[:：] *\n", turn.text.strip()):
        return None
    rules = [
        sentence
        for sentence in sentences_of(turn.text)
        if len(sentence[0].encode()) >= _SHORTEST and not sentence[0].endswith(("?", "？"))
        if _LASTING.search(sentence[0]) and intents_of(sentence[0]).rule >= _SURE
    ]
    return (rules[0].start(), rules[-1].end()) if rules and not pasted_spans(turn) else None


def _scan(store: Store, ns: str, project: str | None) -> dict[str, tuple[int, int]]:
    """Find the rules in prompts that arrived since the last scan, and cache their positions."""
    file = store.state.typed_rules / sha256(ascii((ns, project)).encode()).hexdigest()[:24]
    reached, scan = store.files.checkpoint(), _Scan(None, {})
    with suppress(OSError, msgspec.DecodeError):
        scan = msgspec.json.decode(file.read_bytes(), type=_Scan)
    # Unless records were only added, a prompt that had a rule may have changed, so read it again.
    has_grown = scan.reached is not None and scan.reached.is_start_of(reached)
    kept, doubted = (scan.spans, {}) if has_grown else ({}, scan.spans)
    turns = store.turns.prompts_since(scan.reached, doubted, ns, project, _LONGEST_TURN)
    spans = kept | {turn.id: span for turn in turns if (span := rule_in(turn))}
    if len(turns) >= _WORTH_SAVING or spans != scan.spans or not has_grown:
        with suppress(OSError):  # the cache only saves time
            file.parent.mkdir(exist_ok=True)
            write_atomically(file, msgspec.json.encode(_Scan(reached, spans)), durable=False)
    return spans
