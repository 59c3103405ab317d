"""Run histories by seed: PYTHONPATH=tests python -m simulation --seeds 0:10000"""

import argparse
import sys
import time
from collections import Counter
from functools import partial
from multiprocessing import Pool

from simulation.running import MODES, run_history

_FAILURES_SHOWN = 4
_PROGRESS_EVERY = 250  # histories


def seed_range(text):
    first, _, end = text.partition(":")
    seeds = range(int(first), int(end or int(first) + 1))
    if not seeds:
        raise ValueError(text)
    return seeds


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="0:200", help="N, or A:B without B")
    parser.add_argument(
        "--mode", choices=MODES, default="all", help="see docs/internals/testing.md"
    )
    parser.add_argument("--processes", type=int, default=1, help="how many run at once")
    parser.add_argument("--trace", action="store_true", help="print every step")
    parser.add_argument("--keep", metavar="DIR", help="copy each history's files to DIR/SEED")
    return parser.parse_args()


def run(options, seed):
    steps = []
    outcome = run_history(seed, options.mode, trace=steps.append, keep=options.keep)
    return seed, outcome, steps if options.trace else []


def main():
    options, started = parse_options(), time.monotonic()
    fired, totals, failed, kinds = Counter(), Counter(), [], Counter()
    with Pool(options.processes) as pool:
        for seed, outcome, steps in pool.imap(partial(run, options), options.seeds):
            for step in steps:
                print(step)
            fired += outcome.fired
            totals.update(events=outcome.acknowledged, lines=outcome.lines, purges=outcome.purges)
            if failures := outcome.failures:
                failed.append(seed)
                kinds.update({" ".join(f.partition(":")[0].split()[:3]) for f in failures})
                shown = failures if options.trace else failures[:_FAILURES_SHOWN]
                print(f"seed {seed}:", *shown, sep="\n    ", flush=True)
            if (done := seed - options.seeds.start + 1) % _PROGRESS_EVERY == 0:
                print(f"{done:,} run, {len(failed):,} failed", flush=True)
    for name, times in sorted(fired.items()):
        print(f"{times:>9,}  {name}")
    print(
        f"{len(options.seeds):,} histories, {totals['events']:,} acknowledged events, "
        f"{totals['lines']:,} lines to keep, {totals['purges']:,} purges, "
        f"{len(failed):,} failed, {time.monotonic() - started:.0f} s"
    )
    if failed:
        print("failing seeds:", *failed)
        print("seeds by failure:", dict(kinds.most_common()))
        again = f"--mode {options.mode} --seeds {failed[0]} --trace --keep DIR"
        print(f"To see every step and keep the files: python -m simulation {again}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
