"""Defines `pps remember`, `pps lessons`, `pps remembered` and `pps told`."""

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    count,
    json_option,
    local_time,
    namespace_option,
    open_memory,
    print_json,
    print_result,
    say,
    text_or_stdin,
    warn_of_secret,
)
from pps_sync.cli.free_text import FreeTextCommand

if TYPE_CHECKING:
    from pps_sync.layers.lessons.lesson import Lesson
    from pps_sync.layers.lessons.remembered import SavedLesson

_SHOWN = 100  # how many characters of a quote or a replaced text are shown
_LAST_TOLD = 10


@click.command(cls=FreeTextCommand)
@click.argument("text", nargs=-1, required=True)
@click.option("--project", help="For this project, if not the working directory's.")
@click.option("--everywhere", is_flag=True, help="For every project.")
@click.option("--replaces", metavar="ID", help="The lesson, event or fact that this corrects.")
@namespace_option
@json_option
def remember(
    text: tuple[str, ...],
    project: str | None,
    everywhere: bool,
    replaces: str | None,
    ns: str,
    as_json: bool,
) -> None:
    """Save a rule, preference or decision for agents, or correct one."""
    with open_memory() as memory:
        said = text_or_stdin(" ".join(text))
        kept = memory.remember(
            said, project=project, everywhere=everywhere, replaces=replaces, ns=ns
        )
    lines = [f"Remembered {_where(kept)}, as {kept.id}, in {kept.path}.", *_replaced(kept)]
    print_result(kept, "\n".join(lines), as_json)
    warn_of_secret(
        kept.text,
        "Agents get the lesson with it masked, but its file holds it and syncs. "
        f"`pps forget {kept.id} --purge` erases the lesson.",
    )


@click.command()
@click.option("--project", help="Only lessons for this project: a name, or a path such as .")
@click.option("--everywhere", is_flag=True, help="Only lessons that apply to every project.")
@click.option("--markdown", is_flag=True, help="Print them for a CLAUDE.md or an AGENTS.md.")
@namespace_option
@json_option
def lessons(project: str | None, everywhere: bool, markdown: bool, ns: str, as_json: bool) -> None:
    """List the lessons in force, with their sources and the older lessons that they replaced."""
    with open_memory(for_agent=markdown) as memory:
        # The Markdown is meant for one repository's CLAUDE.md or AGENTS.md, so leave out other
        # projects' lessons and private ones.
        if markdown:
            project = project or (None if everywhere else memory.projects.at("."))
            text = memory.lessons.markdown(
                project=project, everywhere=everywhere or not project, ns=ns
            )
            print_result(text, text, as_json)
            return
        found = memory.lessons.list(project=project, everywhere=everywhere, ns=ns)
    if as_json:
        print_json(found)
        return
    for lesson in sorted(found, key=lambda lesson: lesson.project or ""):
        _show(lesson)
    if not found:
        say('Nothing yet. Try `pps remember "Use tabs in Makefiles"`, or `pps setup --learn`.')


def _show(lesson: "Lesson") -> None:
    say(lesson.text)
    seen = f"seen in {count(lesson.times, 'conversation')}" * bool(lesson.times)
    about = [lesson.id, f"{lesson.kind} {_where(lesson)}", seen, f"{lesson.path}:{lesson.line}"]
    say("  " + "  ".join(filter(None, about)), dim=True)
    if lesson.quote and lesson.from_:
        say(f'  From {lesson.from_[0]}: "{_start(lesson.quote)}"', dim=True)
    for old in lesson.replaced:
        say(f"  It replaces {old.id}: {_start(old.text)}", dim=True)


@click.command()
@click.option("--project", help="Only what holds for this project, or everywhere.")
@namespace_option
@json_option
def remembered(project: str | None, ns: str, as_json: bool) -> None:
    """List the statements saved with `pps remember` that are still in force, newest first."""
    with open_memory() as memory:
        name = None if project is None else memory.lessons.project_named(project)
        found = memory.remembered.list(ns=ns, project=name, every_project=project is None)
    if as_json:
        print_json(found)
        return
    for kept in found:
        say(f"{kept.id}  {local_time(kept.t)}  {_where(kept)}", dim=True)
        say(kept.text)
        for line in _replaced(kept):
            say(line, dim=True)
        if kept.rivals:
            settle = f"`pps remember TEXT --replaces {kept.replaces}` settles it"
            say(f"Also corrected as {', '.join(kept.rivals)}; {settle}.", bold=True)
    if not found:
        say('Nothing yet. Try `pps remember "Use tabs in Makefiles"`.')


@click.command()
@click.option("--session", metavar="ID", help="Only this conversation, and all of it.")
@click.option("--why", is_flag=True, help="Say why each line was given to the agent.")
@json_option
def told(session: str | None, why: bool, as_json: bool) -> None:
    """Show the memories that hooks gave to agents on this device, oldest first."""
    with open_memory() as memory:
        found = memory.telling.told(session)
    if as_json:
        print_json(found)
        return
    shown = found if session else found[-_LAST_TOLD:]
    if len(shown) < len(found):
        say(f"The last {len(shown)} of {len(found):,}; --session or --json gives more.\n", dim=True)
    for each in shown:
        heading = [local_time(each.t), each.occasion, each.project, f"session {each.session}"]
        say("  ".join(filter(None, heading)), bold=True)
        say(each.text or "Its text was forgotten, or was not kept.")
        for item in each.items if why else ():
            say(f"{item.id}: {item.why}", dim=True)
        say("")
    if not found:
        say("Nothing yet. `pps setup` connects an agent.")


def _where(kept: "SavedLesson | Lesson") -> str:
    return f"for {kept.project}" if kept.project else "everywhere"


def _replaced(kept: "SavedLesson") -> list[str]:
    return [f"It replaces {old.id}: {_start(old.text)}" for old in filter(None, [kept.replaced])]


def _start(text: str) -> str:
    text = " ".join(text.split())
    return f"{text[:_SHOWN]}{'…' * (len(text) > _SHOWN)}"
