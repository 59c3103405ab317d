"""A generated folder with its device's home, both kept between runs."""

import shutil
from pathlib import Path

from benchmarks.generated import Size, generate
from benchmarks.measuring import PPS, Run, device, run
from pps_sync import Memory
from pps_sync.home import Home
from pps_sync.home.state import State

SIZES = {
    "small": Size(1_000, notes=100, facts=1_000),
    "100k": Size(100_000),
    "1m": Size(1_000_000),
    "10m": Size(10_000_000),
    "replaced": Size(100_000),
}


class Site:
    def __init__(self, directory: Path, name: str, tag: str = "", code: Path | None = None) -> None:
        """Each `tag` has a home of its own. With `code`, a checkout, commands run that version."""
        self.name, self.size = name, SIZES[name]
        self.folder = directory.resolve() / name
        self.home = self.folder.with_name(f"{name}-{tag}-home" if tag else f"{name}-home")
        self.env = device(self.folder, self.home)
        if code:
            self.env["PYTHONPATH"] = str(code.resolve())
        generate(self.folder, self.size)

    @property
    def state(self) -> Path:
        return Home(self.home).state_dir(self.folder)

    def forget_indices(self) -> None:
        shutil.rmtree(State(self.state).index, ignore_errors=True)
        (self.state / "history.sqlite").unlink(missing_ok=True)

    def pps(self, *arguments: str, stdin: str = "") -> Run:
        return run([PPS, *arguments], self.env, stdin)

    def open(self) -> Memory:
        return Memory(self.folder, home=self.home)

    def take_vectors(self, source: "Site") -> None:
        """Vectors are cached by their text, so folders that share text can share them."""
        if not any((source.state / "vectors").glob("*/records.vectors")):
            raise RuntimeError("there are no vectors yet; run the stage `vectors` first")
        shutil.rmtree(self.state / "vectors", ignore_errors=True)
        shutil.copytree(source.state / "vectors", self.state / "vectors")
        self.pps("index")
