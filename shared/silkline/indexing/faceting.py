"""Gives pages their values for the project's own facets: new pages before they are stored, and stored ones by tasks.

Values carry a key of the definitions that gave them. So a page that was parsed while those changed is found later.
"""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from zstandard import ZstdError

from silkline.config import Settings
from silkline.config.schema import LimitSettings
from silkline.db import Cursor
from silkline.extraction.facets import in_markup, in_meta, in_url
from silkline.extraction.model import ParseRequest, UnreadableError
from silkline.frontier import tasks
from silkline.index import layouts, own_facets
from silkline.index.cluster import backlog
from silkline.indexing.bounded_parsing import in_helper
from silkline.indexing.preparing import PreparedPage
from silkline.model.facets import TASK, FacetRule, Label
from silkline.pages import facets, versions
from silkline.pages.facets import PageFacets
from silkline.pages.store import NewPage
from silkline.pages.versions import Version
from silkline.projects import store as projects

log = logging.getLogger(__name__)

_PAGES_PER_TASK = 200
_TASK_SECONDS = _PAGE_SECONDS = 5


@dataclass(frozen=True)
class Definitions:
    """A project's facets."""

    rules: tuple[FacetRule, ...] = ()

    @classmethod
    def of(cls, cursor: Cursor, project_id: int) -> Self:
        project = projects.get(cursor, project_id)
        return cls(tuple(map(FacetRule.split, project.settings.facets if project else ())))

    @cached_property
    def key(self) -> str:
        text = "\n".join(sorted(map(str, self.rules)))
        return text and hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

    def applied(
        self, prepared: PreparedPage, raw: bytes | None, meta: Sequence[tuple[str, str]], settings: Settings
    ) -> PreparedPage:
        """For a page that has just been parsed, which found its `meta`."""
        if not self.rules or prepared.page.withheld:
            return prepared
        needs_markup = self._has("css")
        found = self._extract(prepared.page, raw if needs_markup else None, settings.limits)
        found += () if needs_markup else in_meta(meta, self.rules)
        return prepared.with_facets(PageFacets(self.key, found, prepared.page.facets.imported))

    def renewed(self, cursor: Cursor, page: NewPage | Version, old: PageFacets, settings: Settings) -> PageFacets:
        """For a page whose body is stored."""
        if old.rules_key == self.key:
            return old
        raw = None
        with suppress(ZstdError):
            raw = versions.body(cursor, page.edition) if self._has("css") or self._has("meta") else None
        return PageFacets(self.key, self._extract(page, raw, settings.limits), old.imported)

    def _has(self, kind: str) -> bool:
        return any(rule.kind == kind for rule in self.rules)

    def _extract(self, page: NewPage | Version, raw: bytes | None, limits: LimitSettings) -> list[Label]:
        steps: list[Callable[[], list[Label]]] = [partial(in_url, page.url, self.rules)] if self._has("url") else []
        if raw and page.filetype == "html":
            steps.append(partial(in_markup, ParseRequest(raw, page.url, page.edition.content_type, limits), self.rules))
        found = []
        for step in steps:
            try:
                found += in_helper(step, replace(limits, parse_seconds=min(limits.parse_seconds, _PAGE_SECONDS)))
            except UnreadableError as error:
                log.warning("%s goes without some facets, since %s", page.url, error)
        return found


def queue_renewal(cursor: Cursor, project_id: int) -> None:
    """If any stored page's values go by other definitions than the project's."""
    if first := facets.outdated(cursor, project_id, Definitions.of(cursor, project_id).key, 0, 1):
        tasks.add(cursor, project_id, TASK, [first[0] - 1])


def renew_some(cursor: Cursor, settings: Settings, project_id: int, after: int) -> None:
    """One task's share. It queues the next."""
    definitions, ends_at = Definitions.of(cursor, project_id), time.monotonic() + _TASK_SECONDS
    old = facets.of(cursor, facets.outdated(cursor, project_id, definitions.key, after, _PAGES_PER_TASK))
    if not old:
        layouts.store(cursor, project_id)
        return
    new = {}
    for page_id in old:
        for page in versions.select(cursor, "id = %s", page_id):
            new[page_id] = definitions.renewed(cursor, page, old[page_id], settings)
        if time.monotonic() > ends_at:
            break
    own_facets.begin_change(cursor, project_id)
    facets.rewrite(cursor, project_id, new)
    backlog.renew(cursor, project_id, new)
    tasks.add(cursor, project_id, TASK, [max(new, default=after)])
