import logging
import os
import uuid
from contextlib import closing
from dataclasses import replace
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from infra.emulator import client_environment
from silkline.accounts import passwords
from silkline.config import Settings
from silkline.config.schema import OpenSearchSettings, SearchSettings, StorageSettings
from silkline.db import Database
from silkline.db.embedded import EmbeddedDatabase
from silkline.db.migrate import migrate
from silkline.db.pool import connect
from silkline.embedding.model_files import locate
from silkline.engine import accounts
from tests.support.cluster_fronts import KnnFront
from tests.support.driving import Commands, Driver
from tests.support.opensearch import Node, ask
from tests.support.postgres import ExternalServer, free_port
from tests.support.site import Site
from tests.support.web import PASSWORD, Browser, start_app

# No test may read the developer's settings, or reach a real AWS account.
for name in [name for name in os.environ if name.startswith(("SILKLINE_", "AWS_"))]:
    del os.environ[name]
os.environ.update(client_environment("http://127.0.0.1:9"))
os.environ["SILKLINE_SEARCH_MODEL"] = "none"  # but for the tests of search by meaning
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each process would start a pool that nothing uses


def pytest_configure(config):
    config.addinivalue_line("markers", "unmigrated: the database of `silk` has no tables until it is first used")
    config.addinivalue_line("markers", "real_hashing: passwords are hashed at their real cost")
    config.addinivalue_line("markers", "both_backends: it runs on the embedded index, and again on OpenSearch")
    config.addinivalue_line("markers", "embedded_only(reason): an exception to its module's both_backends")


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker
    if marker("both_backends") and not marker("embedded_only") and "backend" in metafunc.fixturenames:
        # One worker takes them all, so that one node is started.
        in_cluster = pytest.param("opensearch", marks=pytest.mark.xdist_group("opensearch"))
        metafunc.parametrize("backend", ["embedded", in_cluster])


@pytest.fixture(autouse=True)
def cheap_hashing(request):
    """A hash records its own cost, so commands, which keep the real one, read these too."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("real_hashing"):
            patch.setattr(passwords, "_COST", (16, 8, 1))
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """The embedded server, or the one whose programs TEST_POSTGRES_PROGRAMS names."""
    programs = os.environ.get("TEST_POSTGRES_PROGRAMS")
    server = ExternalServer(programs).create() if programs else EmbeddedDatabase(tmp_path_factory.mktemp("postgres"))
    yield server.address()
    server.release()


@pytest.fixture(scope="session")
def migrated_template(postgres):
    """Copying a database takes a third of the time of migrating one."""
    with closing(connect(postgres)) as admin:
        admin.cursor().execute("CREATE DATABASE migrated TEMPLATE template0")
        with closing(Database(lambda: replace(postgres, name="migrated"))) as database:
            migrate(database)
        admin.cursor().execute("ALTER DATABASE migrated ALLOW_CONNECTIONS false")  # a visitor would block the copying
    return "migrated"


@pytest.fixture
def new_database(postgres):
    names = []
    with closing(connect(postgres)) as admin:
        # Copying files is the cheaper way, unless each must be synced.
        (cursor := admin.cursor()).execute("SHOW fsync")
        strategy = "file_copy" if cursor.fetchone() == ("off",) else "wal_log"

        def create(template="template0"):
            names.append(f"test_{uuid.uuid4().hex}")
            admin.cursor().execute(f"CREATE DATABASE {names[-1]} TEMPLATE {template} STRATEGY {strategy}")
            admin.cursor().execute(f"ALTER DATABASE {names[-1]} SET synchronous_commit = off")
            return replace(postgres, name=names[-1])

        yield create
        for name in names:
            admin.cursor().execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def opensearch():
    """The address of a real node: TEST_OPENSEARCH is that, or a conda environment from which to start one."""
    if not (named := os.environ.get("TEST_OPENSEARCH")):
        pytest.skip("set TEST_OPENSEARCH to a conda environment with opensearch, as .ci/run does")
    if named.startswith("http"):
        yield named
        return
    with closing(Node(named).start()) as node:
        yield node.ready().url


@pytest.fixture
def cluster(opensearch, request):
    """Settings for that node, with names of this test's own. A test with a model gets a stand-in for k-NN too."""
    url, prefix = opensearch, f"test-{uuid.uuid4().hex[:12]}"
    if "model" in request.fixturenames:
        request.addfinalizer((front := KnnFront(opensearch)).close)
        url = front.origin
    yield OpenSearchSettings(url=(url,), prefix=prefix)
    ask(opensearch, "DELETE", f"{prefix}*")


