"""Locates an ONNX model's files, and reads from them how to run the model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import xxhash

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import hub, st_files

TOKENIZER = "tokenizer.json"
# The weight files to look for, in order of preference. The 8-bit ones come first, since they are
# several times smaller and faster on a CPU.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_SETTINGS = (*st_files.SETTINGS, st_files.POOLING)


@dataclass(frozen=True)
class Recipe:
    """Describes how an embedding model reads text, and how its token vectors are pooled into one
    vector for the text."""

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
    """Describes a Hugging Face model whose settings, such as pooling and token limit, are built in
    here, so that only two of its files are needed.
    """

    name: str
    revision: str  # pinned, so that devices set up at different times rank alike
    label: str
    known_recipe: Recipe
    weights_name: str = WEIGHTS[0]

    def folder(self, *, download: bool, with_weights: bool) -> Path:
        files = [TOKENIZER, self.weights_name] if with_weights else [TOKENIZER]

        def complete(snapshot: Path) -> bool:
            return all((snapshot / file).is_file() for file in files)

        return hub.obtain(
            self.name, complete, lambda _: files, download=download, revision=self.revision
        )

    def weights(self, folder: Path) -> Path:
        return folder / self.weights_name

    def recipe(self, folder: Path) -> Recipe:
        return self.known_recipe

    def fingerprint(self, folder: Path) -> str:
        return f"{self.label}-{self.known_recipe.limit}-{folder.name[:16]}"

    def damaged(self, reason: object) -> ModelUnavailable:
        return hub.damaged(self.name, reason)


DEFAULT = Preset(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "minilm-l6-int8",
    Recipe(limit=256),
)
MULTILINGUAL = Preset(
    "ibm-granite/granite-embedding-107m-multilingual",
    "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "granite-107m",
    Recipe(limit=512, pooling="cls"),
    "model.onnx",
)


@dataclass(frozen=True)
class SelfDescribed:
    """Describes a model whose pooling and token limit are read from its sentence-transformers
    settings files.

    A prompt that is given here overrides the prompt in the settings files.
    """

    name: str
    cache: Path
    query_prompt: str | None
    document_prompt: str | None

    def weights(self, folder: Path) -> Path:
        for name in WEIGHTS:
            if (folder / name).is_file():
                return folder / name
        raise ModelUnavailable(
            f"{self.name} has no ONNX weights (model.onnx or model_quantized.onnx, "
            f"also under onnx/); choose an ONNX export of it, or use 'st:{self.name}'"
        )

    def recipe(self, folder: Path) -> Recipe:
        pooling, pools_prompt = st_files.pooling(folder)
        query = self.query_prompt or st_files.query_prompt(folder)
        document = self.document_prompt or st_files.document_prompt(folder)
        return Recipe(st_files.token_limit(folder), pooling, query, document, pools_prompt)

    def _fingerprint(self, folder: Path, *version: str) -> str:
        identity = (*version, self.weights(folder).name, self.document_prompt)
        return f"onnx-{xxhash.xxh3_64_hexdigest(ascii(identity).encode())}"


class HubModel(SelfDescribed):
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
        return self._fingerprint(folder, self.name, folder.name)

    def damaged(self, reason: object) -> ModelUnavailable:
        return hub.damaged(self.name, reason)


class LocalModel(SelfDescribed):
    def folder(self, *, download: bool, with_weights: bool) -> Path:
        return _with_tokenizer(Path(self.name), self.name)

    def fingerprint(self, folder: Path) -> str:
        return self._fingerprint(folder, st_files.content_digest(folder, self.cache))

    def damaged(self, reason: object) -> ModelUnavailable:
        return ModelUnavailable(
            f"the model in {self.name} cannot be loaded and may be damaged "
            f"({hub.first_line(reason)}); copy it there again"
        )


def named(
    model: str, cache: Path, query_prompt: str | None, document_prompt: str | None
) -> ModelFiles:
    """Return the files of the model in the local directory `model`, or else on the hub."""
    folder = os.path.abspath(os.path.expanduser(model))
    is_local = os.path.isfile(os.path.join(folder, TOKENIZER)) or not hub.NAME.fullmatch(model)
    if is_local:
        return LocalModel(folder, cache, query_prompt, document_prompt)
    return HubModel(model, cache, query_prompt, document_prompt)


def weight_parts(name: str) -> tuple[str, str]:
    """Return the names that exporters give to a model's external weight files."""
    return f"{name}_data", f"{name}.data"


def _with_tokenizer(folder: Path, name: str) -> Path:
    if not (folder / TOKENIZER).is_file():
        raise ModelUnavailable(f"{name} has no {TOKENIZER}; correct what follows 'onnx:'")
    return folder
