"""Serves the app with waitress, in a thread beside whatever else the command does."""

import errno
import logging
import socket
import threading

from waitress.server import create_server

from silkline.engine.installation import Installation
from silkline.errors import SilklineError
from silkline.options import DEFAULT_PROJECT
from silkline.web.app import create_app
from silkline.web.wsgi import MAX_STREAMS, Gateway

_THREADS = 4 + MAX_STREAMS
_MAX_REQUEST_BYTES = 6 << 20  # as on Lambda


def start_server(installation: Installation, host: str | None, port: int | None, project: str = DEFAULT_PROJECT) -> str:
    """Returns the page's address once it answers. The server ends with the process."""
    settings = installation.settings.server
    host = host or settings.host
    listener = _listen(host, settings.port if port is None else port)
    installation.database  # noqa: B018 - a database that is out of reach should end the command now
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        Gateway(create_app(installation, project)),
        sockets=[listener],
        threads=_THREADS,
        ident="Silkline",
        max_request_body_size=_MAX_REQUEST_BYTES,
        connection_limit=500,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # X-Forwarded-Proto only shapes the reply to whoever sent it
    )
    threading.Thread(target=server.run, daemon=True).start()
    shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{shown}:{listener.getsockname()[1]}/"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024, dualstack_ipv6=host == "::")
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None)
        if number in (errno.EADDRINUSE, errno.EACCES):
            cause = "is in use" if number == errno.EADDRINUSE else "needs root"
            raise SilklineError(
                f"port {port} on {host} {cause}: choose another with --port or [server] port"
            ) from error
        raise SilklineError(
            f"cannot listen on {host}: it is not an address of this machine; correct --host or [server] host"
        ) from error
