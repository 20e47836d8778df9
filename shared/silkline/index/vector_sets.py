"""The rows of `vector_sets`: how far each project's pages are embedded, and by which model."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

from silkline.db import Cursor
from silkline.db.locks import Lock, try_lock
from silkline.db.prepared import Prepared, array
from silkline.index import vectors

_RETRY = "10 minutes"


@dataclass(frozen=True)
class VectorSet:
    """Its fields are the table's columns."""

    project_id: int
    model_name: str = ""
    model: str = ""
    generation: int = 0
    pages_left: int = 0
    counted_at: int = -1
    last_page_id: int = 0
    problem: str | None = None


class Stamp(NamedTuple):
    """Changes whenever a project's vectors do."""

    project_id: int
    model: str
    generation: int


_COLUMNS = [field.name for field in fields(VectorSet)]


def get(cursor: Cursor, project_id: int) -> VectorSet:
    cursor.execute(f"SELECT {', '.join(_COLUMNS)} FROM vector_sets WHERE project_id = %s", (project_id,))
    return next((VectorSet(*row) for row in cursor.fetchall()), VectorSet(project_id))


def save(cursor: Cursor, own: VectorSet) -> None:
    """One with a problem is left alone for a while."""
    columns = [*_COLUMNS, "retry_at"]
    cursor.execute(
        f"""INSERT INTO vector_sets ({", ".join(columns)})
            VALUES ({"%s, " * len(_COLUMNS)} CASE WHEN %s THEN now() + interval '{_RETRY}' ELSE '-infinity' END)
            ON CONFLICT (project_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in columns[1:])}""",
        (*astuple(own), own.problem is not None),
    )


def problems(cursor: Cursor) -> dict[int, str]:
    """For each project that has one."""
    cursor.execute("SELECT project_id, problem FROM vector_sets WHERE problem IS NOT NULL")
    return dict(cursor.fetchall())


def forget_problems(cursor: Cursor) -> None:
    """Makes those projects due now."""
    for project_id in problems(cursor):
        if try_lock(cursor, Lock.EMBEDDING, project_id):
            save(cursor, replace(get(cursor, project_id), problem=None))


def index_generation(cursor: Cursor, project_id: int) -> int:
    cursor.execute("SELECT coalesce(max(generation), 0) FROM manifests WHERE project_id = %s", (project_id,))
    return int(cursor.fetchall()[0][0])


def projects_due(cursor: Cursor, model_name: Path | str | None) -> list[int]:
    """Those that may have pages without vectors. It reads no page, so it can be asked often."""
    if model_name is None:
        return []
    cursor.execute(
        """SELECT project_id FROM manifests JOIN projects ON projects.id = project_id
           LEFT JOIN vector_sets AS own USING (project_id)
           WHERE NOT is_deleted AND home_id IS NULL AND (model_name IS DISTINCT FROM %s
               OR retry_at <= now() AND (pages_left > 0 OR counted_at <> manifests.generation))
           ORDER BY project_id""",
        (str(model_name),),
    )
    return [row[0] for row in cursor.fetchall()]


def pages_left(cursor: Cursor, model_name: str) -> int | None:
    """In all projects, as last counted. None if any has a problem."""
    cursor.execute(
        """SELECT coalesce(sum(pages_left), 0), count(problem) FROM vector_sets
           JOIN projects ON projects.id = project_id WHERE model_name = %s AND NOT is_deleted""",
        (model_name,),
    )
    left, problems = cursor.fetchall()[0]
    return None if problems else int(left)


def progress(cursor: Cursor, project_id: int, model_name: str) -> tuple[int, str | None] | None:
    """How many pages lack vectors, and what stops them from getting any. None if that model has embedded none."""
    own = get(cursor, project_id)
    if own.model_name != model_name:
        return None
    is_counted = own.counted_at == index_generation(cursor, project_id)
    return own.pages_left if is_counted else vectors.count_lacking(cursor, project_id, own.model), own.problem


_STAMPS = Prepared(
    """SELECT project_id, model, generation FROM vector_sets
       WHERE project_id = ANY($1::int[]) AND generation > 0 ORDER BY project_id"""
)


def stamps(cursor: Cursor, project_ids: Sequence[int]) -> tuple[Stamp, ...]:
    """Of those that have any vectors."""
    return tuple(Stamp(*row) for row in _STAMPS.rows(cursor, array(project_ids)))
