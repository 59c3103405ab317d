"""Paths as the disk spells them. On macOS and Windows, `a.md` also opens a file named `A.md`."""

import os
import unicodedata
from pathlib import Path


class Spellings:
    """Lists a directory at most once, and only if a name in it answers to another spelling."""

    def __init__(self) -> None:
        self._listings: dict[str, set[str]] = {}

    def below(self, base: Path, path: str) -> str:
        """A relative path with each name as its directory lists it. Missing names stay."""
        names: list[str] = []
        for name in path.split("/"):
            names.append(self._listed(os.path.join(base, *names), name))
        return "/".join(names)

    def of(self, path: Path) -> Path:
        """As `below`, for an absolute path."""
        return Path(path.anchor, self.below(Path(path.anchor), "/".join(path.parts[1:])))

    def _listed(self, directory: str, name: str) -> str:
        forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        others = {name.swapcase(), *forms} - {name}
        if not any(os.path.lexists(os.path.join(directory, other)) for other in others):
            return name
        if directory not in self._listings:
            try:
                self._listings[directory] = set(os.listdir(directory))
            except OSError:
                return name
        listing, wanted = self._listings[directory], folded(name)
        if name in listing:
            return name
        return min((other for other in listing if folded(other) == wanted), default=name)


def folded(path: str) -> str:
    """What all the spellings of a path have in common."""
    return unicodedata.normalize("NFC", path.casefold())
