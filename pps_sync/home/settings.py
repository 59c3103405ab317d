"""Defines, loads and saves this device's settings. To add a setting, add a field to `Settings`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from pps_sync.errors import InvalidInput
from pps_sync.home.files import write_atomically

MODEL_CHOICES = (
    '"default", "multilingual", "onnx:<name or folder>", "st:<name or folder>" or "openai:<model>"'
)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    folder: Annotated[
        str | None, Meta(description="The folder to use when neither --dir nor PPS_DIR names one.")
    ] = None
    model: Annotated[
        str,
        Meta(
            min_length=1,
            description=f"The embedding model: {MODEL_CHOICES}. PPS_MODEL overrides it.",
        ),
    ] = "default"
    model_url: Annotated[
        str | None, Meta(description='The base address of the server for an "openai:" model.')
    ] = None
    model_query_prompt: Annotated[
        str | None, Meta(description='Put before each query to an "onnx:" or "openai:" model.')
    ] = None
    model_document_prompt: Annotated[
        str | None, Meta(description="Put before each text that such a model indexes.")
    ] = None
    vector_events: Annotated[
        int,
        Meta(
            ge=0,
            le=100_000_000,
            description="The most events that get a vector, newest first. "
            "Each takes about 1.7 kB on disk, and 100 bytes in a process that searches.",
        ),
    ] = 100_000_000
    shared_log: Annotated[
        bool, Meta(description="Also write dictations, meetings and notes to Unseen's daily log.")
    ] = False
    watch_polling: Annotated[
        bool, Meta(description="Watch by polling, for mounts that send no change notifications.")
    ] = False
    mcp_groups_off: Annotated[
        str | None, Meta(description="Tool groups that `pps mcp` leaves out, separated by commas.")
    ] = None
    mask_credentials: Annotated[
        bool, Meta(description="Mask secrets in what is captured, imported or written by an agent.")
    ] = True
    capture_actions: Annotated[
        bool, Meta(description="Store the commands that an agent ran and which files it edited.")
    ] = True
    capture_exclude: Annotated[
        str | None,
        Meta(
            description="Names, paths or patterns of what is never captured, with commas between."
        ),
    ] = None
    startup_characters: Annotated[
        int, Meta(ge=0, le=9_000, description="The size of an agent's briefing. 0 gives none.")
    ] = 4_000
    prompt_characters: Annotated[
        int, Meta(ge=0, le=9_000, description="The most that is told with a prompt. 0 is nothing.")
    ] = 2_000
    reflect: Annotated[
        bool | None,
        Meta(description="Reflect in the watcher. If unset, only where `init` created the folder."),
    ] = None
    reflect_minutes: Annotated[
        int, Meta(ge=1, le=10_080, description="Minutes between the watcher's reflection passes.")
    ] = 30
    reflect_calls: Annotated[
        int, Meta(ge=1, le=10_000, description="A pass starts no step after this many LLM calls.")
    ] = 20
    reflect_daily_calls: Annotated[
        int,
        Meta(ge=0, le=100_000, description="No step starts after this many LLM calls in a day."),
    ] = 50
    summary_turns: Annotated[int, Meta(ge=2, le=1_000, description="Turns in a summary.")] = 50
    crystal_turns: Annotated[
        int, Meta(ge=1, le=10_000, description="A crystal is due after more turns than this.")
    ] = 50
    crystal_hours: Annotated[
        int, Meta(ge=1, le=8_760, description="Or after more hours than this, given any new turn.")
    ] = 24
    writer: Annotated[
        str,
        Meta(
            min_length=1,
            description='Who reflects: "extractive", "agent", "agent:<client>", "openai:<model>", '
            '"anthropic:<model>" or "command:<command line>".',
        ),
    ] = "extractive"
    writer_model: Annotated[
        str | None,
        Meta(description="The model that the writer `agent` asks for, if not the client's own."),
    ] = None
    writer_url: Annotated[
        str | None, Meta(description="The LLM's base address, if it is not the provider's own.")
    ] = None
    writer_context_tokens: Annotated[
        int,
        Meta(
            ge=0,
            le=10_000_000,
            description="Tokens for one prompt and its reply. "
            "0 means 32,000, or 4,096 at an address other than the provider's.",
        ),
    ] = 0
    writer_timeout_seconds: Annotated[
        int, Meta(ge=1, le=86_400, description="Seconds to wait for one reply from the LLM.")
    ] = 300
    rescan_seconds: Annotated[
        int, Meta(ge=1, le=86_400, description="Seconds between the watcher's full scans.")
    ] = 60
    lock_stale_seconds: Annotated[
        int, Meta(ge=1, le=604_800, description="Seconds without renewal until a lock is stale.")
    ] = 3600
    history_days: Annotated[
        int,
        Meta(ge=1, le=36_500, description="Days of editing to keep a replaced version of a note."),
    ] = 90
    history_megabytes: Annotated[
        int, Meta(ge=1, le=1_000_000, description="Room for past versions of notes, compressed.")
    ] = 200


class SettingInfo(msgspec.Struct, frozen=True):
    name: str
    default: Any
    allowed: str
    description: str


_SWITCH_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
# The forms that some settings' values must have. They are checked when a value is set and not when
# it is loaded, so that a wrong value does not stop commands that never use it.
_SHAPES = {
    "model": (r"default|multilingual|(onnx|st|openai):.+", MODEL_CHOICES),
    "writer": (
        r"extractive|agent(:(claude-code|codex|gemini-cli|opencode))?|(openai|anthropic|command):.+",
        '"extractive", "agent", "agent:<client>" (claude-code, codex, gemini-cli or opencode), '
        '"openai:<model>", "anthropic:<model>" or "command:<command line>"',
    ),
}


def describe_settings() -> list[SettingInfo]:
    return [_describe(field) for field in msgspec.structs.fields(Settings)]


def load_settings(path: Path) -> Settings:
    stored = _read(path)
    values = {}
    for field in msgspec.structs.fields(Settings) if stored else ():
        if field.name not in stored:
            continue
        try:
            values[field.name] = _checked(field, stored[field.name])
        except InvalidInput as error:
            remedy = f"correct it there or with `pps config {field.name} VALUE`"
            raise InvalidInput(f"{path}: {error}; {remedy}") from None
    if model := os.environ.get("PPS_MODEL", "").strip():
        values["model"] = model
    return Settings(**values)


def save_setting(path: Path, key: str, text: str | None) -> None:
    """Validate one setting's value and save it in the settings file. If `text` is None, remove the
    setting so that its default applies. The file's other settings are neither validated nor
    changed.
    """
    import tomli_w

    stored = _read(path)
    fields = {field.name: field for field in msgspec.structs.fields(Settings)}
    if text is None and (key in fields or key in stored):
        stored.pop(key, None)
    elif key not in fields:
        raise InvalidInput(f"there is no setting {key!r}; choose from {', '.join(fields)}")
    else:
        stored[key] = _checked(fields[key], text)
        if key in _SHAPES and not re.fullmatch(_SHAPES[key][0], stored[key].strip(), re.DOTALL):
            raise InvalidInput(f"{key} must be {_SHAPES[key][1]}; nothing was changed")
        if key == "capture_exclude":
            from pps_sync.home.exclusions import checked_entries

            stored[key] = checked_entries(stored[key])
        if key == "model":
            stored[key] = _with_absolute_folder(stored[key].strip())
        if key == "model_url":
            from pps_sync.home.addresses import checked_host

            checked_host(stored[key].strip(), key, "PPS_MODEL_KEY")
        if key == "folder":  # make it absolute, since later commands run from other directories
            stored[key] = os.path.abspath(os.path.expanduser(stored[key]))
    try:
        data = tomli_w.dumps(stored).encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"the value of {key} is not valid Unicode; use one that is") from None
    write_atomically(path, data)


def _with_absolute_folder(model: str) -> str:
    kind, _, name = model.partition(":")
    is_folder = kind in ("onnx", "st") and os.path.isdir(name)
    return f"{kind}:{os.path.abspath(name)}" if is_folder else model


def _describe(field: msgspec.structs.FieldInfo) -> SettingInfo:
    base, meta = get_args(field.type)
    allowed = "true or false" if base in (bool, bool | None) else "text"
    if base in (int, float):
        allowed = f"a {'whole ' * (base is int)}number from {meta.ge} to {meta.le}"
    return SettingInfo(field.name, field.default, allowed, meta.description)


def _checked(field: msgspec.structs.FieldInfo, value: object) -> Any:
    refusal = InvalidInput(f"{field.name} must be {_describe(field).allowed}, not {value!r:.60}")
    base = get_args(field.type)[0]
    if isinstance(value, str):
        if not value.strip() or "\0" in value:
            raise refusal
        if base in (bool, bool | None, int, float):
            value = value.strip().lower()
            value = _SWITCH_WORDS.get(value, value)
        elif isinstance(value, base):
            return value  # not converted, or the text "null" would become None
    try:
        return msgspec.convert(value, field.type, strict=False)
    except (msgspec.ValidationError, ValueError):
        raise refusal from None


def _read(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InvalidInput(
            f"cannot read {path} ({error.strerror}); check its permissions"
        ) from error

    import tomllib

    from pps_sync.formats.text import decode_text

    try:
        return tomllib.loads(decode_text(data).text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not valid TOML ({error}); correct or delete it") from None
