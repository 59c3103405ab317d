"""Reads a sentence-transformers model's settings files without PyTorch."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

import xxhash

from pps_sync.index.embedders import hub

# The names of a model's settings files. A model need not have them all. But each that exists must
# be downloaded, or the model would give different vectors.
SETTINGS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
POOLING = "1_Pooling/config.json"
_POOLING_SWITCHES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
_OTHER_RUNTIMES = ("onnx/", "openvino/", "coreml/")
_USUAL_LIMIT = 512
_NO_LIMIT = 1_000_000  # transformers writes a huge number for "unknown"


def choose_settings(names: list[str]) -> list[str]:
    return [name for name in names if name in SETTINGS]


def choose_model(names: list[str]) -> list[str]:
    """Choose the files to download, since repositories often hold weights in several formats."""
    names = [name for name in names if not name.startswith(_OTHER_RUNTIMES)]
    safe_folders = {os.path.dirname(name) for name in names if name.endswith(".safetensors")}
    return [
        name
        for name in names
        if name.endswith((".json", ".txt", ".model", ".jinja", ".safetensors"))
        or (name.endswith(".bin") and os.path.dirname(name) not in safe_folders)
    ]


def has_settings(snapshot: Path) -> bool:
    return all(hub.settled(snapshot, name) for name in SETTINGS)


def has_model(snapshot: Path) -> bool:
    if not has_settings(snapshot):
        return False
    modules = _read(snapshot / "modules.json", list) or [{"path": "", "type": "Transformer"}]
    return all(_has_module(snapshot, module) for module in modules if isinstance(module, dict))


def token_limit(folder: Path) -> int:
    """Return the number of tokens at which sentence-transformers cuts this model's input."""
    chosen = _limits(folder, ("sentence_bert_config.json", "max_seq_length"))
    possible = _limits(
        folder,
        ("tokenizer_config.json", "model_max_length"),
        ("config.json", "max_position_embeddings"),
    )
    return min(chosen or possible, default=_USUAL_LIMIT)


def pooling(folder: Path) -> tuple[str, bool]:
    """Return how the model combines token vectors into one vector, such as "mean" or "cls+Dense".

    Also return whether the tokens of the prompt (a fixed prefix such as "query: ") are included.
    """
    config = _read(folder / POOLING, dict)
    switches = (key.partition("pooling_mode_")[2] for key, is_on in config.items() if is_on)
    modes = config.get("pooling_mode") or [_POOLING_SWITCHES.get(s, s) for s in switches if s]
    steps = [str(mode) for mode in (modes if isinstance(modes, list) else [modes])] or ["mean"]
    for module in _read(folder / "modules.json", list):
        kind = str(module.get("type")).rpartition(".")[2]
        if kind not in {"Transformer", "Pooling", "Normalize"}:
            steps.append(kind)
    return "+".join(steps), bool(config.get("include_prompt", True))


def query_prompt(folder: Path) -> str:
    return _prompt(folder, "query")


def document_prompt(folder: Path) -> str:
    return _prompt(folder, "document", "passage", "corpus")


def _prompt(folder: Path, *names: str) -> str:
    prompts = _read(folder / "config_sentence_transformers.json", dict).get("prompts")
    if not isinstance(prompts, dict):
        return ""
    return str(next(filter(None, map(prompts.get, names)), ""))


def content_digest(folder: Path, cache: Path) -> str:
    """Return a hash of a local model's files, which is cached until their metadata changes."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    stats = {file: file.stat() for file in files if file.is_file()}
    seen = [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats.items()]
    stamp = xxhash.xxh3_64_hexdigest(ascii(seen).encode())
    memo = cache / f"folder-{xxhash.xxh3_64_hexdigest(os.fsencode(folder))}.json"
    if known := _read(memo, dict).get(stamp):
        return str(known)
    digest = xxhash.xxh3_64()
    for file, stat in stats.items():
        digest.update(ascii((file.relative_to(folder).as_posix(), stat.st_size)).encode())
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    # if the cached hash is missing or damaged, the files are hashed again
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        memo.write_text(json.dumps({stamp: digest.hexdigest()}), "utf-8")
    return digest.hexdigest()


def _has_module(snapshot: Path, module: dict[str, Any]) -> bool:
    folder = snapshot / str(module.get("path", ""))
    kind = str(module.get("type")).rpartition(".")[2]
    if kind == "Pooling":
        return (folder / "config.json").is_file()
    if kind not in {"Transformer", "Dense", "StaticEmbedding"}:
        return True
    for weights in ("model.safetensors", "pytorch_model.bin"):
        shards = _read(folder / f"{weights}.index.json", dict).get("weight_map") or {"": weights}
        if all((folder / shard).is_file() for shard in set(shards.values())):
            return kind == "StaticEmbedding" or (folder / "config.json").is_file()
    return False


def _limits(folder: Path, *places: tuple[str, str]) -> list[int]:
    values = (_read(folder / file, dict).get(key) for file, key in places)
    return [value for value in values if isinstance(value, int) and 0 < value < _NO_LIMIT]


def _read(file: Path, shape: type) -> Any:
    """Return a file's JSON, or an empty `shape` (dict or list) if it is missing or malformed.

    No error is raised here, since loading the model will report a broken file.
    """
    try:
        value = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return shape()
    return value if isinstance(value, shape) else shape()
