"""What each sync tool does when two devices have changed one file.

A provider is given a `Clash` and returns the versions to store, by path; None deletes.
"""

import itertools
import posixpath
import time
from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import NamedTuple


class Content(NamedTuple):
    mtime: int  # nanoseconds; first, so that the later write compares as greater
    data: bytes


@dataclass
class Clash:
    path: str
    ours: Content
    theirs: Content
    taken: set[str]
    device: str
    now: int  # milliseconds
    rng: Random
    fired: Counter

    def later_first(self):
        return sorted((self.ours, self.theirs), reverse=True)

    def stamp(self, pattern):
        return time.strftime(pattern, time.gmtime(self.now // 1000))

    def marked(self, mark):
        stem, extension = posixpath.splitext(self.path)
        return stem + mark + extension

    def free(self, first, numbered, start):
        marks = itertools.chain(first, map(numbered.format, itertools.count(start)))
        return next(name for name in map(self.marked, marks) if name not in self.taken)


def syncthing(clash):
    winner, loser = clash.later_first()
    if ".sync-conflict-" in clash.path:  # a copy is never copied again
        clash.fired["syncthing: name collision"] += 1
        return {clash.path: winner}
    # Real names carry the second. The day stands in for it, so that short histories collide.
    copy = clash.marked(clash.stamp(".sync-conflict-%Y%m%d-120000-") + clash.device.upper() * 7)
    if copy in clash.taken:
        clash.fired["syncthing: name collision"] += 1
    prefix = posixpath.splitext(clash.path)[0] + ".sync-conflict-"
    copies = sorted({copy, *(name for name in clash.taken if name.startswith(prefix))})
    most = clash.rng.choice((0, 1, 10, 10))  # maxConflicts
    pruned = copies[: max(0, len(copies) - most)]
    clash.fired["syncthing: copy pruned"] += len(pruned)
    return {clash.path: winner, copy: loser} | dict.fromkeys(pruned)


def dropbox(clash):
    words = clash.rng.choice(("{}'s conflicted copy", "In Konflikt stehende Kopie von {}"))
    mark = f" ({words.format(clash.device)} {clash.stamp('%Y-%m-%d')})"
    return {clash.path: clash.theirs, clash.free([mark], mark + " ({})", 1): clash.ours}


def icloud(clash):
    winner, loser = clash.later_first()
    if clash.rng.random() < 0.5:
        clash.fired["icloud: loser hidden"] += 1
        return {clash.path: winner}
    clash.fired["icloud: numbered copy"] += 1
    return {clash.path: winner, clash.free([], " {}", 2): loser}


def onedrive(clash):
    mark = clash.rng.choice(("-LAPTOP-{}", "-{}-safeBackup-0001")).format(clash.device)
    return {clash.path: clash.theirs, clash.free([mark], mark + "-{}", 2): clash.ours}


def google_drive(clash):
    return {clash.path: clash.theirs, clash.free([], " ({})", 1): clash.ours}


def nextcloud(clash):
    mark = clash.stamp(" (conflicted copy %Y-%m-%d %H%M{:02})")
    return {clash.path: clash.theirs, clash.free([], mark, 0): clash.ours}


def is_never_uploaded(path):
    """Nextcloud's copies stay on the device that made them."""
    return " (conflicted copy " in path


def rclone_old(clash):
    """Before 1.66 the two names are used again, whatever they hold."""
    path = clash.path
    return {path: None, f"{path}..path1": clash.ours, f"{path}..path2": clash.theirs}


def rclone_new(clash):
    names = (f"{clash.path}.conflict{number}" for number in itertools.count(1))
    free = (name for name in names if name not in clash.taken)
    return {clash.path: None, next(free): clash.ours, next(free): clash.theirs}


PROVIDERS = (syncthing, dropbox, icloud, onedrive, google_drive, nextcloud, rclone_old, rclone_new)
GO_BY_TIME = (syncthing, rclone_old, rclone_new)  # to them a file saved unchanged is an edit too
