"""Requests to the cluster, whose failures become errors that name the cause and no secret."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import opensearchpy
from opensearchpy import Transport, TransportError, Urllib3AWSV4SignerAuth, Urllib3HttpConnection

from silkline.config.schema import OpenSearchSettings
from silkline.errors import ClusterUnavailableError

Json = dict[str, Any]

_SECONDS = 30
_AMAZON = re.compile(r"\.([a-z]{2}(?:-[a-z]+)+-\d)\.(?:es\.amazonaws\.com(?:\.cn)?|on\.aws)$")
_CHECK = "check that it runs, and that [opensearch] in config.ini is right"
_ADVICE = {
    401: "check [opensearch] user and password",
    403: "give this user or role the rights that docs/opensearch.md lists",
    429: "it is overloaded or its disk is full, so try again later",
}


class RefusedError(ClusterUnavailableError):
    """The cluster answered, and said no."""

    def __init__(self, status: int, error: object) -> None:
        self.status, self.reason = status, reason_of(error)
        self.is_missing_index = "index_not_found_exception" in self.reason
        advice = "`silkline reindex` builds it again" if self.is_missing_index else _ADVICE.get(status, _CHECK)
        super().__init__(f"OpenSearch answered {status} ({self.reason}): {advice}")


def reason_of(error: object) -> str:
    """One line, from the `error` of a reply or of an item in one."""
    while isinstance(error, dict) and isinstance(cause := error.get("caused_by"), dict):
        error = cause
    if isinstance(error, dict):
        error = next(iter(error.get("root_cause") or ()), error)
        error = f"{error.get('type')}, {error.get('reason')}"
    return "".join(filter(str.isprintable, " ".join(str(error)[:200].split())))


class _QuietConnection(Urllib3HttpConnection):
    """The library's log would hold what visitors search for, and a traceback for each failure."""

    def log_request_success(self, *_: Any, **__: Any) -> None:
        pass

    log_request_fail = log_request_success


class Cluster:
    """It takes the nodes in turn, and passes over one that does not answer."""

    def __init__(self, settings: OpenSearchSettings) -> None:
        if not settings.url:
            raise ClusterUnavailableError(
                "the project's index is in OpenSearch: set [opensearch] url, "
                "or move it to the embedded index with `silkline reindex`"
            )
        self._prefix = settings.prefix
        nodes = [_node(url, settings) for url in settings.url]
        self._where = ", ".join(f"{node['host']}:{node['port']}" for node in nodes)
        try:
            self._transport = Transport(nodes, connection_class=_QuietConnection, max_retries=len(nodes))
        except opensearchpy.ImproperlyConfigured as error:
            raise ClusterUnavailableError(f"cannot use OpenSearch ({error}): {_CHECK}") from None

    def name_of(self, key: str) -> str:
        return f"{self._prefix}-{key}"

    def check(self) -> None:
        """Raises unless it answers. It needs no right beyond those to our own indexes."""
        self.ask("GET", f"{self.name_of('*')}/_alias")

    def ask(self, method: str, path: str, body: Json | None = None, **parameters: str) -> Json:
        return self._send(method, path, body and json.dumps(body).encode(), "json", _SECONDS, parameters)

    def send_lines(self, path: str, lines: Iterable[bytes], seconds: float = _SECONDS, **parameters: str) -> Json:
        return self._send("POST", path, b"\n".join([*lines, b""]), "x-ndjson", seconds, parameters)

    def _send(
        self, method: str, path: str, body: object, kind: str, seconds: float, parameters: Mapping[str, str]
    ) -> Json:
        headers = {"content-type": f"application/{kind}"}
        try:
            reply = self._transport.perform_request(method, f"/{path}", dict(parameters), body, seconds, (), headers)
        except opensearchpy.ConnectionError as error:
            cause = re.sub(r"^.*(?:\] |>: )|\(_ssl.*", "", str(error.info)).strip(" ')")
            cause = f"no answer in {seconds:g} s" if isinstance(error, opensearchpy.ConnectionTimeout) else cause
            advice = "check [opensearch] url and ca_file" if isinstance(error, opensearchpy.SSLError) else _CHECK
            raise ClusterUnavailableError(f"cannot reach OpenSearch at {self._where} ({cause}): {advice}") from None
        except TransportError as error:
            said = error.info if isinstance(error.info, dict) else {}
            reason = said.get("error") or said.get("message") or said.get("Message")  # the last two are Amazon's
            raise RefusedError(int(error.status_code), reason or "no reason") from None
        except opensearchpy.SerializationError:
            reply = None
        if not isinstance(reply, dict):
            raise ClusterUnavailableError(f"what answers at {self._where} is not OpenSearch: check [opensearch] url")
        return reply


def _node(url: str, settings: OpenSearchSettings) -> Json:
    parts = urlsplit(url)
    is_secure = parts.scheme == "https"
    node: Json = {"host": parts.hostname, "port": parts.port or (443 if is_secure else 80), "pool_maxsize": 16}
    node |= {"url_prefix": parts.path, "use_ssl": is_secure, "ca_certs": settings.ca_file and str(settings.ca_file)}
    if user := settings.user or unquote(parts.username or ""):
        # The library encodes it as Latin-1, and the cluster reads UTF-8.
        node["http_auth"] = f"{user}:{settings.password or unquote(parts.password or '')}".encode().decode("latin-1")
    elif region := settings.region or region_of(parts.hostname or ""):
        node["http_auth"] = _signer(region)
    return node


def region_of(host: str) -> str:
    """Empty unless it is an address of Amazon's service."""
    return next(iter(_AMAZON.findall(host)), "")


def _signer(region: str) -> Urllib3AWSV4SignerAuth:
    import boto3

    if (credentials := boto3.Session().get_credentials()) is None:
        raise ClusterUnavailableError("there are no AWS credentials to sign with: give some, or [opensearch] user")
    return Urllib3AWSV4SignerAuth(credentials, region)


def connect(settings: OpenSearchSettings) -> Cluster:
    """One for each process, which keeps its connections."""
    return _connect(settings, os.getpid())


@lru_cache(4)
def _connect(settings: OpenSearchSettings, _process: int) -> Cluster:
    return Cluster(settings)
