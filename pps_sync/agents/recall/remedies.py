"""Searches the log for the command that fixed an error the last time that it occurred."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from pps_sync.agents.recall.lines import Item, cut, one_line, source_label
from pps_sync.agents.recall.listener import Listener
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.records import Record

_FAILURES = 400  # how many of a project's newest failures are searched for the same error
_TRIED = 8  # how many failures with the same error are examined for a fix
# The share of words that two errors, or two commands, must have in common to count as the same.
_SAME_ERROR, _SAME_COMMAND = 0.7, 0.5
# An error of so few words, such as "permission denied", has many causes. It counts as the same only
# if the two commands also have this share of their words in common.
_FEW_WORDS, _RELATED_COMMAND = 6, 0.15
_QUOTED_IN_SHORT, _QUOTED_IN_LONG = 0.5, 0.9  # the share of an error that a prompt must quote
# a fix must follow the failure within this many actions and this time
_STEPS, _WITHIN_MS = 4, 20 * 60_000
_LONGEST_COMMAND, _LONGEST_ERROR = 260, 90
# Matches paths and addresses, which differ between occurrences of an error.
_PARTICULAR = LazyPattern(r"\S*[/\\]\S*|\S+\.\w{1,4}(?::\d+)*\b|0x\w+")
_WORD = LazyPattern(r"[^\W\d_]{2,}|(?<![:\d])\d{3,5}(?![:\d])")
# _LOOKING matches commands that only inspect things, which are never offered as a fix. _PROBING
# matches those of them that often fail in normal use, as `grep` does with no match. No fix is
# sought for their failures.
_PROBING = LazyPattern(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|grep|rg|find|test|which|wc|diff|sed -n)\b"
)
_LOOKING = LazyPattern(
    rf"{_PROBING.pattern}|(?:cd \S+ && )?(?:pwd|echo|sleep|git (?:status|diff|log|show|branch))\b"
)
_BUILT = r"(?:node_modules|\.next|dist|build|target|[\w./-]{0,60}cache\w*)"
# A command that bypasses a safeguard or destroys something suited that one occasion, and is not
# offered as a fix. Deleting build output is the exception.
_OVERRIDE = LazyPattern(
    r"--force\b|--no-verify|\bpush\b.* -f\b|\bsudo\b|--insecure|--no-gpg-sign|--admin\b"
    r"|\b(?:SKIP|HUSKY)=|\bgit (?:reset|clean|restore|checkout (?:-f|--|\.)|branch -D)"
    r"|\bchmod\b.*777"
    r"|(?i:\b(?:drop(?:db)?|delete|destroy|truncate|prune|flush\w*|reset|p?kill\w*|shred)\b)"
    r"|\bdown\b.* (?:-v|--volumes)\b"
    rf"|\brm (?!(?:-\w+ )*(?>(?:(?:\./)?{_BUILT}/?(?: |$))+)(?:&|$))"
)


@lru_cache(maxsize=1_000)
def signature_of(error: str) -> frozenset[str]:
    """Return the words of an error that stay the same when it occurs somewhere else."""
    text = re.sub(r"(?i)\Aexit code \d+", "", _PARTICULAR.sub(" ", error[:4_000]))
    return frozenset(_WORD.findall(text.casefold()))


def remedy_for(listener: Listener, error: str, command: str | None) -> list[Item]:
    """Return a line with the latest fix for this error, unless a hook has already given the agent
    that fix.

    With no `command`, `error` is a prompt, which must quote most of an earlier error.
    """
    store = listener.store
    words = signature_of(error if command is None else _as_stored(command, error))
    failures = store.turns.failed_commands(listener.ns, listener.project, _FAILURES)
    ids = [id for id, text in failures if _is_same(words, command, text)]
    if not ids or not listener.told_ids().isdisjoint(ids):
        return []
    alike = filter(None, map(store.events.get, ids))
    earlier = islice((one for one in alike if not listener.is_in_own_context(one)), _TRIED)
    found = [(one, remedy) for one in earlier if (remedy := list(_remedy(listener, one)))]
    found = [pair for pair in found if not _is_risky(*pair)]
    if not found:
        return []

    def aptness(pair: tuple[Record, list[Record]]) -> float:
        """Score an earlier fix higher if the command that it fixed resembles the command that has
        just failed, and if the change was small."""
        failed, passed = _command(pair[0]), _command(pair[1][-1])
        return round(_overlap(failed, command or "") + _overlap(failed, passed), 1)

    failure, remedy = max(found, key=aptness)  # in a tie, the latest wins
    steps = [_changed_part(_command(one), _command(failure)) for one in remedy]
    ran = " ; then: ".join(cut(one_line(step), _LONGEST_COMMAND) for step in steps)
    said = cut(one_line(failure.text.rpartition("\nFailed: ")[2]), _LONGEST_ERROR)
    line = f'- {source_label(remedy[0])} After "{said}", this got past it: {ran}'
    cited = [*(one.id for one in remedy), failure.id]
    return [Item(failure.id, "", "it got past the same error before", line, cited)]


def _is_risky(failure: Record, remedy: list[Record]) -> bool:
    """Return whether a remedy overrides or destroys something that the failed command did not."""
    before = set(_OVERRIDE.findall(_command(failure)))
    return any(set(_OVERRIDE.findall(_command(step))) - before for step in remedy)


def _as_stored(command: str, error: str) -> str:
    from pps_sync.agents.clients.failures import error_lines

    return "\n".join(error_lines(command, error))


def _is_same(words: frozenset[str], command: str | None, failure: str) -> bool:
    """Return whether an error with these words is the one that an earlier command failed with.

    `failure` is the text of that command's event.
    """
    failed, _, error = failure.removeprefix("Ran: ").rpartition("\nFailed: ")
    own = signature_of(error)
    if (shared := len(own & words)) < 2 or _PROBING.match(failed):
        return False
    if command is None:
        # A long prompt, such as a pasted log, has half of many errors' words by chance.
        needed = _QUOTED_IN_LONG if len(words) > 4 * shared else _QUOTED_IN_SHORT
        return shared > 3 and shared >= needed * len(own)
    if len(own) <= _FEW_WORDS and _overlap(command, failed) < _RELATED_COMMAND:
        return False
    return shared >= _SAME_ERROR * len(own | words)


def _remedy(listener: Listener, failure: Record) -> Iterator[Record]:
    """Yield the fix that made a failed command pass: the changed command, or else the commands run
    between the failure and the success.

    If files were edited in between, the edits may have been the fix, so nothing is yielded.
    """
    t, session = failure.t or 0, str(failure.fields.get("sessionId"))
    actions = listener.store.turns.actions_of(listener.ns, session, (t, t + _WITHIN_MS))
    following = actions[[one.id for one in actions].index(failure.id) + 1 :][:_STEPS]
    failed = _command(failure)
    between: list[Record] = []
    for action in following:
        if action.fields.get("tool") == "edit":
            return
        if action.fields.get("tool") != "command" or action.fields.get("failed"):
            continue
        if _command(action) == failed:
            yield from between[:2]
            return
        if _is_variant(_command(action), failed):
            yield from (*between[:1], action)
            return
        if not _LOOKING.match(_command(action)):
            between.append(action)


def _is_variant(command: str, failed: str) -> bool:
    """Return whether a command shares enough words with a failed command to count as a retry."""
    words, own = (set(re.findall(r"\w+", text)) for text in (command, failed))
    return len(words & own) >= _SAME_COMMAND * max(min(len(own), len(words)), len(own) / 2, 4)


def _overlap(one: str, other: str) -> float:
    words, others = (set(re.findall(r"\w+", text)) for text in (one, other))
    return len(words & others) / (len(words | others) or 1)


def _changed_part(command: str, failed: str) -> str:
    """Shorten a command that fixed an error to the part that is worth showing an agent.

    Steps are dropped from the end of its `&&` chain while they also occur in the `failed` command,
    or only inspect things.
    """
    steps, before = command.split(" && "), failed.split(" && ")
    while len(steps) > 1 and (steps[-1] in before or _LOOKING.match(steps[-1])):
        steps.pop()
    return " && ".join(steps)


def _command(action: Record) -> str:
    text = action.text.removeprefix("Ran: ")
    return text.rpartition("\nFailed: ")[0] if action.fields.get("failed") else text
