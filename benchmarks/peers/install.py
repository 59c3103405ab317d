"""Installs each peer in an environment of its own, once, and lays out the model for them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

MODEL = "Xenova/all-MiniLM-L6-v2"
REQUIREMENTS = {
    "basic-memory": ("basic-memory==0.24.1",),
    "memsearch": ("memsearch[onnx]==0.4.23", "tokenizers<1"),
    "mempalace": ("mempalace==3.11.0", "tokenizers<1"),
}


def install(name: str, directory: Path) -> Path:
    """The peer's `bin`. An install that was cut short is taken up again."""
    prefix = directory / name
    receipt, wanted = prefix / "installed.txt", "\n".join(REQUIREMENTS[name])
    if not receipt.exists() or receipt.read_text(encoding="utf-8") != wanted:
        if not (prefix / "bin/pip").exists():
            _call(*_environment_command(name, prefix))
        _call(prefix / "bin/python", "-m", "pip", "install", "--compile", *REQUIREMENTS[name])
        receipt.write_text(wanted, encoding="utf-8")
    return prefix / "bin"


def _environment_command(name: str, prefix: Path) -> list[str | Path]:
    if name != "basic-memory":
        return [sys.executable, "-m", "venv", prefix]
    # It needs Python 3.12 with SQLite extensions; without them it searches by keyword only.
    if not shutil.which("micromamba"):
        raise RuntimeError("basic-memory needs conda-forge's Python: put micromamba on PATH")
    return ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "python=3.12", "pip"]


def _call(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")


def lay_out_model(target: Path) -> None:
    """The fp32 model, with the files that the peers' loaders look for."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    target.mkdir(parents=True)
    for name in ("onnx/model.onnx", "tokenizer.json", "config.json"):
        cached = try_to_load_from_cache(MODEL, name)
        source = cached if isinstance(cached, str) else hf_hub_download(MODEL, name)
        shutil.copyfile(source, target / Path(name).name)
    tokenizer = json.dumps({"model_max_length": 256, "pad_token": "[PAD]"})
    (target / "tokenizer_config.json").write_text(tokenizer, encoding="utf-8")
    (target / "special_tokens_map.json").write_text("{}", encoding="utf-8")
    (target / "vocab.txt").touch()


def lay_out_hub_cache(cache: Path, repository: str) -> None:
    root, revision = cache / f"models--{repository.replace('/', '--')}", "0" * 40
    lay_out_model(root / "snapshots" / revision)
    (root / "refs").mkdir()
    (root / "refs/main").write_text(revision, encoding="utf-8")
