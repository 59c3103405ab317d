"""Where `pps` starts: it offers a hook or a reading command to the resident, if there is one.

That is quick because nothing else is imported, not even click. cli/hosting.py is the other side.
"""

from __future__ import annotations

import io
import os
import sys

_HOOK = ("hook",)
_READING = {
    *[(name,) for name in ("search", "related", "show", "links", "recall", "status")],
    *[(name,) for name in ("facts", "lessons", "remembered", "told")],
    *[(layer, "search") for layer in ("anchor", "summary", "texture", "turns")],
    ("texture", "explore"),
    ("texture", "timeline"),
}
_PATIENCE, _LONGEST_HOOK, _LONGEST_COMMAND = 1.0, 5.0, 30.0  # seconds; see `ask`


def main() -> None:
    if not _is_answered_by_resident(sys.argv[1:]):
        from pps_sync.cli import app

        app.main()
    sys.exit(0)


def use_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # whatever the locale, JSON is UTF-8
            stream.reconfigure(encoding="utf-8", errors="replace")


def _is_answered_by_resident(words: list[str]) -> bool:
    folder = os.environ.get("PPS_DIR")
    if words and words[0].partition("=")[0] == "--dir":
        folder, words = _value_of("--dir", words[:2]), words[1 if "=" in words[0] else 2 :]
    is_hook = tuple(words[:1]) == _HOOK
    if not (is_hook or _READING & {tuple(words[:1]), tuple(words[:2])}) or _must_run_here(words):
        return False

    from pps_sync.handover.card import cards_in, chosen_home

    home = (is_hook and _value_of("--home", words)) or chosen_home()
    if is_hook:
        if sys.stdin is None or sys.stdin.isatty():
            return False
        given = sys.stdin.buffer.read()
        sys.stdin = io.TextIOWrapper(io.BytesIO(given))  # in case we need it ourselves
        if b"tool_name" in given:
            from pps_sync.handover.triggers import is_surely_silent

            if is_surely_silent(home, given):
                return True
    cards = cards_in(home)
    if folder:
        folder = os.path.realpath(os.path.expanduser(folder))
        cards = [card for card in cards if card.folder == folder]
    if not cards:
        return False

    from pps_sync.handover.asking import Unanswered, ask

    request = {"kind": "command", "words": words, "is_terminal": sys.stdout.isatty()}
    request["is_for_default_folder"] = not folder  # the resident has read the settings; we have not
    if is_hook:
        request["stdin"] = given.decode("latin-1")
    longest = _LONGEST_HOOK if is_hook else _LONGEST_COMMAND
    for card in cards:
        try:
            printed = ask(card, request, patience=_PATIENCE, longest=longest)
        except Unanswered as failure:
            if failure.is_silence:
                from pps_sync.home.state import note_silent_resident

                note_silent_resident(card, _PATIENCE)
        else:
            _print(**printed)
            return True
    return False


def _must_run_here(words: list[str]) -> bool:
    is_in_other_locale = os.name == "posix" and sys.getfilesystemencoding() != "utf-8"
    is_debugged = bool(os.environ.get("PPS_DEBUG"))
    return is_in_other_locale or is_debugged or not {"-", "-h", "--help"}.isdisjoint(words)


def _value_of(option: str, words: list[str]) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        name, sign, value = word.partition("=")
        if name == option:
            return value if sign else following
    return None


def _print(stdout: str, stderr: str) -> None:
    use_utf8()
    try:
        print(stderr, end="", file=sys.stderr, flush=True)
        print(stdout, end="", flush=True)
    except BrokenPipeError:  # as in `pps search ... | head`
        os._exit(1)
