"""Defines `pps learn` and `pps project`."""

import click

from pps_sync.cli.projects import code, decisions, insights, overview, sessions

learn = code.learn
project = click.Group(
    "project",
    help="What is known of a codebase: blueprint, work, decisions and insights.",
    commands=[
        overview.list_projects,
        overview.show,
        overview.rename,
        code.symbols,
        code.patterns,
        code.where,
        decisions.decide,
        decisions.decisions,
        sessions.session,
        insights.insight,
    ],
)
