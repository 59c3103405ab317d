"""Run histories by seed: PYTHONPATH=tests python -m simulation --seeds 0:10000"""

import argparse
import sys
import time
from collections import Counter

from simulation.history import FAULTS, run_history


def seed_range(text):
    first, _, end = text.partition(":")
    seeds = range(int(first), int(end or int(first) + 1))
    if not seeds:
        raise ValueError(text)
    return seeds


def main():
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="0:200", help="N, or A:B without B")
    parser.add_argument("--naive", action="store_true", help="one shared log file and no upkeep")
    parser.add_argument("--trace", action="store_true", help="print every step")
    options = parser.parse_args()
    fired, failed, acknowledged, started = Counter(), [], 0, time.monotonic()
    for seed in options.seeds:
        outcome = run_history(seed, naive=options.naive, trace=print if options.trace else None)
        fired += outcome.fired
        acknowledged += outcome.acknowledged
        if outcome.failures:
            failed.append(seed)
            print(f"seed {seed}: {'; '.join(outcome.failures[:3])}", flush=True)
    for fault in FAULTS:
        print(f"{fired[fault]:>9,}  {fault}")
    print(
        f"{len(options.seeds):,} histories, {acknowledged:,} acknowledged events, "
        f"{len(failed):,} failed, {time.monotonic() - started:.0f} s"
    )
    if failed:
        print("failing seeds:", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
