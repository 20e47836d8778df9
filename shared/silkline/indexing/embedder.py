"""Gives stored pages their vectors, behind the indexer. A batch is one transaction, so it may be killed at any time."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import psycopg2
from zstandard import ZstdError

from silkline.analysis.minhash import short_hash
from silkline.config import Settings
from silkline.db import Cursor, Database
from silkline.db.locks import Lock, try_lock
from silkline.embedding.model import Model, load
from silkline.embedding.passages import Passage, cut_passages
from silkline.errors import DatabaseUnavailableError, SilklineError
from silkline.index import vector_sets, vectors
from silkline.index.cluster import backlog
from silkline.index.vectors import NewVectors, PageVectors
from silkline.indexing.reindexing import content_of
from silkline.model.stored_formats import NewerDataError
from silkline.pages import versions
from silkline.pages.versions import Version
from silkline.util.arrays import Ints
from silkline.util.processes import cores

log = logging.getLogger(__name__)

_PAGES_PER_BATCH = 100
_PASSAGES_PER_THREAD = 100  # in a batch, which is a few seconds' work
_MAX_THREADS = 8

_Quantised = tuple[Ints, float]


class _Page(NamedTuple):
    version: Version
    passages: list[Passage]
    keys: list[int]  # a hash of each passage's text

    @property
    def text_key(self) -> int:
        return short_hash(str(self.keys)) >> 1


def embed_step(database: Database, settings: Settings) -> bool:
    """One batch for each project that needs it. Says whether it did any.

    A failure is noted for `status`, and the project is tried again later. Its words stay searchable.
    """
    with database.snapshot() as cursor:
        project_ids = vector_sets.projects_due(cursor, settings.search.model)
    worked = False
    for project_id in project_ids:
        try:
            worked |= embed_batch(database, settings, project_id)
        except (DatabaseUnavailableError, NewerDataError, psycopg2.OperationalError):
            raise
        except Exception as error:
            is_ours = isinstance(error, SilklineError)
            problem = str(error) if is_ours else f"embedding failed ({type(error).__name__}): see the log"
            if database.retrying(partial(_note_problem, settings, project_id, problem)):
                log.warning("searching by words alone, since %s", problem, exc_info=not is_ours)
    return worked


def _note_problem(settings: Settings, project_id: int, problem: str, cursor: Cursor) -> bool:
    """Says whether it is news."""
    own, name = vector_sets.get(cursor, project_id), str(settings.search.model)
    is_new = problem not in vector_sets.problems(cursor).values()
    if not (try_lock(cursor, Lock.EMBEDDING, project_id) and vector_sets.index_generation(cursor, project_id)):
        return False
    model = own.model if own.model_name == name else ""
    vector_sets.save(cursor, replace(own, model_name=name, model=model, counted_at=-1, problem=problem))
    return is_new


def embed_batch(database: Database, settings: Settings, project_id: int) -> bool:
    """Says no if nothing is left, or if another process has the project."""
    assert settings.search.model
    model = load(settings.search.model, may_download=True)
    return database.retrying(partial(_advance, settings, model, project_id))


def _advance(settings: Settings, model: Model, project_id: int, cursor: Cursor) -> bool:
    if not try_lock(cursor, Lock.EMBEDDING, project_id):
        return False
    before = vector_sets.get(cursor, project_id)
    own = replace(before, model_name=str(settings.search.model), model=model.identity, problem=None)
    # Read before the count. A page that comes later changes the generation once it is indexed.
    if not (generation := vector_sets.index_generation(cursor, project_id)):
        return False
    if (before.model, before.counted_at) != (own.model, generation):
        own = replace(own, pages_left=vectors.count_lacking(cursor, project_id, own.model), counted_at=generation)
    if own.pages_left:
        lacking = partial(vectors.next_lacking, cursor, project_id, own.model, count=_PAGES_PER_BATCH)
        # Ids are not committed in order, so at the end it looks again from the start.
        new = _embed(cursor, settings, model, project_id, lacking(own.last_page_id) or lacking(0))
        stored = vectors.store(cursor, project_id, own.model, own.generation + 1, new)
        backlog.renew(cursor, project_id, [page.page_id for page in new], for_vectors=True)
        left = own.pages_left - stored
        own = replace(
            own,
            generation=own.generation + 1,
            pages_left=left if left > 0 and stored else vectors.count_lacking(cursor, project_id, own.model),
            last_page_id=new[-1].page_id if new else 0,
        )
    if own != before:
        vector_sets.save(cursor, own)
    return own != before


def _embed(cursor: Cursor, settings: Settings, model: Model, project_id: int, page_ids: list[int]) -> list[NewVectors]:
    """The first of these pages, as many as make a batch."""
    threads = min(cores(), _MAX_THREADS)
    pages: list[_Page] = []
    known: dict[int, _Quantised] = {}
    wanted: dict[int, str] = {}
    for page_id in page_ids:
        for version in versions.select(cursor, "id = %s", page_id):
            passages = _passages_of(cursor, settings, model, version)
            pages.append(page := _Page(version, passages, [short_hash(passage.text) for passage in passages]))
            for old in vectors.reusable(cursor, project_id, model.identity, version.url, page.text_key):
                quantised = zip(old.components, old.passages["scale"].tolist(), strict=True)
                known.update(zip(old.passages["key"].tolist(), quantised, strict=True))
            wanted |= {key: passage.text for key, passage in zip(page.keys, passages, strict=True) if key not in known}
        if len(wanted) >= threads * _PASSAGES_PER_THREAD:
            break
    pool = ThreadPoolExecutor(threads)
    try:
        known.update(zip(wanted, map(vectors.quantise, pool.map(model.embed, wanted.values())), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the batch
    return [_assemble(page, known, model.dimensions) for page in pages]


def _passages_of(cursor: Cursor, settings: Settings, model: Model, version: Version) -> list[Passage]:
    """None for a page in a language that the model lacks, or whose stored copy is damaged."""
    if not model.knows_language(version.language):
        return []
    try:
        text, content = version.text, content_of(cursor, version, settings)
    except ZstdError:
        return []
    # Positions must be those of the stored text, which an earlier release may have extracted otherwise.
    return cut_passages(version.title, text, content.sections if content.text == text else [])


def _assemble(page: _Page, known: dict[int, _Quantised], dimensions: int) -> NewVectors:
    rows = [(own.start, own.end, key, known[key][1]) for own, key in zip(page.passages, page.keys, strict=True)]
    components = np.array([known[key][0] for key in page.keys], np.int8).reshape(-1, dimensions)
    own = PageVectors(np.array(rows, vectors.PASSAGE), components)
    return NewVectors(page.version.url, page.version.id, page.text_key, own)
