"""Runs the benchmarks whose inputs are given, prints a table and can write JSON."""

import json
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import click

from benchmarks import hooks as hooks_benchmark
from benchmarks import importing as importing_benchmark
from benchmarks import learning as learning_benchmark
from benchmarks import lessons as lessons_benchmark
from benchmarks import purging as purging_benchmark
from benchmarks import recall as recall_benchmark
from benchmarks import reflection as reflection_benchmark
from benchmarks import resident as resident_benchmark
from benchmarks import scale as scale_benchmark
from benchmarks import told as told_benchmark
from benchmarks import vault as vault_benchmark
from benchmarks import wide as wide_benchmark
from benchmarks.measuring import Figure, compile_bytecode, machine
from benchmarks.peers import comparison

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--vault", type=_FOLDER, help="A folder of notes; it is copied, not changed.")
@click.option(
    "--peers",
    type=click.Path(file_okay=False, path_type=Path),
    help="With --vault: also measure the peers, installed here if missing.",
)
@click.option("--library", is_flag=True, help="With --peers: only the search through the library.")
@click.option(
    "--recall", type=_FOLDER, help="A folder with locomo, realtalk, beam and xquad.jsonl.gz."
)
@click.option("--told", type=_FOLDER, help="A folder of scenarios, to score what the hooks tell.")
@click.option(
    "--writer", help="With --told: the LLM that writes lessons, as for `pps config writer`."
)
@click.option("--lessons", type=_FOLDER, help="A replay set, to count what learning from it costs.")
@click.option("--release", type=_FOLDER, help="A checkout of an earlier version, to compare with.")
@click.option(
    "--reflect",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="One LoCoMo conversation, to reflect on day by day with no LLM.",
)
@click.option(
    "--scale",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where generated folders and their indices are kept between runs; about 20 GB.",
)
@click.option(
    "--stages",
    type=click.Choice(scale_benchmark.STAGES),
    multiple=True,
    default=scale_benchmark.STAGES,
    help="With --scale: only this stage; may be repeated.",
)
@click.option(
    "--resident",
    type=_FOLDER,
    help="With --release: one scenario of --told, to import, and to measure five servers on.",
)
@click.option("--hooks", type=_FOLDER, help="One scenario of --told, to time the hooks on.")
@click.option(
    "--learned", type=_FOLDER, help="With --hooks: a folder with that scenario's lessons."
)
@click.option(
    "--wide", type=_FOLDER, help="A memory folder, to time each command on it and on ten times it."
)
@click.option("--learn", is_flag=True, help="Learn the installed networkx; needs the code extra.")
@click.option("--import", "importing", is_flag=True, help="Import a generated export of 1 GB.")
@click.option("--purge", is_flag=True, help="Purge one of 200,000 generated events.")
@click.option("--json", "json_file", type=click.Path(path_type=Path), help="Also write JSON here.")
def main(
    vault: Path | None,
    peers: Path | None,
    library: bool,
    recall: Path | None,
    told: Path | None,
    writer: str | None,
    lessons: Path | None,
    release: Path | None,
    reflect: Path | None,
    scale: Path | None,
    stages: tuple[str, ...],
    resident: Path | None,
    hooks: Path | None,
    learned: Path | None,
    wide: Path | None,
    learn: bool,
    importing: bool,
    purge: bool,
    json_file: Path | None,
) -> None:
    """Measure pps-sync. Run nothing else meanwhile."""
    suites: dict[str, Callable[[Path], Iterable[Figure]]] = {}
    if vault:
        suites["vault"] = lambda scratch: vault_benchmark.measure(vault, scratch)
    if peers:
        if not vault:
            raise click.UsageError("--peers needs --vault")
        compare = comparison.measure_library if library else comparison.measure
        suites["vault"] = lambda scratch: compare(vault, peers, scratch)
    if recall:
        suites["recall"] = lambda scratch: recall_benchmark.measure(recall, scratch, release)
    if told:
        suites["told"] = lambda _: told_benchmark.measure(told, vault, writer)
    if lessons:
        suites["lessons"] = lambda scratch: lessons_benchmark.measure(lessons, scratch)
    if reflect:
        suites["reflect"] = lambda scratch: reflection_benchmark.measure(reflect, scratch)
    if scale:
        if stages == ("release",) and not release:
            raise click.UsageError("that stage needs --release")
        suites["scale"] = lambda _: scale_benchmark.measure(scale, stages, release)
    if resident:
        if not release:
            raise click.UsageError("--resident needs --release")
        suites["resident"] = lambda scratch: resident_benchmark.measure(resident, scratch, release)
    if hooks:
        suites["hooks"] = lambda scratch: hooks_benchmark.measure(hooks, scratch, learned)
    if wide:
        suites["wide"] = lambda scratch: wide_benchmark.measure(wide, scratch, release)
    if learn:
        suites["learn"] = learning_benchmark.measure
    if importing:
        suites["import"] = importing_benchmark.measure
    if purge:
        suites["purge"] = purging_benchmark.measure
    if not suites:
        raise click.UsageError("give at least one input")
    compile_bytecode(release)
    results: dict[str, object] = {"machine": machine()}
    for name, measure in suites.items():
        print(f"\n| {name} | Measured | Target | |\n|---|---|---|---|")
        figures = []
        with tempfile.TemporaryDirectory(prefix="pps-benchmark-") as scratch:
            for figure in measure(Path(scratch)):
                print(_row(figure), flush=True)
                figures.append(asdict(figure) | {"is_met": figure.is_met})
        results[name] = figures
        if json_file:
            json_file.write_text(json.dumps(results, indent=2), encoding="utf-8")


def _row(figure: Figure) -> str:
    target = ""
    if figure.at_most is not None:
        target = f"at most {figure.at_most:g}"
    elif figure.at_least is not None:
        target = f"at least {figure.at_least:g}"
    value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
    verdict = {True: "met", False: "MISSED", None: ""}[figure.is_met]
    return f"| {figure.name} | {value} {figure.unit} | {target} | {verdict} |"


main()
