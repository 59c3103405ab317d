"""pps forget."""

import click

from pps_sync.cli.common import count, json_option, open_memory, print_json, say
from pps_sync.errors import InvalidInput

_OUT_OF_REACH = (
    "A purge cannot reach backups, the sync provider's earlier versions and trash, git history, "
    "devices that never run pps again, or notes that people wrote. If it was a secret, change it."
)


@click.command()
@click.argument("id")
@click.option("--purge", is_flag=True, help="Also remove its text from files. Cannot be undone.")
@click.option("--undo", is_flag=True, help="Show it again.")
@json_option
def forget(id: str, purge: bool, undo: bool, as_json: bool) -> None:
    """Hide an event or a fact on every device."""
    if purge and undo:
        raise InvalidInput("give --purge or --undo, not both")
    with open_memory() as memory:
        if undo:
            memory.unforget(id)
        done = None if undo else memory.forget(id, purge=purge)
    if as_json:
        print_json(done or {"ids": [id]})
    elif done is None:
        say(f"{id} is back.")
    elif not purge:
        say(f"{id} is hidden; its line is still in the folder. `--undo` brings it back.")
        if made := len(done.ids) - 1:
            say(f"Also hidden: {count(made, 'record')} that reflection made from it.")
    else:
        say(f"Purged {count(len(done.ids), 'record')} on this device.")
        for path in done.still_held:
            say(f"  still in {path}, until its device runs `pps watch` or `pps doctor --fix`")
        say(_OUT_OF_REACH)
