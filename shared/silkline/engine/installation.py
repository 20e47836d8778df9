"""One installation's settings and database, opened on first use."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from psycopg2.errors import UndefinedColumn, UndefinedTable

from silkline.accounts.users import OPERATOR
from silkline.config import Settings
from silkline.db import Cursor, Database
from silkline.db.embedded import EmbeddedDatabase
from silkline.db.migrate import migrate
from silkline.engine.rights import readable
from silkline.errors import DatabaseUnavailableError
from silkline.index import deadline
from silkline.search.turns import Turns

if TYPE_CHECKING:
    from silkline.engine.recording import Recorder
    from silkline.search.backend import SearchBackend

log = logging.getLogger(__name__)
T = TypeVar("T")
_REPLICA_RETRY_SECONDS = 30


class Installation:
    # Whether an export is first written to a store by a job, and not streamed as it is asked for.
    stores_exports = False
    max_reply_bytes: int | None = None

    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        settings.check()
        self.settings = settings
        self._embedded = None
        if database is None and not settings.database.host:
            self._embedded = EmbeddedDatabase(settings.storage.folder, settings.database.programs)
            database = Database(self._embedded.address)
        self._database = database or Database(lambda: settings.database)
        self._replica = self._database.replica()
        self._replica_back_at = 0.0 if settings.database.replica else math.inf
        self._turns = Turns()
        self._migrated = False
        self._guard = threading.Lock()
        # A script that forgets to close leaves no server behind either.
        weakref.finalize(self, _close, self._database, self._embedded)

    @property
    def database(self) -> Database:
        with self._guard:
            if not self._migrated:
                migrate(self._database)
                self._migrated = True
        return self._database

    def searching(self, work: Callable[[Cursor], T]) -> T:
        """`Database.reading`, in turn and within the deadline, on a replica while there is one that answers."""
        # A search in OpenSearch mostly waits, so others need not wait for it.
        is_embedded = self.settings.search.backend == "embedded"
        with self._turns.taking() if is_embedded else nullcontext(lambda: None) as give_way:

            def timed(cursor: Cursor) -> T:
                # From here on, since connecting may mean waiting for the database to wake.
                with deadline.within(self.settings.limits.search_seconds, give_way):
                    return work(cursor)

            return self._search(timed)

    def _search(self, work: Callable[[Cursor], T]) -> T:
        primary = self.database
        if time.monotonic() >= self._replica_back_at:
            try:
                return self._replica.reading(work)
            except DatabaseUnavailableError as error:
                log.warning("searching without [database] replica for a while: %s", error)
                self._replica_back_at = time.monotonic() + _REPLICA_RETRY_SECONDS
            except (UndefinedTable, UndefinedColumn):
                log.info("[database] replica has yet to replay a migration")
        return primary.reading(work)

    @cached_property
    def searcher(self) -> "SearchBackend":
        from silkline.search.routing import Router

        own = weakref.proxy(self)  # or a script that forgets to close would leave its server running
        return Router(lambda: own.settings)

    @cached_property
    def recorder(self) -> "Recorder":
        from silkline.engine.recording import Recorder

        return Recorder(self)

    @property
    def has_jobs_function(self) -> bool:
        """Whether mail and webhooks are left to a function that `wake` starts."""
        return self.stores_exports

    def wake(self) -> None:
        """Says that there is new work. Local workers need no telling, because they poll."""

    def stored_export_url(self, export_id: str, file_name: str) -> str | None:
        return None

    def close(self) -> None:
        if "recorder" in vars(self):
            self.recorder.flush()
        self._replica.close()
        _close(self._database, self._embedded)


def _close(database: Database, embedded: EmbeddedDatabase | None) -> None:
    database.close()
    if embedded is not None:
        embedded.release()


def existing_project(cursor: Cursor, name: str) -> int | None:
    """For the operator. None for the default project before its first crawl."""
    return project.id if (project := readable(cursor, OPERATOR, name)) else None
