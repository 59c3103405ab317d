"""Provides click command classes for arguments that are free text."""

import os
import re
from collections.abc import Collection, Iterator

import click

from pps_sync.errors import InvalidInput

# Editors and phones often turn the two hyphens of an option into one long dash.
_LIKE_AN_OPTION = re.compile(r"(--?|[\u2013\u2014])([A-Za-z][\w-]*)(?:=.*)?", re.DOTALL)


class TextCommand(click.Command):
    """Defines a click command whose arguments may be in another encoding than the locale's.

    An argument that Python could not decode is decoded again, with its encoding detected.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [decoded_argument(word) for word in args])


class FreeTextCommand(TextCommand):
    """Defines a click command whose arguments are free text, which may begin with a dash.

    A word counts as an option only if it exactly matches one of the command's options. A word that
    looks like a mistyped option is an error.

    All else is text, as is everything after `--`. click alone would find the option -h in
    "- check the hatch".
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # during tab completion
            return super().parse_args(ctx, args)
        takes_value = {
            name: not option.is_flag
            for option in self.get_params(ctx)
            if isinstance(option, click.Option)
            for name in option.opts
        }
        options: list[str] = []
        text: list[str] = []
        words = iter(args)
        literal: list[str] = []
        for word in words:
            if word == "--":
                literal += words
            elif word in takes_value:
                options += [word, _value_of(word, words, ctx)] if takes_value[word] else [word]
            elif (word[:2] if word[2:].isdigit() else word.partition("=")[0]) in takes_value:
                options.append(word)  # an option with its value attached, such as -n5 or --ns=work
            else:
                text.append(word)
        for word in text:
            _refuse_mistyped_option(word, [*text, *literal], takes_value, ctx)
        return super().parse_args(ctx, [*options, "--", *text, *literal])


def _refuse_mistyped_option(
    word: str, text: list[str], options: Collection[str], ctx: click.Context
) -> None:
    """Raise an error if this word of `text` was probably meant as an option.

    That is so if it resembles one of `options`, if it is a `--word` among other words, or if it
    is a `-x` beside a quoted text. So `pps search --force` and `pps search rm -rf` still work.
    """
    if not (found := _LIKE_AN_OPTION.fullmatch(word)):
        return
    from difflib import get_close_matches

    dashes, name = found.groups()
    names = [option[2:] for option in options if option.startswith("--")]
    close = get_close_matches(name.lower(), names, 1, 0.75 if dashes == "--" else 0.9)
    is_beside_quoted = len(name) == 1 and any(" " in other for other in text)
    if close or (dashes == "--" and len(text) > 1) or is_beside_quoted:
        hint = f"did you mean --{close[0]}?" if close else f"see `{ctx.command_path} --help`."
        raise InvalidInput(
            f"there is no option {dashes}{name}; {hint} "
            "If it is part of the text, put `--` before the text"
        )


def _value_of(option: str, words: Iterator[str], ctx: click.Context) -> str:
    for value in words:
        return value
    raise click.BadOptionUsage(option, f"Option {option!r} requires an argument.", ctx)


def decoded_argument(word: str) -> str:
    """Return an argument as text, detecting its encoding if the locale could not decode it."""
    try:
        word.encode()
    except UnicodeEncodeError:
        from pps_sync.formats.text import decode_text

        return decode_text(os.fsencode(word)).text
    return word