@pytest.fixture
def backend():
    return "embedded"


@pytest.fixture
def silk(new_database, migrated_template, tmp_path, request, backend):
    cluster = request.getfixturevalue("cluster") if backend == "opensearch" else OpenSearchSettings()
    database = new_database() if request.node.get_closest_marker("unmigrated") else new_database(migrated_template)
    storage = StorageSettings(data_dir=tmp_path / "data")  # for the key, which `cli` shares
    search = SearchSettings(model=None, backend=backend)
    driver = Driver(Settings(database=database, storage=storage, search=search, opensearch=cluster))
    yield driver
    driver.installation.close()


@pytest.fixture(scope="session")
def model():
    """The default model's name. It is fetched once, and then read from Hugging Face's cache."""
    locate(SearchSettings.model, may_download=True)
    return SearchSettings.model


@pytest.fixture
def serve():
    sites = []

    def start(*arguments, **options):
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def embedded_cli(tmp_path):
    with closing(Commands(tmp_path)) as commands:
        yield commands


@pytest.fixture
def cli(silk, tmp_path):
    """Commands on the database of `silk`."""
    with closing(Commands(tmp_path, **silk.environment())) as commands:
        yield commands


@pytest.fixture
def web(silk):
    server, base = start_app(silk.installation)
    with Browser(base) as browser:
        yield browser
    server.trigger.pull_trigger(server.close)


@pytest.fixture
def client_of(silk, web):
    """Makes an account, and a client with its API token. The first is the admin."""

    def make(name):
        accounts.add(silk.installation, name, PASSWORD)
        client = Browser(web.base)
        client.headers["Authorization"] = f"Bearer {accounts.issue_token(silk.installation, name)}"
        return client

    return make


@pytest.fixture
def mailbox(silk):
    """The messages that a real SMTP server receives."""
    received = []

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", free_port(), server_hostname="mail.test")
    server.start()
    silk.set("mail", host="127.0.0.1", port=server.port, sender="silkline@example.test")
    yield received
    server.stop()


@pytest.fixture
def cloud(silk, monkeypatch):
    from moto import mock_aws

    from silkline.cloud.clients import client
    from silkline.cloud.installation import deployment
    from tests.support.cloud import MotoCloud

    monkeypatch.delenv("AWS_ENDPOINT_URL")  # moto answers in this process, for AWS's own addresses
    monkeypatch.setattr(logging.root, "handlers", [])
    with mock_aws():
        client.cache_clear()
        yield MotoCloud(silk, monkeypatch)
        deployment().close()
        deployment.cache_clear()
        client.cache_clear()


@pytest.fixture
def command(silk, monkeypatch):
    """Runs a command in this process."""
    from click.testing import CliRunner

    from silkline.cli.main import silkline

    monkeypatch.setattr("silkline.cli.common.load_settings", lambda _: silk.installation.settings)
    return lambda *words, **more: CliRunner().invoke(silkline, list(map(str, words)), catch_exceptions=False, **more)


@pytest.fixture
def remote_command(command, cloud, monkeypatch):
    """Likewise with --remote. The jobs that it starts are done at once."""
    from silkline.errors import SilklineError

    def call_admin(_aws, operation, arguments):
        answer = cloud.call("admin", {"operation": operation, "arguments": arguments})
        cloud.run_started()
        if "error" in answer:
            raise SilklineError(answer["error"])
        return answer["result"]

    monkeypatch.setattr("silkline.cloud.remote.call_admin", call_admin)
    return lambda *words, **more: command(*words, "--remote", **more)


@pytest.fixture
def chromium():
    from tests.support.chromium import Chromium

    with Chromium() as browser:
        yield browser
