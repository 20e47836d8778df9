"""The installation's Adblock Plus list. It is kept in the database, so that every worker has the same."""

import logging
from pathlib import Path
from typing import Any

from silkline.config import Settings
from silkline.db import Cursor, Database
from silkline.errors import SilklineError
from silkline.util import urls
from silkline.util.compression import compress, decompress

log = logging.getLogger(__name__)

BLOCKED = "it is on the list of advertising and tracking URLs ([crawler] ad_list)"

_engines: dict[object, Any] = {}


def refresh_list(database: Database, settings: Settings) -> None:
    """A file is read for every crawl, and an address once a day. If that fails, the last copy serves."""
    address = settings.crawler.ad_list
    with database.transaction() as cursor:
        cursor.execute("DELETE FROM ad_list WHERE address <> %s", (str(address),))
        cursor.execute("SELECT read_at > now() - interval '1 day' FROM ad_list")
        known = cursor.fetchone()
    if address is None or (known and known[0] and isinstance(address, str)):
        return
    from w3lib.encoding import html_to_unicode

    from silkline.fetching.services import ask_service

    try:
        data = address.read_bytes() if isinstance(address, Path) else ask_service(settings, address)
    except (OSError, SilklineError) as error:
        if not known:
            raise SilklineError(f"cannot read [crawler] ad_list ({error}): correct it, or leave it empty") from error
        log.warning("using the last copy of [crawler] ad_list: %s", error)
        return
    with database.transaction() as cursor:
        cursor.execute(
            """INSERT INTO ad_list VALUES (%s, %s)
               ON CONFLICT (address) DO UPDATE SET rules = excluded.rules, read_at = now()""",
            (str(address), compress(html_to_unicode(None, data)[1].encode())),
        )


def blocker(cursor: Cursor) -> Any:
    """None if there is no list."""
    cursor.execute("SELECT read_at FROM ad_list")
    if (edition := cursor.fetchone()) and edition not in _engines:
        import adblock

        cursor.execute("SELECT rules FROM ad_list")
        filters = adblock.FilterSet()
        for (rules,) in cursor.fetchall():
            filters.add_filter_list(decompress(rules).decode(), rule_types="networkonly")
        _engines.clear()
        _engines[edition] = adblock.Engine(filters)
    return _engines.get(edition)


def is_ad(engine: Any, url: str, found_on: str) -> bool:
    # Most rules are written for what a page loads, and few for where it links to.
    return any(
        engine.check_network_urls(url, urls.origin(found_on), kind).matched for kind in ("subdocument", "document")
    )
