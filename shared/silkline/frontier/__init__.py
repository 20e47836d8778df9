"""What to fetch next: crawls, their URLs, the hosts' pace, and leases.

Every change is made under `lock_frontier`. One lock makes budgets exact and deadlocks impossible,
and the slow work (fetching, parsing, storing pages) happens outside it.
"""

from silkline.db import Cursor
from silkline.db.locks import Lock, lock


def lock_frontier(cursor: Cursor) -> None:
    """Waits for the frontier's lock, and keeps it until the transaction ends."""
    lock(cursor, Lock.FRONTIER)
