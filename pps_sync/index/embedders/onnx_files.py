"""Where an ONNX model's files are, and what they say about how to run it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import xxhash

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import hub, st_files

TOKENIZER = "tokenizer.json"
# The first that a model has is used: 8 bits are several times smaller and faster on a CPU.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SETTINGS = (*st_files.SETTINGS, st_files.POOLING)


@dataclass(frozen=True)
class Recipe:
    """How a model reads text, and how its token vectors become one vector."""

    limit: int
    pooling: str = "mean"
    query_prompt: str = ""
    document_prompt: str = ""
    pools_prompt: bool = True


class ModelFiles(Protocol):
    @property
    def name(self) -> str: ...
    def folder(self, *, download: bool, with_weights: bool) -> Path: ...
    def weights(self, folder: Path) -> Path: ...
    def recipe(self, folder: Path) -> Recipe: ...
    def fingerprint(self, folder: Path) -> str: ...
    def damaged(self, reason: object) -> ModelUnavailable: ...


@dataclass(frozen=True)
class Preset:
    """A model on the hub whose recipe is known, so that only two of its files are needed."""

    name: str
    label: str
    known_recipe: Recipe
    weights_name: str = WEIGHTS[0]

    def folder(self, *, download: bool, with_weights: bool) -> Path:
        files = [TOKENIZER, self.weights_name] if with_weights else [TOKENIZER]

        def complete(snapshot: Path) -> bool:
            return all((snapshot / file).is_file() for file in files)

        return hub.obtain(self.name, complete, lambda _: files, download=download)

    def weights(self, folder: Path) -> Path:
        return folder / self.weights_name

    def recipe(self, folder: Path) -> Recipe:
        return self.known_recipe

    def fingerprint(self, folder: Path) -> str:
        return f"{self.label}-{self.known_recipe.limit}-{folder.name[:16]}"

    def damaged(self, reason: object) -> ModelUnavailable:
        return hub.damaged(self.name, reason)


DEFAULT = Preset("Xenova/all-MiniLM-L6-v2", "minilm-l6-int8", Recipe(limit=256))


class SelfDescribed:
    """A model whose recipe is in sentence-transformers' settings files."""

    name: str

    def weights(self, folder: Path) -> Path:
        for name in WEIGHTS:
            if (folder / name).is_file():
                return folder / name
        raise _no_weights(self.name)

    def recipe(self, folder: Path) -> Recipe:
        pooling, pools_prompt = st_files.pooling(folder)
        prompts = st_files.query_prompt(folder), st_files.document_prompt(folder)
        return Recipe(st_files.token_limit(folder), pooling, *prompts, pools_prompt)


class HubModel(SelfDescribed):
    def __init__(self, repo: str) -> None:
        self.name = repo

    def folder(self, *, download: bool, with_weights: bool) -> Path:
        def complete(snapshot: Path) -> bool:
            needed = list(_SETTINGS)
            for name in WEIGHTS if with_weights else ():
                needed.append(name)
                if (snapshot / name).is_file():
                    needed += weight_parts(name)
                    break
            return all(hub.settled(snapshot, name) for name in needed)

        def choose(names: list[str]) -> list[str]:
            best = [name for name in WEIGHTS if with_weights and name in names][:1]
            wanted = [*_SETTINGS, *best, *(part for name in best for part in weight_parts(name))]
            return [name for name in names if name in wanted]

        optional = [*_SETTINGS, *WEIGHTS, *(p for name in WEIGHTS for p in weight_parts(name))]
        snapshot = hub.obtain(self.name, complete, choose, download=download, optional=optional)
        return _with_tokenizer(snapshot, self.name)

    def fingerprint(self, folder: Path) -> str:
        identity = f"{self.name}@{folder.name}/{self.weights(folder).name}"
        return f"onnx-{xxhash.xxh3_64_hexdigest(identity.encode())}"

    def damaged(self, reason: object) -> ModelUnavailable:
        return hub.damaged(self.name, reason)


class LocalModel(SelfDescribed):
    def __init__(self, folder: Path, cache: Path) -> None:
        self.name = str(folder)
        self._folder, self._cache = folder, cache

    def folder(self, *, download: bool, with_weights: bool) -> Path:
        return _with_tokenizer(self._folder, self.name)

    def fingerprint(self, folder: Path) -> str:
        self.weights(folder)
        return f"onnx-{st_files.content_digest(folder, self._cache)}"

    def damaged(self, reason: object) -> ModelUnavailable:
        return ModelUnavailable(
            f"the model in {self.name} cannot be loaded and may be damaged "
            f"({hub.first_line(reason)}); copy it there again"
        )


def weight_parts(name: str) -> tuple[str, str]:
    """The names that exporters give to weights kept beside the graph."""
    return f"{name}_data", f"{name}.data"


def _with_tokenizer(folder: Path, name: str) -> Path:
    if not (folder / TOKENIZER).is_file():
        raise ModelUnavailable(f"{name} has no {TOKENIZER}; correct what follows 'onnx:'")
    return folder


def _no_weights(name: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"{name} has no ONNX weights (model.onnx or model_quantized.onnx, also under onnx/); "
        f"choose an ONNX export of it, or use 'st:{name}'"
    )
