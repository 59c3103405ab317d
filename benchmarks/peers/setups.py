"""How each peer is configured and called: offline, silent, and in a home of its own."""

import json
import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import run
from benchmarks.peers.install import MODEL, lay_out_hub_cache, lay_out_model


@dataclass(frozen=True)
class Server:
    command: list[str]
    tool: str
    keyword_arguments: dict[str, str] | None = None  # only for a server that watches the notes


@dataclass(frozen=True)
class Peer:
    env: dict[str, str]
    index: list[str]
    search: list[str]  # the query goes last
    count_vectors: Callable[[], int]
    server: Server | None = None
    library_session: list[str] | None = None


def _environment(programs: Path, home: Path, **switches: str) -> dict[str, str]:
    """Built from nothing, so that no key or setting of the user's reaches a peer."""
    return switches | {
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _count(database: Path, rows: str) -> int:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return int(connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def basic_memory(programs: Path, home: Path, notes: Path) -> Peer:
    lay_out_hub_cache(home / "models", "Qdrant/all-MiniLM-L6-v2-onnx")
    config = {
        "projects": {"main": {"path": str(notes)}},
        "default_project": "main",
        "logfire_enabled": False,
        "semantic_search_enabled": True,
        "semantic_embedding_model": "sentence-transformers/all-MiniLM-L6-v2",
        "semantic_embedding_cache_dir": str(home / "models"),
    }
    _write(home / ".basic-memory/config.json", json.dumps(config))
    env = _environment(
        programs,
        home,
        BASIC_MEMORY_AUTO_UPDATE="false",
        BASIC_MEMORY_FORCE_LOCAL="true",
        BASIC_MEMORY_NO_PROMOS="1",
        FASTMCP_CHECK_FOR_UPDATES="off",
        LITELLM_LOCAL_MODEL_COST_MAP="True",
    )
    bm = str(programs / "bm")
    return Peer(
        env,
        index=[bm, "reindex"],
        search=[bm, "tool", "search-notes", "--plain"],
        count_vectors=lambda: _count(
            home / ".basic-memory/memory.db", "search_vector_embeddings_rowids"
        ),
        server=Server([bm, "mcp"], "search_notes", {"search_type": "text"}),
    )


def memsearch(programs: Path, home: Path, notes: Path) -> Peer:
    lay_out_hub_cache(home / "models", MODEL)
    _write(home / ".memsearch/config.toml", f'[embedding]\nprovider = "onnx"\nmodel = "{MODEL}"\n')
    env = _environment(programs, home, HF_HUB_CACHE=str(home / "models"))
    program = str(programs / "memsearch")

    def count_vectors() -> int:  # its store refuses a chunk that has no vector
        found = re.search(r"chunks: (\d+)", run([program, "stats"], env).stdout)
        return int(found[1]) if found else 0

    session = Path(__file__).with_name("memsearch_session.py")
    return Peer(
        env,
        index=[program, "index", str(notes)],
        search=[program, "search"],
        count_vectors=count_vectors,
        library_session=[str(programs / "python"), "-P", str(session), MODEL, str(notes)],
    )


def mempalace(programs: Path, home: Path, notes: Path) -> Peer:
    lay_out_model(home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
    program = str(programs / "mempalace")
    return Peer(
        _environment(programs, home, ANONYMIZED_TELEMETRY="False"),
        index=[program, "mine", str(notes), "--direct"],
        search=[program, "search"],
        count_vectors=lambda: _count(
            home / ".config/mempalace/palace/chroma.sqlite3",
            "embeddings e JOIN segments s ON s.id = e.segment_id"
            " JOIN collections c ON c.id = s.collection WHERE c.name = 'mempalace_drawers'",
        ),
        server=Server([str(programs / "mempalace-mcp")], "mempalace_search"),
    )


SETUPS = {"basic-memory": basic_memory, "memsearch": memsearch, "mempalace": mempalace}
