"""Which objects in the database are Silkline's. Its schema may hold a user's own as well.

Each bears a comment, which follows it through a renaming, pg_dump and pg_upgrade.
"""

import graphlib
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg2.extensions import cursor as Cursor  # noqa: N812

_MARK = "Silkline"
_DROP_ORDER = ("view", "materialized view", "table", "sequence", "function", "procedure", "type")
# All that stand by themselves in our schema: not a table's row type, say, nor what an extension brought.
_OBJECTS = """
    SELECT own.oid, own.xmin, named.type, named.identity, obj_description(own.oid, catalogue) AS mark
    FROM (SELECT 'pg_class'::name, oid, xmin, relnamespace FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
          UNION ALL SELECT 'pg_type', oid, xmin, typnamespace FROM pg_type
          UNION ALL SELECT 'pg_proc', oid, xmin, pronamespace FROM pg_proc) AS own (catalogue, oid, xmin, schema),
         pg_identify_object(catalogue::text::regclass, own.oid, 0) AS named
    WHERE own.schema = (SELECT relnamespace FROM pg_class WHERE oid = 'silkline_migrations'::regclass)
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalogue::text::regclass AND objid = own.oid
                    AND (deptype = 'e' OR deptype = 'i' AND catalogue <> 'pg_class'))"""
_OURS = f"SELECT oid, type, identity FROM ({_OBJECTS}) AS objects WHERE mark = '{_MARK}'"


@contextmanager
def claiming(cursor: Cursor) -> Iterator[None]:
    """Marks as ours whatever this transaction creates meanwhile."""
    cursor.execute(f"SELECT oid FROM ({_OBJECTS}) AS objects")
    before = [row[0] for row in cursor.fetchall()]
    yield
    cursor.execute(
        f"""SELECT type, identity FROM ({_OBJECTS}) AS objects
            WHERE oid <> ALL(%s::oid[]) AND xmin = pg_current_xact_id()::xid""",
        (before,),
    )
    if new := cursor.fetchall():
        cursor.execute("; ".join(f"COMMENT ON {kind} {name} IS '{_MARK}'" for kind, name in new))


def tables(cursor: Cursor) -> dict[str, list[str]]:
    """With their stored columns, each after those that it refers to."""
    cursor.execute(
        f"""SELECT relname::text,
                   ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = own.oid AND attnum > 0
                         AND NOT attisdropped AND attgenerated = '' ORDER BY attnum),
                   ARRAY(SELECT relname::text FROM pg_constraint JOIN pg_class ON pg_class.oid = confrelid
                         WHERE conrelid = own.oid AND confrelid <> own.oid)
            FROM pg_class AS own JOIN ({_OURS}) AS ours USING (oid) WHERE relkind = 'r'"""
    )
    rows = cursor.fetchall()
    columns = {name: own for name, own, _ in rows}
    order = graphlib.TopologicalSorter({name: needs for name, _, needs in rows}).static_order()
    return {name: columns[name] for name in order if name in columns}


def sequences(cursor: Cursor) -> dict[str, int | None]:
    """The last value of each, or None if it has given none."""
    cursor.execute(
        f"""SELECT relname::text, pg_sequence_last_value(oid)
            FROM pg_class JOIN ({_OURS}) AS ours USING (oid) WHERE relkind = 'S'"""
    )
    return dict(cursor.fetchall())


def drop_all(cursor: Cursor) -> None:
    """Without CASCADE, so that it fails rather than take a user's view along."""
    cursor.execute(_OURS)
    ours = cursor.fetchall()
    for kind in _DROP_ORDER:
        if names := [name for _, own, name in ours if own == kind]:
            cursor.execute(f"DROP {kind} IF EXISTS {', '.join(names)}")
