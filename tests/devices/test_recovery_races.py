"""Recovery beside a writer, a purge or another recovery loses no line and doubles none."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext

import pytest
from support import tree

from pps_sync import Memory
from pps_sync.errors import FolderUnavailable
from pps_sync.folder.log import segments
from pps_sync.store.events import Events


def lines_with(text, folder):
    return b"".join(tree(folder / "memory/log").values()).count(text)


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_line_on_its_way_to_the_log_is_not_taken_for_lost(folder, home, monkeypatch, is_refused):
    append_lines, passes = segments.append_lines, []

    def stalled(*arguments, **options):
        """The line is in the home's copy and not yet in the log when upkeep looks."""
        monkeypatch.setattr(segments, "append_lines", append_lines)
        passes.append(pool.submit(watcher.upkeep))
        wait(passes, timeout=1)
        if is_refused:
            raise OSError(errno.ENOSPC, "No space left on device")
        append_lines(*arguments, **options)

    with Memory(folder, home=home) as writer, Memory(folder, home=home) as watcher:
        writer.log.add("first")
        watcher.upkeep()
        monkeypatch.setattr(segments, "append_lines", stalled)
        outcome = pytest.raises(FolderUnavailable) if is_refused else nullcontext()
        with ThreadPoolExecutor(1) as pool, outcome:
            writer.log.add("second")
        assert passes[0].result().recovered == 0
    assert lines_with(b"second", folder) == (0 if is_refused else 1)


def test_two_recoveries_at_once_write_a_lost_line_once(folder, home, monkeypatch):
    append, rivals = Events.append, []

    def stalled(*arguments, **options):
        monkeypatch.setattr(Events, "append", append)
        rivals.append(pool.submit(other.log.recover))
        wait(rivals, timeout=1)
        return append(*arguments, **options)

    with Memory(folder, home=home) as one, Memory(folder, home=home) as other:
        one.log.add("mislaid")
        next(folder.glob("memory/log/*.jsonl")).unlink()
        monkeypatch.setattr(Events, "append", stalled)
        with ThreadPoolExecutor(1) as pool:
            assert one.log.recover() + rivals[0].result() == 1
    assert lines_with(b"mislaid", folder) == 1


@pytest.mark.parametrize("is_asked_elsewhere", [False, True])
def test_a_purge_does_not_hide_that_a_log_was_rolled_back(
    folder, home, tmp_path, is_asked_elsewhere
):
    with Memory(folder, home=home) as memory:
        secret = memory.log.add("the code is plum42otter")
        log = next(folder.glob("memory/log/*.jsonl"))
        backup = shutil.copy2(log, tmp_path)
        memory.log.add("mislaid")
        shutil.copy2(backup, log)
    with Memory(folder, home=tmp_path / "other" if is_asked_elsewhere else home) as asker:
        asker.forget(secret["id"], purge=True)
    with Memory(folder, home=home) as memory:
        memory.upkeep()
    assert (lines_with(b"mislaid", folder), lines_with(b"plum42otter", folder)) == (1, 0)
