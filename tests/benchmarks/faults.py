"""The long form of the fault suite.

python -m tests.benchmarks.faults [--seed N] [--count N] [--jobs N] [--only KIND]
"""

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


def play(trial, name, count, on_top):
    if name == "strikes":
        kinds = [kind for kind in KINDS if kind != "disk" or trial.disk]
        trial.suffer(trial.rng.choices(kinds, [_WEIGHTS[kind] for kind in kinds], k=count))
    elif name == "failover":
        trial.fail_over()
    else:
        trial.begin(pause=0)
        trial.verify()
        trial.endure(trial.rng.choices(MISBEHAVIOURS, k=count), on_top)


def play_round(seed, name, count, on_top):
    """The faults that were made and the searches meanwhile, or None if the round failed."""
    workers = random.Random(seed).choice([1, 1, 2])  # one restarts more cheaply, and two take over from each other
    try:
        with Trial(programs(), seed, workers=workers, search_pause=_SEARCH_PAUSE, **_OPTIONS[name]) as trial:
            play(trial, name, count, on_top)
    except Exception:
        print(f"seed {seed} ({name}) failed:", traceback.format_exc(), flush=True)
        return None
    return trial.made, trial.watcher.searches


def rounds(seed, count, only):
    on_top = [] if only else [kind for kind in KINDS if kind != "disk"]
    while count > 0:
        name, size = ROUNDS[seed % len(ROUNDS)]
        if only in (None, name):
            yield seed, name, min(count, size), on_top
            count -= size
        seed += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first round; a round's seed repeats it")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=3, help="rounds at a time, since a round mostly waits")
    parser.add_argument("--only", choices=_OPTIONS, help="rounds of this kind alone, with no other fault on top")
    arguments = parser.parse_args()
    made, searches, failed, began = Counter(), 0, [], time.monotonic()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        seeds = {
            pool.submit(play_round, *own): own[0] for own in rounds(arguments.seed, arguments.count, arguments.only)
        }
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
