"""Holds the options and the printing that the project commands share."""

from __future__ import annotations

from collections.abc import Iterable

import click

from pps_sync.cli.common import print_result

Words = tuple[str, ...]
project_option = click.option(
    "--project", "name", help="A project's name or repository. Else the working directory's."
)
limit_option = click.option(
    "-n", "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="How many."
)


def print_either(as_json: bool, value: object, lines: Iterable[str], empty: str = "") -> None:
    print_result(value, "\n".join(lines) or empty, as_json)
