"""Runs one import, from recognising the path to returning the report."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from pps_sync.agents.memories.following import import_memories
from pps_sync.errors import FolderUnavailable, PpsError
from pps_sync.folder.names import check_namespace
from pps_sync.home.home import real_path
from pps_sync.store.store import Store
from pps_sync.transfer.importers.entries import Context
from pps_sync.transfer.importers.report import ImportReport
from pps_sync.transfer.importers.sources import recognise
from pps_sync.transfer.importers.stage import ALREADY_THERE, Stage


def import_from(store: Store, path: Path | str, ns: str | None, dry_run: bool) -> ImportReport:
    if ns is not None:
        check_namespace(ns)
    # without the folder, we cannot tell what is already imported
    if absence := store.folder.absence():
        raise FolderUnavailable(absence)
    path = real_path(path)
    progress = store.progress
    with _scratch(store) as scratch, closing(Stage(store)) as stage:
        with _changing_nothing(path):
            source = recognise(path)
            store.files.reconcile()
            removing = store.census.namespaces(["forget"])
            context = Context(store, ns, scratch, partial(progress, "Reading"), removing)
            stage.fill(source.read(path, context))
        if not dry_run:
            for done, total in stage.write():
                progress("Writing", done, total)
        # Import the notes that the agent client keeps as its own memory (such as Claude Code's
        # `memory/*.md`) after its conversations. If a project's directory no longer exists, only
        # the imported conversations can tell which project those notes belong to.
        for file, reason in import_memories(store, source.NAME, path, context.ns, dry_run=dry_run):
            if reason is None:
                stage.tally.namespaces.add(context.ns)
                stage.tally.write("memories", 1)
            else:
                where = "" if reason == ALREADY_THERE else file.relative_to(path).as_posix()
                stage.tally.skip("memories", reason, where, 1)
    if not dry_run:
        store.files.reconcile()
    return stage.tally.report(source.NAME, dry_run=dry_run)


@contextmanager
def _scratch(store: Store) -> Iterator[Path]:
    """Provide an empty directory in pps-sync's local directory (the home) for temporary copies,
    locked against other imports."""
    scratch = store.state.importing
    with store.state.lock("import"):
        shutil.rmtree(scratch, ignore_errors=True)  # a killed import may have left files
        scratch.mkdir(mode=0o700, exist_ok=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _changing_nothing(path: Path) -> Iterator[None]:
    try:
        yield
    except PpsError as error:
        raise type(error)(f"{error}. Nothing was imported.") from error
    except OSError as error:
        raise PpsError(
            f"cannot read or copy {error.filename or path} ({error.strerror or error}); "
            "check its access and the free space. Nothing was imported."
        ) from error
    except sqlite3.Error as error:
        raise PpsError(
            f"cannot keep temporary data ({error}); free some space, or name another directory "
            "in TMPDIR. Nothing was imported."
        ) from error
