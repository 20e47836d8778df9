from silkline.frontier import entries
from silkline.frontier.entries import Candidate
from silkline.frontier.leasing import lease


def test_a_lease_looks_at_no_more_hosts_than_it_takes_though_the_planner_has_no_statistics(silk):
    crawl = silk.get(silk.begin("http://start.test/", scope="any"))
    lane = crawl.plan.start_lane(0, "http://start.test/")
    silk.sql("ALTER TABLE crawl_origins SET (autovacuum_enabled = false)")
    with silk.database.transaction() as cursor:
        candidates = {f"http://host{number}.test/": Candidate({lane: 2}) for number in range(1000)}
        entries.add_candidates(cursor, crawl.project_id, crawl.id, candidates)

    def lookups(cursor):
        cursor.execute("SELECT pg_stat_get_xact_numscans('leases_by_host'::regclass)")
        return cursor.fetchall()[0][0]

    with silk.database.transaction() as cursor:
        before = lookups(cursor)
        assert len(lease(cursor, 10)) == 10
        assert 10 <= lookups(cursor) - before < 100
