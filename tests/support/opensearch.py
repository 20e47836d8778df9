"""A real OpenSearch node on loopback, started from a conda-forge environment."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.driving import wait_for
from tests.support.postgres import free_port

# The optimising compiler would spend more than it saves in a short run.
QUICK_START = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


def ask(url, method, path, body=None):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.request(method, f"{url}/{path}", json=body, timeout=60)
    reply.raise_for_status()
    return reply.json()


class Node:
    def __init__(self, environment, java_options=QUICK_START):
        self._environment, self._java_options = Path(environment), java_options
        self._home = self._environment / "libexec/opensearch"
        self.folder = Path(tempfile.mkdtemp(prefix="silkline-test-"))
        self.port, self.transport = free_port(), f"127.0.0.1:{free_port()}"
        self.url = f"http://127.0.0.1:{self.port}"
        self._process = None

    def start(self, peers=()):
        """`peers` are all the nodes of a cluster, this one among them."""
        (self._home / "plugins").mkdir(exist_ok=True)  # the package lacks it
        config = self.folder / "config"
        shutil.copytree(self._home / "config", config, dirs_exist_ok=True)
        options = (config / "jvm.options").read_text().splitlines()
        (config / "jvm.options").write_text("\n".join(own for own in options if "logs/" not in own))
        settings = {
            "node.name": self.transport,
            "path.data": self.folder / "data",
            "path.logs": self.folder / "logs",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": self.transport.partition(":")[2],
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        if names := [peer.transport for peer in peers]:
            settings |= {"discovery.seed_hosts": names, "cluster.initial_cluster_manager_nodes": names}
        else:
            settings |= {"discovery.type": "single-node"}
        (config / "opensearch.yml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
        identity = {}
        if os.geteuid() == 0:  # which OpenSearch refuses to be
            nobody = pwd.getpwnam("nobody")
            identity = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            for path in (self.folder, *self.folder.rglob("*")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        variables = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_JAVA_HOME": str(self._environment / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": self._java_options,
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        with (self.folder / "output").open("w") as output:
            self._process = subprocess.Popen(
                [self._home / "bin/opensearch"],
                env=variables,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                **identity,
            )
        return self

    def ready(self):
        def answers():
            assert self._process.poll() is None, (self.folder / "output").read_text()[-3000:]
            with suppress(requests.RequestException):
                return ask(self.url, "GET", "_cluster/health?wait_for_status=yellow&timeout=5s")

        wait_for(answers, 300)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)
