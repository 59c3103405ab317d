"""All that is replaced under the product: chance, time, the disk's failures, locks and search."""

import errno
import logging
import os
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

from filelock import Timeout

from pps_sync import Memory
from pps_sync.folder.durable import append_lines
from pps_sync.folder.log.writer import LogWriter
from pps_sync.formats import passages
from pps_sync.index.catalog.reader import Position

_write, _replace, _time = os.write, os.replace, time.time
# Every device reads the same few texts. The Markdown library's answer depends on nothing else.
_parser = SimpleNamespace(parse=lru_cache(1024)(passages._parser().parse))


class Crash(BaseException):
    """The process is gone."""


class NoKeywords:
    def __init__(self, directory):
        self.position = Position()

    @staticmethod
    def create(directory):
        directory.mkdir()
        (directory / "meta.json").write_text('{"segments": []}')

    def close(self):
        pass

    def refresh(self):
        pass

    def follow(self, catalog):
        self.position = catalog.position()

    def drop_deleted(self, catalog):
        pass


class TurnLock:
    """Steps take turns, so a lock that is held is held by the caller, and waiting would hang."""

    def __init__(self, held, path, **_):
        self._held, self._path = held, os.fspath(path)

    def acquire(self, *, blocking=True, timeout=None, **_):
        if self._path in self._held:
            assert not blocking or timeout is not None, f"deadlock on {self._path}"
            raise Timeout(self._path)
        self._held.add(self._path)
        return closing(self)

    def release(self):
        self._held.discard(self._path)

    close = release

    def __enter__(self):
        self.acquire()

    def __exit__(self, *_):
        self.release()


@contextmanager
def without_disk_and_model():
    with (
        patch("os.fsync", lambda descriptor: None),
        patch("pps_sync.engine.embedding.make_embedder", lambda *_: None),
        patch.object(logging.getLogger("pps_sync"), "disabled", True),
    ):
        yield


class Machine:
    """Runs one device at a time. From its `after`th write, fsync or rename on, `fault` strikes."""

    def __init__(self, seed):
        self._rng = Random(f"machine {seed}")
        self._tokens = Random(f"tokens {seed}")
        self._clock = self._fault = None
        self._calls_left = 0
        self._torn = []
        self.struck = False

    @contextmanager
    def running(self, clock, fault=None, after=0):
        self._clock, self._fault, self._calls_left, self.struck = clock, fault, after, False
        try:
            yield
        finally:
            self._fault = None
            while self._torn:  # taking a failed append back has set the real time on the file
                self._stamp(self._torn[-1])
                os.close(self._torn.pop())

    @contextmanager
    def installed(self, *, naive=False):
        replacements = [
            patch("os.write", self._write),
            patch("os.fsync", self._fsync),
            patch("os.replace", self._replace),
            patch("time.time", self._time),
            patch("os.urandom", self._urandom),
            patch("secrets.token_hex", lambda size: self._tokens.randbytes(size).hex()),
            patch("filelock.FileLock", partial(TurnLock, set())),
            patch("pps_sync.home.device._host_name", lambda: "sim"),
            patch("pps_sync.index.keywords.index.Keywords", NoKeywords),
            patch.object(passages, "_parser", lambda: _parser),
        ]
        if naive:
            replacements.append(patch.object(LogWriter, "_write", _append_to_shared_file))
            replacements.append(patch.object(Memory, "upkeep", lambda self: None))
        with without_disk_and_model(), ExitStack() as stack:
            for replacement in replacements:
                stack.enter_context(replacement)
            yield

    def _urandom(self, size):
        return self._rng.randbytes(size) if _called_by_product() else Random().randbytes(size)

    def _time(self):
        return self._clock() / 1000 if self._clock and _called_by_product() else _time()

    def _is_due(self):
        self._calls_left -= 1
        return self._fault is not None and self._calls_left < 0

    def _strike(self, descriptor=None):
        self.struck = True
        if descriptor is not None:
            self._torn.append(os.dup(descriptor))
        if self._fault == "crash":
            raise Crash
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _write(self, descriptor, data):
        if not _called_by_product():
            return _write(descriptor, data)
        is_due = self._is_due()
        if is_due:
            data = data[: 0 if self.struck else self._rng.randrange(len(data))]
        written = _write(descriptor, data)
        self._stamp(descriptor)
        if is_due:
            self._strike(descriptor)
        return written

    def _fsync(self, descriptor):
        self._stamp(descriptor)
        if self._is_due():
            self._strike(descriptor)

    def _replace(self, source, target):
        if _called_by_product() and self._is_due():
            self._strike()
        _replace(source, target)

    def _stamp(self, descriptor):
        """Files carry the time of the device's own clock, however wrong."""
        if self._clock:
            os.utime(descriptor, ns=(self._clock() * 10**6,) * 2)


def _called_by_product():
    return sys._getframe(2).f_globals["__name__"].startswith("pps_sync")


def _append_to_shared_file(writer, series, data, touched, *_, **__):
    """The layout that the simulation must catch: every device appends to one file a day."""
    rel = f"memory/log/{series.partition('.')[0]}.jsonl"
    path = writer._folder.locate(rel)
    writer._folder.make_parents(path)
    append_lines(path, data)
    touched.add(rel)
