from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from silkline import SilklineError
from silkline.db import Database
from silkline.db.migrate import migrate


def test_several_may_migrate_at_once(new_database):
    address = new_database()

    def first_use(_):
        with closing(Database(lambda: address)) as database:
            migrate(database)
            with database.snapshot() as cursor:
                cursor.execute("SELECT count(*) FROM pages")
                return cursor.fetchone()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(first_use, range(6))) == [(0,)] * 6


def test_a_newer_schema_is_left_alone(silk):
    silk.sql("INSERT INTO silkline_migrations VALUES (9999)")
    with pytest.raises(SilklineError, match="newer Silkline"):
        migrate(silk.database)


def test_dropped_connections_are_replaced(silk):
    silk.index({"http://a.test/": ("", "word")})
    with silk.database.session() as other:
        other.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    assert silk.paths("word") == ["/"]
