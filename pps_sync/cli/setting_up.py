"""pps init and pps config."""

from pathlib import Path
from typing import Annotated

import typer

from pps_sync.cli.common import AsJson, print_json, say
from pps_sync.errors import InvalidInput

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one to adopt.")],
    shared_log: Annotated[
        bool, typer.Option("--shared-log", help="Also write to Unseen's daily log.")
    ] = False,
    as_json: AsJson = False,
) -> None:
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


@app.command()
def config(
    key: Annotated[str | None, typer.Argument(help="A setting. Omit it to list them all.")] = None,
    value: Annotated[str | None, typer.Argument(help="Its new value.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Restore its default.")] = False,
    as_json: AsJson = False,
) -> None:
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


def _as_typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
