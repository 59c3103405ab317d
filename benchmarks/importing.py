"""Importing a generated ChatGPT export of 1 GB, as one JSON file and as a zip."""

import json
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.generated_words import TOPICS, Words
from benchmarks.measuring import PPS, Figure, device, run

_TURNS = 20
_WORDS = {"user": 30, "assistant": 250}
_FIRST, _YEARS = 1_672_531_200, 3  # from 2023 on


def _conversation(words: Words, random: np.random.Generator) -> dict[str, Any]:
    topics = np.full(_TURNS // 2, random.integers(TOPICS))
    texts = {role: words.sentences(random, topics, length) for role, length in _WORDS.items()}
    id, *nodes = (str(uuid.UUID(bytes=random.bytes(16))) for _ in range(_TURNS + 1))
    t, mapping = _FIRST + random.random() * _YEARS * 365 * 86_400, {}
    for turn, node in enumerate(nodes):
        role = "assistant" if turn % 2 else "user"
        message = {
            "id": node,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": t + 30 * turn,
            "content": {"content_type": "text", "parts": [texts[role][turn // 2]]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        links = {"parent": nodes[turn - 1] if turn else None, "children": nodes[turn + 1 :][:1]}
        mapping[node] = {"id": node, "message": message, **links}
    title = texts["user"][0][:30]
    return {"id": id, "title": title, "current_node": nodes[-1], "mapping": mapping}


def generate(path: Path, size: int) -> int:
    """Every message is one to import, which is the most work. Gives their number."""
    words, random, messages = Words(), np.random.default_rng(1), 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(b"," if messages else b"[")
            file.write(json.dumps(_conversation(words, random)).encode())
            messages += _TURNS
        file.write(b"]")
    return messages


def measure(scratch: Path, size: int = 10**9) -> Iterator[Figure]:
    plain, zipped = scratch / "conversations.json", scratch / "export.zip"
    messages = generate(plain, size)
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)
    yield Figure("Export", plain.stat().st_size / 1e6, "MB")
    yield Figure("Messages", messages)
    for name, source in (("From JSON", plain), ("From the zip", zipped)):
        shutil.rmtree(scratch / "device", ignore_errors=True)
        (scratch / "device/folder").mkdir(parents=True)
        env = device(scratch / "device/folder", scratch / "device/home")
        done = run([PPS, "import", str(source), "--json"], env)
        report = json.loads(done.stdout)
        if (report["read"], report["written"]) != (messages, messages):
            raise RuntimeError(f"{name}: expected {messages} written, got {report}")
        yield Figure(f"{name}, with the keyword index", done.seconds, "s")
        yield Figure(f"{name}, peak memory", done.peak_mb, "MB", at_most=500)
