"""Describes the machine that a client is installed on."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Machine(NamedTuple):
    platform: str
    home: Path  # the user's home directory, not the pps home
    environment: Mapping[str, str]

    @classmethod
    def this(cls) -> "Machine":
        return cls(sys.platform, Path.home(), os.environ)

    def place(self, variable: str, below_home: str) -> Path:
        """Return the directory in an environment variable, or else its default below the user's
        home.
        """
        return Path(self.environment.get(variable) or self.home / below_home)
