"""Statements that are planned once for each connection, where planning would cost more than running."""

import itertools
from collections.abc import Iterable
from typing import Any
from weakref import WeakSet

from psycopg2.extensions import connection
from psycopg2.extensions import cursor as Cursor  # noqa: N812

_numbers = itertools.count()


class Prepared:
    def __init__(self, sql: str) -> None:
        """`sql` names its parameters $1, $2 and so on."""
        self._name = f"silkline_{next(_numbers)}"
        self._sql = sql
        self._known_to: WeakSet[connection] = WeakSet()

    def rows(self, cursor: Cursor, *values: object) -> list[Any]:
        if cursor.connection not in self._known_to:
            cursor.execute(f"PREPARE {self._name} AS {self._sql}")
            self._known_to.add(cursor.connection)
        cursor.execute(f"EXECUTE {self._name} ({', '.join(['%s'] * len(values))})", values)
        return cursor.fetchall()


def array(numbers: Iterable[int]) -> str:
    """An array literal, which is quicker to write and to read than psycopg2's ARRAY[...]."""
    return f"{{{','.join(map(str, numbers))}}}"
