"""Imports a folder of Markdown, such as an Obsidian vault, or a single note."""

from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.ignore import is_hidden_or_temporary
from pps_sync.folder.layout import KNOWLEDGE_DIR, MARKDOWN, entity_path
from pps_sync.folder.names import refusal, slug
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.reading.files import as_markdown, copy_text, skip_file, walk

NAME = "markdown"


def recognises(path: Path) -> bool:
    files = walk(path) if path.is_dir() else [path]
    return any(file.suffix.lower() in MARKDOWN for file in files)


def read(path: Path, context: Context) -> Found:
    root, ns = context.store.folder.root, context.chosen_ns
    if path.is_relative_to(root):
        raise InvalidInput(f"{path} is inside the memory folder, so its notes are read already")
    target = entity_path(ns, "notes") if ns else KNOWLEDGE_DIR
    if path.is_dir():
        top, files = path, list(walk(path, avoid=(root, context.store.home.path)))
        is_usable = path.name and not is_hidden_or_temporary(path.name) and not refusal(path.name)
        target += f"/{path.name if is_usable else slug(path.name)}"
    else:
        top, files = path.parent, [path]
    for done, file in enumerate(files, 1):
        where = file.relative_to(top).as_posix()
        if file.suffix.lower() in (*MARKDOWN, ".txt"):
            yield copy_text("notes", file, f"{target}/{as_markdown(where) if ns else where}", where)
        else:
            yield skip_file(file, where, "neither Markdown nor text")
        context.progress(done, len(files))
