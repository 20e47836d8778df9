"""The long form of the fault suite: python -m tests.benchmarks.faults [--seed N] [--count N] [--jobs N]"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed

from tests.support.faults import KINDS, Trial
from tests.support.misbehaving import MISBEHAVIOURS
from tests.support.postgres import programs

# Each round is one trial. These make 200 faults, and a few more strike the misbehaving site's crawls.
ROUNDS = (("strikes", 50), ("misbehaviours", 50), ("strikes", 49), ("misbehaviours", 50), ("failover", 1))
_WEIGHTS = {"worker": 4, "indexer": 4, "connections": 4, "postgres": 3, "command": 2, "disk": 2}  # fewer of the slow
_OPTIONS = {
    "strikes": {"pages": 400},
    "misbehaviours": {"pages": 40, "members_only": True},
    "failover": {"standby": True},
}
_SEARCH_PAUSE = 1.0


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


def play_round(seed, count):
    """The faults that were made and the searches meanwhile, or None if the round failed."""
    name = ROUNDS[seed % len(ROUNDS)][0]
    workers = random.Random(seed).choice([1, 1, 2])  # one restarts more cheaply, and two take over from each other
    try:
        with Trial(programs(), seed, workers=workers, search_pause=_SEARCH_PAUSE, **_OPTIONS[name]) as trial:
            play(trial, name, count)
    except Exception:
        print(f"seed {seed} ({name}) failed:", traceback.format_exc(), flush=True)
        return None
    return trial.made, trial.watcher.searches


def rounds(seed, count):
    while count > 0:
        share = min(count, ROUNDS[seed % len(ROUNDS)][1])
        yield seed, share
        seed, count = seed + 1, count - share


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first round; a round's seed repeats it")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=3, help="rounds at a time, since a round mostly waits")
    arguments = parser.parse_args()
    made, searches, failed, began = Counter(), 0, [], time.monotonic()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        seeds = {pool.submit(play_round, *own): own[0] for own in rounds(arguments.seed, arguments.count)}
        for done in as_completed(seeds):
            if result := done.result():  # only verified faults count
                made, searches = made + result[0], searches + result[1]
            else:
                failed.append(seeds[done])
            seconds = time.monotonic() - began
            print(
                f"seed {seeds[done]}: {made.total()} faults, {searches:,} searches, {seconds:.0f} s, {dict(made)}",
                flush=True,
            )
    print(f"Failed seeds: {failed}" if failed else f"Nothing lost, doubled or leaked in {made.total()} faults.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
