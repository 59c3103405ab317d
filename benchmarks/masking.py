"""Counts what masking changes in real notes or transcripts, and lists each change to be read.

    python -m benchmarks.masking PATH [--show]

PATH is a folder of Markdown notes, or of JSONL transcripts, which may be gzipped.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pps_sync.formats.credentials import find_secrets


def strings(value: object) -> Iterator[str]:
    """Give every string of a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from strings(one)


def paragraphs(root: Path) -> Iterator[str]:
    """Give the paragraphs of each note, and each string of a transcript that has several words."""
    for path in sorted(root.rglob("*")):
        if path.suffix == ".md":
            yield from filter(str.strip, path.read_text("utf-8").split("\n\n"))
        elif path.name.endswith((".jsonl", ".jsonl.gz")):
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            for line in data.splitlines():
                yield from (text for text in strings(json.loads(line)) if " " in text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--show", action="store_true", help="print each change, secret included")
    arguments = parser.parse_args()
    texts = list(paragraphs(arguments.path))
    started = time.process_time()
    found = [(text, find_secrets(text)) for text in texts]
    seconds = time.process_time() - started
    changes = Counter(
        f"{text[max(0, start - 50) : start]}⟦{text[start:end][:80]}⟧{text[end : end + 20]}"
        for text, places in found
        for start, end in places
    )
    for change, times in changes.items() if arguments.show else ():
        print(f"{times:>3} {change!r}")
    changed, megabytes = sum(bool(places) for _, places in found), sum(map(len, texts)) / 1e6
    print(f"{changed:,} of {len(texts):,} texts changed, in {changes.total():,} places")
    print(f"{megabytes:.1f} million characters in {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()
