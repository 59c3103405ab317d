"""Reads the lines of a transcript file that an agent client may have compressed with Zstandard."""

import errno
import io
from collections.abc import Iterator
from pathlib import Path


def lines_unpacked(file: Path) -> Iterator[bytes]:
    """Yield a file's lines, unpacked if its name ends in `.zst`. Damage raises OSError."""
    with file.open("rb", buffering=1 << 20) as stream:
        if file.suffix != ".zst":
            yield from stream
            return
        import zstandard

        reader = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
        try:
            yield from io.BufferedReader(reader)
        except zstandard.ZstdError as error:
            raise OSError(errno.EIO, f"it is damaged: {error}", str(file)) from error
