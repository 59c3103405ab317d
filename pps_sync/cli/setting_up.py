"""Defines `pps init`, `pps config` and `pps completion`."""

import os
import sys
from pathlib import Path

import click

from pps_sync.cli.common import count, json_option, print_json, say, warn
from pps_sync.errors import InvalidInput

_CLOUD_NAME = "pps"
_PRIVATE_NAMED = 5
_SHARED_LOG_RISK = (
    "Unseen's daily log is one file for all devices, so a sync conflict there can drop lines that "
    "Unseen wrote, and it would get the notes of every namespace. Events written by pps stay safe "
    "in this device's own file."
)


@click.command()
@click.argument("folder", metavar="DIR", required=False, type=click.Path(path_type=Path))
@click.option("--icloud", is_flag=True, help=f"DIR is a name in iCloud Drive ({_CLOUD_NAME}).")
@click.option("--dropbox", is_flag=True, help=f"DIR is a name in Dropbox ({_CLOUD_NAME}).")
@click.option("--shared-log", is_flag=True, help="Also write to Unseen's daily log.")
@click.option(
    "--moved-from",
    metavar="OLD",
    type=click.Path(path_type=Path),
    help="The folder's former path, whose waiting events and history should follow it.",
)
@json_option
def init(
    folder: Path | None,
    icloud: bool,
    dropbox: bool,
    shared_log: bool,
    moved_from: Path | None,
    as_json: bool,
) -> None:
    """Create a memory folder or use an existing folder, as this device's default. Safe to
    repeat."""
    from pps_sync.folder.layout import is_lesson
    from pps_sync.folder.unseen import is_unseen_folder
    from pps_sync.home import Home
    from pps_sync.home.home import real_path
    from pps_sync.memory import Memory

    if icloud and dropbox:
        raise InvalidInput("a folder belongs to one sync service; give --icloud or --dropbox")
    if icloud or dropbox:
        folder = _in_the_cloud(folder, icloud=icloud)
    elif folder is None:
        raise InvalidInput("name a folder with `pps init DIR`, or give --icloud or --dropbox")
    created = Memory.init(folder, moved_from=moved_from)
    home, root = Home(), real_path(folder)
    home.change_setting("folder", str(root))
    if not as_json:
        say(f"{'Created' if created else 'Adopted'} {root}. This device is {home.device}.")
    with Memory(root, catch_up=False) as memory:
        privacy = memory.note_privacy()
    notes = {path: is_private for path, is_private in privacy.items() if not is_lesson(path)}
    private = [path for path, is_private in privacy.items() if is_private]
    if not as_json:
        _say_what_agents_see(notes, private)
    is_unseen = is_unseen_folder(root)
    if shared_log:
        warn(_SHARED_LOG_RISK, label="note")
    elif is_unseen and not home.settings.shared_log:
        shared_log = _offer_shared_log(may_ask=sys.stdin.isatty() and not as_json)
    if shared_log:
        home.change_setting("shared_log", "true")
    if as_json:
        result = {"folder": str(root), "device": home.device, "created": created}
        result |= {"unseen": is_unseen, "shared_log": home.settings.shared_log}
        print_json(result | {"notes": len(notes), "private": private})
    else:
        say("Next: `pps setup` connects your agents to it.")


def _say_what_agents_see(notes: dict[str, bool], private: list[str]) -> None:
    """Say how many notes agents can read. `notes` says of each whether it is private."""
    if not notes and not private:
        return
    if seen := sum(not is_private for is_private in notes.values()):
        share = f"{seen:,} of the" if seen < len(notes) else "the"
        say(
            f"Agents that you connect will see {share} {count(len(notes), 'note')} here, "
            f"and hooks may quote from {'it' if seen == 1 else 'them'} unasked."
        )
    if private:
        more = len(private) - _PRIVATE_NAMED
        named = ", ".join(private[:_PRIVATE_NAMED]) + (f" and {more:,} more" if more > 0 else "")
        say(f"Private or unreadable, so hidden from agents: {named}.")
    say(
        "To hide a note, put `private: true` in its header, or list it or its folder in "
        ".ppsprivate. An agent with a shell can still read any file."
    )


def _in_the_cloud(name: Path | None, *, icloud: bool) -> Path:
    from pps_sync.folder.names import refusal
    from pps_sync.folder.unseen import is_unseen_folder
    from pps_sync.home.cloud import dropbox_root, icloud_root

    chosen = name or Path(_CLOUD_NAME)
    if chosen.anchor or not chosen.parts or ".." in chosen.parts:
        raise InvalidInput(
            f"{str(chosen)!r} is not a name inside the cloud folder; "
            "give one such as 'notes', or a full path without --icloud or --dropbox"
        )
    for part in chosen.parts:
        if reason := refusal(part):
            raise InvalidInput(f"{part!r} {reason}; choose another")
    root = (icloud_root if icloud else dropbox_root)(sys.platform, Path.home(), os.environ)
    if name is None and icloud and is_unseen_folder(root / "Unseen"):
        warn("Unseen's folder is here too; to use it, run `pps init --icloud Unseen`", label="hint")
    return root / chosen


def _offer_shared_log(*, may_ask: bool) -> bool:
    situation = "Unseen uses this folder. pps reads all that it writes."
    if may_ask:
        click.echo(f"{situation} {_SHARED_LOG_RISK}", err=True)
        return click.confirm("Also write to that log, so that Unseen sees our notes?", err=True)
    offer = "For Unseen to see our notes too, run `pps config shared_log true`."
    warn(f"{situation} {offer} The risk: {_SHARED_LOG_RISK}", label="hint")
    return False


@click.command()
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Restore the setting's default.")
@json_option
def config(key: str | None, value: str | None, unset: bool, as_json: bool) -> None:
    """Show or change this device's settings."""
    import msgspec

    from pps_sync.home import Home
    from pps_sync.home.settings import describe_settings

    home = Home()
    if unset and (key is None or value is not None):
        raise InvalidInput("--unset takes a setting's name and no value")
    if key is not None and (unset or value is not None):
        home.change_setting(key, value)
    values = msgspec.structs.asdict(home.settings)
    if key is not None and key not in values and not unset:
        raise InvalidInput(f"there is no setting {key!r}; choose from {', '.join(values)}")
    if as_json:
        print_json(values if key is None else {key: values.get(key)})
    elif key is not None:
        say(_as_typed(values.get(key)))
    else:
        say(f"Settings in {home.path}", dim=True)
        for setting in describe_settings():
            say(f"{setting.name} = {_as_typed(values[setting.name])}", bold=True)
            say(f"    {setting.description}")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for tab completion.

    For bash, add to ~/.bashrc: eval "$(pps completion bash)"
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script is not None
    print(script(context.find_root().command, {}, "pps", "_PPS_COMPLETE").source())


def _as_typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
