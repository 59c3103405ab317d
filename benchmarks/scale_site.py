"""A generated folder with its device's home, both kept between runs."""

import shutil
from pathlib import Path

from benchmarks.generated import Size, generate
from benchmarks.measuring import PPS, Run, device, run
from pps_sync import Memory
from pps_sync.home import Home

SIZES = {
    "small": Size(1_000, notes=100, facts=1_000),
    "100k": Size(100_000),
    "1m": Size(1_000_000),
    "replaced": Size(100_000),
}


class Site:
    def __init__(self, directory: Path, name: str) -> None:
        self.name, self.size = name, SIZES[name]
        self.folder, self.home = directory.resolve() / name, directory.resolve() / f"{name}-home"
        self.env = device(self.folder, self.home)
        generate(self.folder, self.size)

    @property
    def state(self) -> Path:
        return Home(self.home).state_dir(self.folder)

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
