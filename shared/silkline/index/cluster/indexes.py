"""The rows of `cluster_indexes`. Change one, or its pages, only under its project's manifest lock."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from silkline.db import Cursor
from silkline.db.locks import Lock, lock

Role = Literal["filling", "live", "dropped"]


class Tally(Counter[str]):
    """Sums over an index's pages, so that no search has to visit them all."""

    def add(self, lengths: Sequence[int], language: str, locale: int, sign: int = 1) -> None:
        self.update({"pages": sign, f"language {language}": sign, f"locale {locale}": sign})
        for field, length in enumerate(lengths):
            self.add_length(field, length, sign)

    def add_length(self, field: int, length: int, sign: int = 1) -> None:
        self[f"words {field:d}"] += sign * length
        self[f"having {field:d}"] += sign * bool(length)

    def of(self, kind: str) -> dict[str, int]:
        return {key.partition(" ")[2]: count for key, count in self.items() if count and key.startswith(f"{kind} ")}


@dataclass(frozen=True)
class ClusterIndex:
    """Its fields are the table's columns."""

    id: int
    project_id: int
    role: Role
    is_leaving: bool
    key: str
    has_knn: bool | None
    filled_at: int | None
    documents: int
    tally: dict[str, int]
    problem: str | None

    @property
    def has_failed(self) -> bool:
        return self.problem not in (None, _UNSENT)


_UNSENT = "OpenSearch has yet to be sent them: `silkline serve`, `worker` or `reindex` does that"
_COLUMNS = ", ".join(field.name for field in fields(ClusterIndex))
_IS_SENDING = "(role = 'live' OR filled_at IS NOT NULL)"
_HAS_WORK = f"""(role = 'dropped' OR {_IS_SENDING} AND
                 (SELECT true FROM cluster_pages WHERE index_id = own.id AND due IS NOT NULL ORDER BY due LIMIT 1))"""
NEXT_TRY = f"SELECT min(retry_at) FROM cluster_indexes AS own WHERE {_HAS_WORK}"


def _select(cursor: Cursor, condition: str, *values: object) -> list[ClusterIndex]:
    cursor.execute(f"SELECT {_COLUMNS} FROM cluster_indexes AS own WHERE {condition} ORDER BY id", values)
    return [ClusterIndex(*row) for row in cursor.fetchall()]


def get(cursor: Cursor, index_id: int) -> ClusterIndex | None:
    return next(iter(_select(cursor, "id = %s", index_id)), None)


def of(cursor: Cursor, *project_ids: int) -> list[ClusterIndex]:
    """Those that take the projects' changes."""
    return _select(cursor, "project_id = ANY(%s::int[]) AND role <> 'dropped'", list(project_ids))


def live(cursor: Cursor, project_id: int) -> ClusterIndex | None:
    return next((own for own in of(cursor, project_id) if own.role == "live"), None)


def has_embedded(indexes: Sequence[ClusterIndex]) -> bool:
    """Whether a project with these has an embedded index too, live or filling."""
    return not any(own.role == "live" and not own.is_leaving for own in indexes)


def moving(cursor: Cursor) -> list[int]:
    """The ids of those projects."""
    return [own.project_id for own in _select(cursor, "role = 'filling' OR role = 'live' AND is_leaving")]


def behind(cursor: Cursor, project_id: int | None = None, *, due_now: bool = False) -> list[ClusterIndex]:
    """Those of which the cluster has yet to be told something."""
    condition = f"project_id = coalesce(%s, project_id) AND (NOT %s OR retry_at <= clock_timestamp()) AND {_HAS_WORK}"
    return _select(cursor, condition, project_id, due_now)


def create(cursor: Cursor, project_id: int, role: Role) -> None:
    cursor.execute("INSERT INTO cluster_indexes (project_id, role) VALUES (%s, %s)", (project_id, role))


def change(cursor: Cursor, index_id: int, *, wait_seconds: float | None = None, **values: Any) -> None:
    """After `wait_seconds` the cluster is asked again."""
    columns = "".join(f"{name} = %s, " for name in values)
    cursor.execute(
        f"""UPDATE cluster_indexes
            SET {columns} retry_at = coalesce(clock_timestamp() + %s::float * interval '1 second', retry_at)
            WHERE id = %s""",
        (*(json.dumps(own) if isinstance(own, dict) else own for own in values.values()), wait_seconds, index_id),
    )


def add_up(cursor: Cursor, index_id: int, tally: Tally, documents: int = 0) -> None:
    if index := get(cursor, index_id):
        (total := Tally(index.tally)).update(tally)
        change(cursor, index_id, tally=dict(+total), documents=index.documents + documents)


def start_again(cursor: Cursor, index_id: int) -> None:
    """For an index that the cluster has lost, or that is another installation's. All is sent again, to a new one."""
    cursor.execute(
        """UPDATE cluster_indexes SET key = DEFAULT, has_knn = NULL, documents = 0, retry_at = now(), filled_at = NULL,
                                      problem = (SELECT %(problem)s FROM cluster_pages
                                                 WHERE index_id = %(index)s LIMIT 1)
           WHERE id = %(index)s;
           UPDATE cluster_pages SET due = DEFAULT, is_sent = false, refusal = NULL WHERE index_id = %(index)s""",
        {"index": index_id, "problem": _UNSENT},
    )


def disown(cursor: Cursor) -> None:
    """After a restore. The installation that wrote the backup may still be using its indexes."""
    for index in _select(cursor, "true"):
        if index.role == "dropped":
            cursor.execute("UPDATE cluster_indexes SET key = DEFAULT, has_knn = NULL WHERE id = %s", (index.id,))
        else:
            start_again(cursor, index.id)


def drop(cursor: Cursor, index_id: int, wait_seconds: float = 0) -> None:
    """The cluster is told to delete it after so long."""
    change(cursor, index_id, role="dropped", problem=None, wait_seconds=wait_seconds)


def drop_all(cursor: Cursor, project_id: int) -> None:
    lock(cursor, Lock.MANIFEST, project_id)
    for index in of(cursor, project_id):
        drop(cursor, index.id)


def forget(cursor: Cursor, index_id: int) -> None:
    cursor.execute("DELETE FROM cluster_indexes WHERE id = %s", (index_id,))
