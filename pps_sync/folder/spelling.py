"""Finds a path's real spelling on disk. On macOS and Windows, `a.md` also opens `A.md`."""

import os
import unicodedata
from pathlib import Path


class Spellings:
    """Resolves paths to their spelling on disk, caching the directory listings that it needs.

    A directory is listed only if a name in it also opens under another case or Unicode form.
    """

    def __init__(self) -> None:
        self._listings: dict[str, set[str]] = {}

    def below(self, base: Path, path: str) -> str:
        """Return a relative path with each name spelled as on disk. Missing names are unchanged."""
        names: list[str] = []
        for name in path.split("/"):
            names.append(self._listed(os.path.join(base, *names), name))
        return "/".join(names)

    def of(self, path: Path) -> Path:
        """Return an absolute path with each name spelled as on disk."""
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
    """Normalise a path's case and Unicode form, so that all its spellings compare equal."""
    return unicodedata.normalize("NFC", path.casefold())
