"""The tree in which each of a project's URLs hangs from the one that last led to it."""

from collections.abc import Callable, Container, Iterable

from silkline.db import Cursor
from silkline.frontier import entries
from silkline.frontier.crawls import Crawl


class Lineage:
    def __init__(self, cursor: Cursor, crawl: Crawl) -> None:
        self._parents: dict[int, int | None] = {}
        self.indexed: set[int] = set()
        self.unreached: list[int] = []
        for entry_id, parent_id, is_unreached, is_indexed in entries.tree(cursor, crawl):
            self._parents[entry_id] = parent_id
            if is_indexed:
                self.indexed.add(entry_id)
            if is_unreached:
                self.unreached.append(entry_id)
        self.root_of = self._nearest(lambda own: self._parents.get(own) not in self._parents)

    def parent_of(self, entry_id: int) -> int | None:
        return self._parents.get(entry_id)

    def behind(self, marked: Container[int]) -> Callable[[int], bool]:
        """A test for whether an entry is one of these, or was reached through one."""
        nearest = self._nearest(lambda own: own in marked or self._parents.get(own) not in self._parents)
        return lambda entry_id: nearest(entry_id) in marked

    def leading_to(self, ids: Iterable[int]) -> set[int]:
        """The entries through which any of these was reached."""
        found: set[int] = set()
        for entry_id in ids:
            parent = self._parents.get(entry_id)
            while parent is not None and parent not in found:
                found.add(parent)
                parent = self._parents.get(parent)
        return found

    def _nearest(self, is_wanted: Callable[[int], bool]) -> Callable[[int], int]:
        """A function that climbs to the first wanted entry, and climbs no stretch twice."""
        known: dict[int, int] = {}

        def climb(entry_id: int) -> int:
            path: dict[int, None] = {}
            while entry_id not in known and entry_id not in path and not is_wanted(entry_id):
                path[entry_id] = None
                entry_id = self._parents[entry_id] or 0
            top = known.get(entry_id, entry_id)
            known.update(dict.fromkeys(path, top))
            return top

        return climb
