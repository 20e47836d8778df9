"""The one place where a crawl's fetcher is chosen."""

from silkline.config import Settings
from silkline.fetching.client import HttpFetcher
from silkline.fetching.fetcher import Credentials, Fetcher
from silkline.fetching.guard import Guard


def open_fetcher(guard: Guard, settings: Settings, credentials: Credentials) -> Fetcher:
    """The fetcher for one batch of URLs. The caller closes it."""
    return HttpFetcher(guard, settings, credentials)
