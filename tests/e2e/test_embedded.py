"""The embedded PostgreSQL's life, and Silkline as an installed package."""

import json
import os
import signal
import stat
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from silkline import SilklineError
from silkline.db.embedded import EmbeddedDatabase
from silkline.db.pool import connect
from tests.support.driving import wait_for
from tests.support.site import html
from tests.support.web import Browser

ROOT = Path(__file__).parents[2]


def server_pid(cli):
    path = cli.folder / "data/postgres/data/postmaster.pid"
    return int(path.read_text().split()[0]) if path.exists() else None


def test_commands_share_one_server_and_the_last_stops_it(embedded_cli):
    cli = embedded_cli
    first_uses = [cli.start("status", "--json") for _ in range(3)]
    assert [json.loads(process.communicate()[0])["documents"] for process in first_uses] == [0, 0, 0]
    assert server_pid(cli) is None

    cli.environment["SILKLINE_SERVER_PROCESSES"] = "1"  # a helper would outlive the kill below, and stop the server
    serving = cli.start("serve", "--port", 0)
    web = Browser(serving.stdout.readline().split()[-1])
    pid = server_pid(cli)
    assert (cli("status").returncode, cli("db", "stop").returncode, server_pid(cli)) == (0, 1, pid)

    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: web.get("/healthz").ok and server_pid(cli) != pid)
    serving.kill()
    serving.wait()
    assert psutil.pid_exists(server_pid(cli))
    assert json.loads(cli("db", "stop", "--json").stdout) == {"stopped": True}
    assert server_pid(cli) is None


def test_only_the_owner_gets_in_and_the_version_is_checked(tmp_path):
    tmp_path.chmod(0o700)
    server = EmbeddedDatabase(tmp_path / "with space")
    address = server.address()
    try:
        for path in (tmp_path, tmp_path / "with space/postgres", Path(address.host)):
            assert not path.stat().st_mode & stat.S_IRWXO
        with pytest.raises(SilklineError, match="password"):
            connect(replace(address, password="guess"))
    finally:
        server.release()
    assert not Path(address.host).exists()

    (tmp_path / "with space/postgres/data/PG_VERSION").write_text("12\n")
    with pytest.raises(SilklineError, match="made by PostgreSQL 12"):
        server.address()
    server.release()


def test_the_wheel_runs_a_plain_script_outside_the_checkout(embedded_cli, serve, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"silkline"}
        assert "silkline/web/templates/results.html" in wheel.namelist()
        wheel.extractall(tmp_path / "site")
    site = serve({"/": html("hello world", title="Home")})
    script = tmp_path / "script.py"
    script.write_text(
        "import silkline\n"
        "engine = silkline.Engine()\n"
        f"engine.crawl({site.url()!r}, depth=1)\n"
        "print(silkline.__file__, [hit.title for hit in engine.search('hello world').results])\n"
    )
    environment = embedded_cli.environment | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, env=environment, text=True)
    assert output == f"{tmp_path}/site/silkline/__init__.py ['Home']\n"
    assert server_pid(embedded_cli) is None
