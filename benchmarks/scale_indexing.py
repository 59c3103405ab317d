"""The first keyword index and the first vectors, each beside its bare library."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import tantivy

from benchmarks.measuring import Figure, timed
from benchmarks.scale_site import Site
from pps_sync.formats.records import Record
from pps_sync.index.catalog.rows import embedded_text
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.analysis import new_analyzer
from pps_sync.index.vectors.filling import paragraphs_of

_SAMPLED_EVERY = 16  # of the texts, for the bare model loop
_BARE_BATCH = 512


def keywords(sites: Sequence[Site]) -> Iterator[Figure]:
    seconds = []
    for site in sites:
        site.forget_indices()
        ours, bare = site.pps("index", "--no-vectors"), _bare_tantivy(site)
        seconds.append(ours.seconds)
        name = f"{site.name}: keyword index"
        yield Figure(name, ours.seconds, "s")
        yield Figure(f"{name}, processor time", ours.cpu_seconds, "s")
        yield Figure(f"{site.name}: bare tantivy", bare, "s")
        yield Figure(f"{name} over bare tantivy", ours.seconds / bare, "times", at_most=6)
        yield Figure(f"{name}, peak memory", ours.peak_mb, "MB", at_most=1000)
    growth = seconds[-1] / seconds[0]
    yield Figure("Keyword index of ten times the events", growth, "times", at_most=12)


def _texts(folder: Path) -> Iterator[str]:
    for note in folder.rglob("*.md"):
        yield note.read_text(encoding="utf-8")
    for facts in folder.glob("memory/facts/*/*.json"):
        yield from (f"{f['subject']}: {f['value']}" for f in json.loads(facts.read_bytes()))
    for log in folder.glob("memory/log/*.jsonl"):
        yield from (json.loads(line)["text"] for line in log.read_bytes().splitlines())


def _bare_tantivy(site: Site) -> float:
    """Seconds for texts that are already in memory: one field, our analyzer, default threads."""
    texts = list(_texts(site.folder))
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="pps")

    def build(directory: str) -> None:
        index = tantivy.Index(builder.build(), directory)
        index.register_tokenizer("pps", new_analyzer())
        writer = index.writer()
        for text in texts:
            document = tantivy.Document()
            document.add_text("text", text)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()

    with tempfile.TemporaryDirectory(dir=site.folder.parent) as directory:
        return timed(lambda: build(directory))


def vectors(site: Site) -> Iterator[Figure]:
    shutil.rmtree(site.state / "vectors", ignore_errors=True)
    return embedding(site, site.name)


def embedding(site: Site, name: str) -> Iterator[Figure]:
    """Works off the backlog of vectors, beside the bare model on a sample of the same texts."""
    site.pps("index", "--no-vectors")
    sample = _pending_texts(site)[::_SAMPLED_EVERY]
    started = time.time()
    ours = site.pps("index", "--json")
    last_vector = next(site.state.glob("vectors/*/records.vectors")).stat().st_mtime
    embedded = json.loads(ours.stdout)["embedded"]
    bare = _bare_model_rate(site, sample)
    yield Figure(f"{name}: texts embedded", embedded)
    yield Figure("Bare model loop", bare, "texts/s")
    for end, seconds in (("last vector", last_vector - started), ("saved graph", ours.seconds)):
        yield Figure(f"Embedding, to the {end}", seconds, "s")
        share = 100 * embedded / seconds / bare
        yield Figure(f"Embedding rate to the {end}, of the bare loop's", share, "%", at_least=90)
    yield Figure("Embedding, peak memory", ours.peak_mb, "MB")
    on_disk = sum(file.stat().st_size for file in (site.state / "vectors").glob("*/*"))
    yield Figure("Vectors and graph on disk", on_disk / 1e6, "MB")


def _pending_texts(site: Site) -> list[str]:
    def pending(indices: Generation) -> list[Record]:
        vectors, _ = memory._engine.model._open(indices, download=True)
        return list(indices.catalog.fetch(vectors.pending(10**9)).values())

    with site.open() as memory:
        records = memory._engine.read(pending)
    texts = (paragraphs_of(r) if r.family == "passage" else [embedded_text(r)] for r in records)
    return list(dict.fromkeys(chain.from_iterable(texts)))


def _bare_model_rate(site: Site, sample: list[str]) -> float:
    """Texts a second on all cores."""
    with site.open() as memory:
        embedder = memory._engine.model.embedder
    assert embedder is not None
    batches = [sample[at : at + _BARE_BATCH] for at in range(0, len(sample), _BARE_BATCH)]
    embedder.embed(["loads the model"])
    return len(sample) / timed(lambda: [embedder.embed(batch) for batch in batches])
