"""Requests to the services that the settings name. The operator chose them, so they may be private."""

from collections.abc import Mapping
from contextlib import closing

from silkline.config import Settings
from silkline.errors import SilklineError
from silkline.fetching.client import HttpFetcher
from silkline.fetching.fetcher import FetchError
from silkline.fetching.guard import Guard, endpoints_of
from silkline.util import urls


class RefusedError(SilklineError):
    """A service answered, but not with HTTP 200."""

    def __init__(self, url: str, status: int, retry_after: float | None) -> None:
        super().__init__(f"{urls.host(url)} answered HTTP {status}")
        self.status, self.retry_after = status, retry_after


def ask_service(settings: Settings, url: str, headers: Mapping[str, str] | None = None) -> bytes:
    """`headers` go to that origin alone, wherever it redirects."""
    with closing(HttpFetcher(Guard(endpoints_of(url)), settings, {urls.origin(url): headers or {}})) as fetcher:
        try:
            for _ in range(settings.limits.redirects + 1):
                with fetcher.get(url) as response:
                    if response.status == 200:
                        with response.body(settings.limits.page_bytes, "page_bytes") as body:
                            return body.read()
                    if response.location is None:
                        break
                    url = response.location
        except FetchError as error:
            raise SilklineError(str(error)) from error
    raise RefusedError(url, response.status, response.retry_after)
