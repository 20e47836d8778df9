"""The short form of the fault suite. `make faults` is the long one."""

from contextlib import closing
from dataclasses import replace

import pytest

from silkline.config import Settings
from tests.support.driving import Driver, wait_for
from tests.support.faults import KINDS, Trial
from tests.support.misbehaving import MISBEHAVIOURS
from tests.support.postgres import ExternalServer, programs

pytestmark = pytest.mark.skipif(not programs(), reason="set TEST_POSTGRES_PROGRAMS to a folder that `nobody` can read")


def test_no_fault_loses_or_doubles_a_page():
    with Trial(programs(), seed=1) as trial:
        trial.suffer(KINDS)
    assert set(trial.made) == {kind for kind in KINDS if kind != "disk" or trial.disk}


def test_no_misbehaving_site_loses_doubles_or_leaks_a_page():
    with Trial(programs(), seed=3, pages=60, members_only=True) as trial:
        trial.begin(pause=0)
        trial.verify()
        trial.endure(MISBEHAVIOURS)


def test_work_carries_on_after_a_standby_is_promoted():
    with Trial(programs(), seed=2, standby=True) as trial:
        trial.fail_over()
        assert trial.standby.sql("SELECT pg_is_in_recovery()") == [(False,)]


def test_searches_use_the_replica_and_outlast_it():
    primary = ExternalServer(programs()).create()
    replica = primary.standby()
    silk = Driver(Settings(database=replace(primary.address(), replica=f"127.0.0.1:{replica.port}")))
    try:
        with closing(silk.installation):
            replica.sql("SELECT pg_wal_replay_pause()")
            silk.index({"a": ("", "wolf")})
            assert silk.urls("wolf") == ["a"]  # though the replica has no tables yet
            replica.sql("SELECT pg_wal_replay_resume()")
            ((written,),) = primary.sql("SELECT pg_current_wal_flush_lsn()")
            wait_for(lambda: replica.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == [(True,)])
            primary.kill()
            assert silk.urls("wolf") == ["a"]
            primary.start()
            replica.kill()
            assert silk.urls("wolf") == ["a"]
    finally:
        for server in (replica, primary):
            server.release()
