import io
import json
import random
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import zstandard

from silkline import SilklineError
from silkline.config import Settings
from silkline.db import releases
from silkline.db.migrate import migrate
from silkline.db.pool import connect
from silkline.engine import accounts, maintenance
from tests.support.driving import Driver
from tests.support.site import graph_routes, random_graph
from tests.support.web import PASSWORD


@pytest.fixture
def site(silk, serve):
    site = serve(graph_routes(random_graph(random.Random(0), 30)))
    silk.crawl(site.url())
    return site


@pytest.fixture
def other(new_database):
    driver = Driver(Settings(database=new_database()))
    yield driver
    driver.installation.close()


def backup_of(silk):
    maintenance.back_up(silk.installation, (file := io.BytesIO()).write)
    return file.getvalue()


def test_a_sound_index_passes_even_with_pages_waiting(silk, site):
    silk.put({site.url(): ("New", "Другой 東京 read_csv"), "fresh": ("", ""), site.url("/p1"): None})
    assert maintenance.check(silk.installation).problems == []
    silk.catch_up()
    assert (maintenance.check(silk.installation).ok, maintenance.check(silk.installation).pages) == (
        True,
        silk.engine.status().documents,
    )


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        ("UPDATE pages SET title = 'other' WHERE url LIKE '%/p1'", "other words for"),
        ("UPDATE segments SET deleted = '\\x80'", "missing from the index"),
        ("DELETE FROM pages WHERE url LIKE '%/p1'", "is not stored"),
        ("DELETE FROM segment_parts WHERE number = -1", "is damaged"),
        ("UPDATE segment_parts SET data = 'junk' WHERE number = 0", "is damaged"),
    ],
)
def test_check_finds_harm_and_repair_mends_it(silk, site, harm, problem):
    silk.sql(harm)
    assert problem in maintenance.check(silk.installation).problems[0]
    maintenance.repair(silk.installation, "default")
    silk.catch_up()
    assert maintenance.check(silk.installation).problems == []
    assert len(silk.paths()) == silk.sql("SELECT count(*) FROM pages WHERE withheld IS NULL")[0][0]


def test_check_finds_a_damaged_copy(silk, site, cli):
    silk.sql("UPDATE bodies SET data = 'junk'")
    done = cli("check")
    assert (done.returncode, "stored copy" in done.stdout) == (1, True)


def test_a_restore_has_every_row_and_goes_on_from_there(silk, site, other):
    accounts.add(silk.installation, "ann", PASSWORD)
    silk.begin(site.url())
    silk.lease()
    maintenance.restore(other.installation, io.BytesIO(backup_of(silk)))
    for (table,) in silk.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        rows = f"SELECT own::text FROM {table} AS own ORDER BY 1"
        assert other.sql(rows) == silk.sql(rows)
    other.sql("UPDATE leases SET expires_at = now()")
    site.routes["/p1"] = site.routes["/p1"].replace("everywhere", "changed")
    assert (other.crawl(site.url()).changed, other.paths("changed")) == (1, ["/p1"])


def test_a_restore_never_overwrites_and_a_damaged_file_leaves_nothing(silk, site, other):
    data, rng = backup_of(silk), random.Random(0)
    with pytest.raises(SilklineError, match="never overwrites"):
        maintenance.restore(silk.installation, io.BytesIO(data))
    for at in (0, len(data) - 1, *rng.sample(range(40, len(data)), 6)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]):
            with pytest.raises(SilklineError, match="backup"):
                maintenance.restore(other.installation, io.BytesIO(damaged))
    with pytest.raises(SilklineError, match="nothing to back up"):
        backup_of(other)


def test_an_older_backup_is_migrated(silk, site, other, tmp_path, monkeypatch):
    data = backup_of(silk)
    (tmp_path / "later.sql").write_text("ALTER TABLE pages ADD later int NOT NULL DEFAULT 7")
    monkeypatch.setitem(releases.MIGRATIONS, max(releases.MIGRATIONS) + 1, tmp_path / "later.sql")
    maintenance.restore(other.installation, io.BytesIO(data))
    assert (other.paths(), other.sql("SELECT DISTINCT later FROM pages")) == (silk.paths(), [(7,)])


RENAMING = """
    ALTER TABLE removals RENAME TO takedowns;
    CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE SEQUENCE tickets;
    CREATE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN 2 * $1;
    create unlogged table "Moods" (
        id int GENERATED ALWAYS AS IDENTITY, moods mood[], double int GENERATED ALWAYS AS (twice(id)) STORED);
    INSERT INTO "Moods" (moods) VALUES ('{calm}');
"""


