"""Provides click command classes for arguments that are free text."""

import os
from collections.abc import Iterator

import click


class TextCommand(click.Command):
    """Decodes any argument that the locale could not, by detecting its encoding."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [_readable(word) for word in args])


class FreeTextCommand(TextCommand):
    """Treats a word as an option only if it matches one exactly, and all else as text.

    click alone would find the option -h in "- check the hatch".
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
        for word in words:
            if word == "--":
                text += words
            elif word in takes_value:
                options += [word, _value_of(word, words, ctx)] if takes_value[word] else [word]
            elif takes_value.get(word[:2] if word[2:].isdigit() else word.partition("=")[0]):
                options.append(word)  # an option with its value attached, such as -n5 or --ns=work
            else:
                text.append(word)
        return super().parse_args(ctx, [*options, "--", *text])


def _value_of(option: str, words: Iterator[str], ctx: click.Context) -> str:
    for value in words:
        return value
    raise click.BadOptionUsage(option, f"Option {option!r} requires an argument.", ctx)


def _readable(word: str) -> str:
    try:
        word.encode()
    except UnicodeEncodeError:
        from pps_sync.formats.text import decode_text

        return decode_text(os.fsencode(word)).text
    return word
