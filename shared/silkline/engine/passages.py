"""Answers a query with the best whole passages of its best pages, within a budget of characters."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from silkline.accounts.users import User
from silkline.analysis.languages import is_function_word
from silkline.analysis.stemming import fold, forms_of, stem
from silkline.analysis.words import words_of
from silkline.db import Cursor
from silkline.embedding import model as models
from silkline.embedding.model_files import ModelUnavailableError
from silkline.engine.api import engine_for
from silkline.engine.installation import Installation
from silkline.engine.reading import MAX_CHARACTERS
from silkline.errors import UsageError
from silkline.extraction.markdown.passages import MIN_SIZE, Passage, passages_of, without_links
from silkline.index import vectors
from silkline.indexing.markdown import cached_blocks_of
from silkline.model.results import Hit
from silkline.pages import versions
from silkline.pages.versions import Version
from silkline.projects import store as projects
from silkline.query.parsing import parse_query
from silkline.ranking import passages as scoring
from silkline.util.arrays import Floats

OPERATIONS = ("best",)
DEFAULT_BUDGET = 8000
_SIZE = 1500  # of a passage, in characters
_LEAST_PAGES, _MOST_PAGES = 6, 30
_HEADING_WEIGHT = 2


@dataclass(frozen=True)
class FoundPassage(Passage):
    title: str
    project: str
    score: float


@dataclass(frozen=True)
class Passages:
    query: str
    passages: list[FoundPassage]  # the best first


@dataclass(frozen=True)
class _Page:
    hit: Hit
    version: Version
    passages: list[Passage]
    words: list[list[str]]  # of each passage


def best(
    installation: Installation, user: User | None, query: str, project: str, budget: int | None = None
) -> Passages:
    budget = DEFAULT_BUDGET if budget is None else budget
    if not MIN_SIZE <= budget <= MAX_CHARACTERS:
        raise UsageError(f"budget is {budget}: give {MIN_SIZE} to {MAX_CHARACTERS:,} characters")
    count = min(max(budget // _SIZE, _LEAST_PAGES), _MOST_PAGES)
    found = engine_for(installation, user).search(query, project=project, limit=count, correct=True)
    prose = parse_query(found.suggestion or "" if found.corrected else query).prose
    with installation.database.snapshot() as cursor:
        pages = _read(installation, cursor, found.results, min(budget, _SIZE))
        cosines = _cosines(installation, cursor, pages, prose) if pages else None
    if cosines is None:
        return Passages(query, [])
    scores = _scores(pages, prose, cosines)
    candidates = [(page.hit, passage) for page in pages for passage in page.passages]
    chosen: dict[str, FoundPassage] = {}
    for number in (-scores).argsort(kind="stable").tolist():
        hit, passage = candidates[number]
        if (scores[number] or not chosen) and len(passage.text) <= budget and passage.text not in chosen:
            score = round(float(scores[number]), 4)
            chosen[passage.text] = FoundPassage(**vars(passage), title=hit.title, project=hit.project, score=score)
            budget -= len(passage.text)
    return Passages(query, list(chosen.values()))


def _read(installation: Installation, cursor: Cursor, hits: list[Hit], size: int) -> list[_Page]:
    """Stops once a search's time has gone by, since a very long page may take seconds."""
    limits, pages = installation.settings.limits, []
    until = time.monotonic() + limits.search_seconds
    for hit in hits:
        version = versions.current(cursor, projects.find(cursor, hit.project) or 0, hit.url)
        if version and not version.withheld:
            cut = passages_of(version.url, cached_blocks_of(limits, cursor, version), size)
            words = [words_of(without_links(own.text)) for own in cut]
            pages += [_Page(hit, version, cut, words)] if cut else []
        if pages and time.monotonic() > until:
            break
    return pages


@lru_cache(maxsize=1 << 16)
def _stems(word: str, language: str) -> frozenset[str]:
    return frozenset(stem(form, language) for form in forms_of(word))


def _scores(pages: list[_Page], prose: str, cosines: Floats) -> Floats:
    # What the search marked stands for its synonyms and other spellings.
    marked = (page.hit.snippet[start:end] for page in pages for start, end in page.hit.snippet_marks)
    words = words_of(" ".join([prose, *marked]))
    languages = {page.version.language for page in pages}
    subject = [word for word in words if not is_function_word(word, languages)] or words
    wanted = list({stem(fold(word)): fold(word) for word in subject}.values())
    counts, lengths, page_scores, prose_shares = [], [], [], []
    for page in pages:
        language = page.version.language
        roots = [stem(form, language) for form in wanted]
        for passage, own in zip(page.passages, page.words, strict=True):
            above = words_of(" ".join(passage.headings[-2:])) * _HEADING_WEIGHT
            stems = Counter(root for word in (*own, *above) for root in _stems(word, language))
            counts.append([stems[root] for root in roots])
            lengths.append(len(own))
            page_scores.append(page.hit.score)
            unlinked = without_links(passage.text, keep_labels=False)
            prose_shares.append(len(unlinked) / max(len(without_links(passage.text)), 1))
    by_words = scoring.by_words(np.array(counts, np.float64), np.array(lengths, np.float64))
    return scoring.combined(by_words, cosines, np.array(page_scores), np.array(prose_shares))


def _cosines(installation: Installation, cursor: Cursor, pages: list[_Page], prose: str) -> Floats:
    """From the vectors that are stored. A page without any gets the others' mean."""
    cosines = [np.full(len(page.passages), np.nan) for page in pages]
    name = installation.settings.search.model
    ids = [page.version.id for page in pages]
    if name and vectors.has_any(cursor, ids):
        try:
            model = models.load(name, may_download=False)
        except ModelUnavailableError:  # the search has logged why
            return np.zeros(sum(map(len, cosines)))
        query, stored = model.embed(prose), vectors.of_pages(cursor, ids, model.identity)
        for number, page in enumerate(pages):
            if (own := stored.get(page.version.id)) and len(spans := own.passages):
                lengths, length = list(map(len, page.words)), len(words_of(page.version.text))
                similar = own.components @ query * spans["scale"]
                starts, ends = spans["start"].astype(np.int64), spans["end"].astype(np.int64)
                cosines[number] = scoring.by_meaning(lengths, starts, ends, similar, length)
    joined = np.concatenate(cosines)
    known = joined[~np.isnan(joined)]
    joined[np.isnan(joined)] = known.mean() if len(known) else 0
    return joined.clip(min=0)