def test_a_backup_follows_a_migration_that_renames_a_table_and_creates_a_type(silk, other, tmp_path, monkeypatch):
    silk.index({"a": ("", "wolf")})
    silk.engine.remove("http://gone.test/")
    (tmp_path / "later.sql").write_text(RENAMING)
    monkeypatch.setitem(releases.MIGRATIONS, max(releases.MIGRATIONS) + 1, tmp_path / "later.sql")
    migrate(silk.database)
    silk.sql("""INSERT INTO "Moods" (moods) VALUES ('{cross,calm}'); SELECT setval('tickets', 41)""")
    maintenance.restore(other.installation, io.BytesIO(backup_of(silk)))
    assert other.sql("SELECT url FROM takedowns") == [("http://gone.test/",)]
    assert other.sql('SELECT moods::text, double FROM "Moods" ORDER BY id') == [("{calm}", 2), ("{cross,calm}", 4)]
    assert other.sql("""INSERT INTO "Moods" DEFAULT VALUES RETURNING id, nextval('tickets')""") == [(3, 42)]


@pytest.mark.unmigrated
@pytest.mark.parametrize("first_release", [False, True])
def test_a_backup_holds_every_table_and_sequence_and_none_of_a_users_own(silk, other, first_release):
    for driver in (silk, other):
        with closing(connect(driver.installation.settings.database)) as link:
            link.cursor().execute("CREATE TABLE diary (id serial, entry text); INSERT INTO diary VALUES (1, 'mine')")
            if first_release:
                link.cursor().execute(releases.MIGRATIONS[1].read_text())
                link.cursor().execute("CREATE TABLE silkline_migrations AS SELECT 1 AS number")
    silk.index({"a": ("", "wolf")})
    silk.sql("UPDATE diary SET entry = 'not for the backup'")
    data = backup_of(silk)
    pieces = zstandard.ZstdDecompressor().decompressobj().decompress(data.partition(b"\n")[2])
    header = json.loads(pieces[4 : 4 + int.from_bytes(pieces[:4])])
    everything = silk.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'S')"
    )
    left_out = {name for (name,) in everything} - {*header["tables"], *header["sequences"]}
    assert left_out == {"diary", "diary_id_seq", "silkline_migrations", "silkline_formats"}
    maintenance.restore(other.installation, io.BytesIO(data))
    assert (other.urls("wolf"), other.sql("SELECT entry FROM diary")) == (["a"], [("mine",)])


def test_moving_to_the_embedded_database_and_back(silk, site, cli, other, tmp_path):
    """Between major versions, where TEST_POSTGRES_PROGRAMS is set."""
    embedded = {"SILKLINE_DATABASE_HOST": ""}
    assert cli("backup", "first").returncode == cli("restore", "first", **embedded).returncode == 0
    assert (tmp_path / "first").stat().st_mode & 0o077 == 0
    assert json.loads(cli("check", "--json", **embedded).stdout)["pages"] == len(silk.paths())
    assert (
        cli("backup", "second", **embedded).returncode
        == cli("restore", "second", **other.environment()).returncode
        == 0
    )
    assert other.engine.search("everywhere").results == silk.engine.search("everywhere").results


def test_what_the_first_release_stored_still_opens(silk):
    with (Path(__file__).parents[1] / "releases/0.1.0.backup").open("rb") as backup:
        maintenance.restore(silk.installation, backup)
    silk.catch_up()
    assert maintenance.check(silk.installation).problems == []
    for query, path in {"wolves again": "/en", "foret": "/fr", "волк елка": "/ru", "東京": "/ja", "csv": "/en"}.items():
        assert silk.paths(query, project="study") == [path]
    assert "again" not in str(silk.rows("study", run=1))
    assert accounts.check_password(silk.installation, "ann", PASSWORD, "").is_admin


def test_reindex_counts_a_long_backlog_seldom_and_a_short_one_often(site, command, monkeypatch):
    backlogs, pauses = iter([400_000, 20_000, 50, 0]), []
    monkeypatch.setattr("silkline.engine.pages.backlog", lambda installation, project: next(backlogs))
    monkeypatch.setattr("silkline.cli.pages.WorkerPool.start", lambda *_, **__: None)
    monkeypatch.setattr("silkline.cli.pages.time", SimpleNamespace(monotonic=lambda: 0, sleep=pauses.append))
    assert (command("reindex").exit_code, pauses) == (0, [5, 2, 0.1])
