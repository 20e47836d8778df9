"""Turns ranked documents into hits, and counts them by site, language and type."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from datetime import date
from urllib.parse import quote

import numpy as np

from silkline.analysis.document import Field
from silkline.errors import SearchTooCostlyError
from silkline.index import deadline
from silkline.index.occurrences import Occurrences
from silkline.index.reading import View
from silkline.index.snapshot import Snapshot
from silkline.model.results import FacetValue, Factor, Hit
from silkline.pages.excerpts import Excerpt, Wanted, excerpts
from silkline.query.tree import Phrase, Prefix
from silkline.ranking import lexical
from silkline.search import snippets
from silkline.search.scoring import Weighted
from silkline.util.arrays import Floats, Ints

_MAX_FACET_VALUES = 20
_HITS_PER_STEP, _EXCERPTS_PER_READ = 125, 25
# Excerpts are measured in words, and a word or the gap after it may be as long as a page. So may an imported title.
MAX_SHOWN_LENGTH = 10_000
# Writing the reply is one step, which the deadline cannot stop.
_MAX_FACTORS = 200_000


def hits(view: View, documents: Ints, scores: Floats, focuses: list[int], weighted: Sequence[Weighted]) -> list[Hit]:
    words = {id(word): word for item in weighted if not item.is_slight for word in item.found.words or (item.found,)}
    forms = {
        (word_form.form, word_form.is_part)
        for word in words.values()
        for word_form, boost in zip(word.occurrences.word_forms, word.boost.tolist(), strict=True)
        if boost
    }
    steps = (slice(first, first + _HITS_PER_STEP) for first in range(0, len(documents), _HITS_PER_STEP))
    return [hit for step in steps for hit in _hits(view, documents[step], scores[step], focuses[step], forms)]


def _hits(view: View, documents: Ints, scores: Floats, focuses: list[int], forms: Set[tuple[str, bool]]) -> list[Hit]:
    snapshot = view.snapshot
    wanted = [
        Wanted(page_id, max(focus - snippets.WORDS_BEFORE, 0), focus, focus + snippets.WORDS_AFTER)
        for page_id, focus in zip(snapshot.pages[documents].tolist(), focuses, strict=True)
    ]
    pages: list[Excerpt] = []
    for first in range(0, len(wanted), _EXCERPTS_PER_READ):
        deadline.check()
        pages += map(_shortened, excerpts(view.cursor, wanted[first : first + _EXCERPTS_PER_READ]))
    texts = snippets.cut(pages, focuses)
    marks = snippets.marks([*texts, *(page.title for page in pages)], forms)
    facet_table = [snapshot.facet_table[place] for place in snapshot.facets_of[documents].tolist()]
    days, values = snapshot.doc_values["day"][documents].tolist(), scores.tolist()
    return [
        Hit(
            url=page.url,
            title=page.title,
            snippet=texts[number],
            score=values[number],
            section_url=f"{page.url}#{quote(page.anchor, safe=':/?@!$&()*+,;=')}" if page.anchor else None,
            project=page.project,
            date=date.fromordinal(days[number]).isoformat(),
            lang=facet_table[number].language,
            filetype=facet_table[number].filetype,
            title_marks=marks[len(pages) + number],
            snippet_marks=marks[number],
        )
        for number, page in enumerate(pages)
    ]


def _shortened(page: Excerpt) -> Excerpt:
    if max(len(page.text), len(page.title)) <= MAX_SHOWN_LENGTH:
        return page
    reaches_end = page.reaches_end and len(page.text) <= MAX_SHOWN_LENGTH
    return page._replace(
        title=page.title[:MAX_SHOWN_LENGTH], text=page.text[:MAX_SHOWN_LENGTH], reaches_end=reaches_end
    )


def facets(snapshot: Snapshot, documents: Ints) -> dict[str, list[FacetValue]]:
    counts = np.bincount(snapshot.facets_of.take(documents))
    totals: dict[str, Counter[str]] = {"site": Counter(), "lang": Counter(), "filetype": Counter()}
    for place in counts.nonzero()[0].tolist():
        for total, value in zip(totals.values(), snapshot.facet_table[place], strict=True):
            if value:
                total[value] += int(counts[place])
    return {
        name: [FacetValue(*pair) for pair in total.most_common(_MAX_FACET_VALUES)] for name, total in totals.items()
    }


def explanations(
    snapshot: Snapshot, documents: Ints, totals: Floats, bonuses: Floats, weighted: Sequence[Weighted]
) -> list[list[Factor]]:
    """For each document, factors whose values add up to its total."""
    explained: dict[int, list[Factor]] = {document: [] for document in documents.tolist()}
    count = 0
    for item in weighted:
        deadline.check()
        values = item.found.scores_at(documents) * item.weight
        holders = documents[values != 0]
        postings, runs = item.found.occurrences.postings_of(holders[:0] if item.found.words else holders)
        count += (2 + (item.weight != 1)) * len(holders) + len(postings)
        if count > _MAX_FACTORS:
            raise SearchTooCostlyError(
                f"the explanations would hold over {_MAX_FACTORS:,} factors: lower limit, or use fewer words"
            )
        name, general = _name(item), _general_details(snapshot, item)
        details = {document: list(general) for document in holders.tolist()}
        for document, detail in _count_details(item.found.occurrences, postings, runs):
            details[document].append(detail)
        for document, value in zip(details, values[values != 0].tolist(), strict=True):
            explained[document].append(Factor(name, value, details[document]))
    for factors, total, bonus in zip(explained.values(), totals.tolist(), bonuses.tolist(), strict=True):
        if bonus:
            factors.append(Factor("nearness of the words", bonus, []))
        if (rest := total - sum(factor.value for factor in factors)) > 1e-6:
            factors.append(Factor("a copy of the page, or its exact address", rest, []))
    return list(explained.values())


def _name(item: Weighted) -> str:
    leaf = item.leaf
    text = f'"{" ".join(leaf.words)}"' if isinstance(leaf, Phrase) else leaf.text + "*" * isinstance(leaf, Prefix)
    return "title:" * leaf.in_title + text


def _general_details(snapshot: Snapshot, item: Weighted) -> list[Factor]:
    pages = len(item.found.documents)
    details = [
        Factor(
            f"rarity, being in {pages:,} of {snapshot.live_count:,} pages",
            lexical.idf(pages, snapshot.live_count),
            [],
        )
    ]
    if item.weight != 1:
        details.append(Factor("weight in the query", item.weight, []))
    return details


def _count_details(found: Occurrences, postings: Ints, runs: Ints) -> Iterator[tuple[int, Factor]]:
    """One for each posting, with its document."""
    columns = found.documents.take(postings), found.run_terms.take(runs), found.counts.take(postings)
    for document, term, count in zip(*(column.tolist() for column in columns), strict=True):
        deadline.check()
        word_form, field = found.word_forms[term], Field(found.term_fields[term])
        name = f"count of {word_form.form}{' within a name' * word_form.is_part} in the {field.name.lower()}"
        yield document, Factor(name, count, [])
