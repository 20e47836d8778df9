"""The long form of the fault suite: python -m tests.benchmarks.faults [--seed N] [--count N]"""

import argparse
import math
import random
from collections import Counter

from tests.support.faults import KINDS, Trial
from tests.support.misbehaving import MISBEHAVIOURS
from tests.support.postgres import programs

FAULTS_PER_TRIAL, MISBEHAVIOURS_PER_TRIAL = 24, 48

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    made, searches, seed = Counter(), 0, arguments.seed
    while made.total() < arguments.count:
        # The last round makes only as many as are still wanted.
        share = min(1, (arguments.count - made.total()) / (FAULTS_PER_TRIAL + MISBEHAVIOURS_PER_TRIAL))
        with Trial(programs(), seed, pages=600) as trial:
            trial.suffer(random.Random(seed).choices(KINDS, k=math.ceil(share * FAULTS_PER_TRIAL)))
        with Trial(programs(), seed, standby=True) as failover:
            failover.fail_over()
        with Trial(programs(), seed, pages=100, members_only=True) as site:
            site.begin(pause=0)
            site.verify()
            chosen = random.Random(seed).choices(MISBEHAVIOURS, k=math.ceil(share * MISBEHAVIOURS_PER_TRIAL))
            for first in range(0, len(chosen), 8):
                site.endure(chosen[first : first + 8], [kind for kind in KINDS if kind != "disk"])
        for own in (trial, failover, site):
            made += own.made
            searches += own.watcher.searches
        print(f"seed {seed}: nothing lost in {made.total()} faults {dict(made)} and {searches:,} searches", flush=True)
        seed += 1
