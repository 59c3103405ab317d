"""pps init and pps config."""

from pathlib import Path

import click

from pps_sync.cli.common import json_option, print_json, say
from pps_sync.errors import InvalidInput


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--shared-log", is_flag=True, help="Also write to Unseen's daily log.")
@json_option
def init(folder: Path, shared_log: bool, as_json: bool) -> None:
    """Create or adopt a folder, and make it this device's default. Safe to repeat."""
    from pps_sync.home import Home
    from pps_sync.memory import Memory

    created = Memory.init(folder)
    home, root = Home(), folder.expanduser().resolve()
    home.change_setting("folder", str(root))
    if shared_log:
        home.change_setting("shared_log", "true")
    if as_json:
        print_json({"folder": str(root), "device": home.device, "created": created})
    else:
        say(f"{'Created' if created else 'Adopted'} {root}. This device is {home.device}.")
        say('Next: `pps log add "something to remember"`, `pps index` or `pps watch`.')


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
