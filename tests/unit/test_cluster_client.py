"""How requests to OpenSearch are signed in, and what is said when they fail."""

import base64
import hashlib
import hmac
import os
import ssl
import subprocess
import sys
from urllib.parse import parse_qsl, quote, urlsplit

import pytest
import trustme

from silkline import SilklineError
from silkline.cluster.client import Cluster, region_of
from silkline.config.schema import OpenSearchSettings
from tests.support.cluster_fronts import answer
from tests.support.site import hang_up, reply

PASSWORD = "pä:ss @€"


def cluster_at(*sites, **settings):
    return Cluster(OpenSearchSettings(url=tuple(site.origin for site in sites), **settings))


def test_a_password_goes_over_tls_to_a_cluster_with_its_own_authority(serve, tmp_path):
    def route(request):
        is_right = request.headers["Authorization"] == f"Basic {base64.b64encode(f'ann:{PASSWORD}'.encode()).decode()}"
        (answer({}) if is_right else reply("Unauthorized", 401))(request)

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    site = serve(fallback=lambda _: route, tls=context)
    with pytest.raises(SilklineError, match=r"certificate.*check \[opensearch\] url and ca_file"):
        cluster_at(site, user="ann", password=PASSWORD).check()
    assert site.seen == []
    cluster_at(site, user="ann", password=PASSWORD, ca_file=ca_file).check()
    Cluster(OpenSearchSettings(url=(f"https://ann:{quote(PASSWORD, '')}@{site.host}",), ca_file=ca_file)).check()
    with pytest.raises(SilklineError, match=r"401.*check \[opensearch\] user and password") as caught:
        Cluster(OpenSearchSettings(url=(f"https://ann:hunter2@{site.host}",), ca_file=ca_file)).check()
    assert "hunter2" not in str(caught.value)


def signature_of(request, secret, scope, signed):
    """By AWS's description of Signature Version 4, without its library."""
    address = urlsplit(request.path)
    query = "&".join(f"{quote(name, '')}={quote(value, '')}" for name, value in sorted(parse_qsl(address.query)))
    headers = "".join(f"{name}:{request.headers[name].strip()}\n" for name in signed.split(";"))
    parts = request.command, quote(address.path), query, headers, signed, hashlib.sha256(request.body).hexdigest()
    digest, key = hashlib.sha256("\n".join(parts).encode()).hexdigest(), f"AWS4{secret}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_each_kind_of_request_is_signed_for_amazon(serve, monkeypatch):
    def route(request):
        said = dict(part.rstrip(",").split("=") for part in request.headers["Authorization"].split()[1:])
        scope = said["Credential"].partition("/")[2]
        expected = signature_of(request, os.environ["AWS_SECRET_ACCESS_KEY"], scope, said["SignedHeaders"])
        checked.append((scope[9:], said["Signature"] == expected, request.headers["X-Amz-Security-Token"]))
        answer({})(request)

    monkeypatch.setenv("AWS_SESSION_TOKEN", "a role's")
    checked, cluster = [], cluster_at(serve(fallback=lambda _: route), region="eu-west-1")
    cluster.check()
    cluster.ask("PUT", "silkline-1-0", {"name": "é"})
    cluster.ask("POST", "silkline-1/_refresh")
    cluster.ask("DELETE", "silkline-1-0", ignore_unavailable="true")
    cluster.send_lines("silkline-1/_bulk", ['{"name": "é"}'.encode()], timeout="20s", require_alias="true")
    assert checked == [("eu-west-1/es/aws4_request", True, "a role's")] * 5


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("search-docs-abc.eu-west-1.es.amazonaws.com", "eu-west-1"),
        ("vpc-docs-abc.us-gov-east-1.es.amazonaws.com", "us-gov-east-1"),
        ("search-docs-abc.aos.ap-southeast-2.on.aws", "ap-southeast-2"),
        ("eu-west-1.es.amazonaws.com.example.org", ""),
    ],
)
def test_an_amazon_address_names_its_region(host, region):
    assert region_of(host) == region


def test_a_node_that_does_not_answer_is_passed_over(serve):
    dead, alive = serve(fallback=lambda _: hang_up), serve(fallback=lambda _: answer({"alive": True}))
    cluster = cluster_at(dead, alive)
    assert [cluster.ask("GET", "a") for _ in range(4)] == [{"alive": True}] * 4


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (hang_up, "cannot reach OpenSearch at 127.0.0.1"),
        (reply("<h1>Welcome</h1>"), "is not OpenSearch"),
        (reply("<h1>Bad gateway</h1>", 502), "answered 502"),
        (answer({"Message": "User: ann is not authorized"}, 403), r"ann is not authorized\): give this user or role"),
        (answer({"error": {"type": "odd", "reason": "one\n\x1b[2Jtwo"}}, 400), r"\(odd, one \[2Jtwo\)"),
    ],
)
def test_a_failure_is_named_in_one_line(serve, route, message):
    with pytest.raises(SilklineError, match=message) as caught:
        cluster_at(serve(fallback=lambda _: route)).check()
    assert str(caught.value).isprintable()


def test_the_embedded_index_never_loads_the_library(silk):
    silk.index({"a": ("", "wolf")})
    script = """
import sys, silkline, silkline.cli.main, silkline.web.app, silkline.worker.tasks, silkline.cloud.indexing
engine = silkline.Engine()
print(engine.search("wolf").total, engine.status().backend, "opensearchpy" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | silk.environment(), text=True)
    assert output == "1 embedded False\n"
