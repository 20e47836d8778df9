"""The long form of the fault suite: python -m tests.benchmarks.faults [--seed N] [--count N]"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter

from tests.support.faults import KINDS, Trial
from tests.support.misbehaving import MISBEHAVIOURS
from tests.support.postgres import programs

# Each round is one trial. These make 200 faults, and a few more strike the misbehaving site's crawls.
ROUNDS = (("strikes", 22), ("misbehaviours", 22), ("strikes", 51), ("failover", 1), ("strikes", 52), ("strikes", 52))
_WEIGHTS = {"worker": 4, "indexer": 4, "connections": 4, "postgres": 3, "command": 2, "disk": 2}  # fewer of the slow
_OPTIONS = {
    "strikes": {"pages": 400},
    "misbehaviours": {"pages": 60, "members_only": True},
    "failover": {"standby": True},
}
_SEARCH_PAUSE = 1.0
_MAX_FAILED_ROUNDS = 20  # or a broken build would never reach the count


def play(trial, name, count):
    if name == "strikes":
        kinds = [kind for kind in KINDS if kind != "disk" or trial.disk]
        trial.suffer(trial.rng.choices(kinds, [_WEIGHTS[kind] for kind in kinds], k=count))
    elif name == "failover":
        trial.fail_over()
    else:
        trial.begin(pause=0)
        trial.verify()
        trial.endure(trial.rng.choices(MISBEHAVIOURS, k=count), [kind for kind in KINDS if kind != "disk"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first round; a round's seed repeats it")
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    made, searches, failed, seed, began = Counter(), 0, [], arguments.seed, time.monotonic()
    while made.total() < arguments.count and len(failed) < _MAX_FAILED_ROUNDS:
        name, count = ROUNDS[seed % len(ROUNDS)]
        workers = random.Random(seed).choice([1, 1, 2])  # one restarts more cheaply, and two take over from each other
        try:
            with Trial(programs(), seed, workers=workers, search_pause=_SEARCH_PAUSE, **_OPTIONS[name]) as trial:
                play(trial, name, min(count, arguments.count - made.total()))
        except Exception:
            failed.append(seed)
            traceback.print_exc(file=sys.stdout)
        else:  # only verified faults count
            made += trial.made
            searches += trial.watcher.searches
        print(
            f"seed {seed} ({name}) {'FAILED' if seed in failed else 'passed'}: {made.total()} faults and "
            f"{searches:,} searches in {time.monotonic() - began:.0f} s, {len(failed)} failed rounds, {dict(made)}",
            flush=True,
        )
        seed += 1
    print(f"Failed seeds: {failed}" if failed else f"Nothing lost, doubled or leaked in {made.total()} faults.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
