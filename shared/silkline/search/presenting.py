"""Turns ranked documents into hits, and counts them by site, language and type."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from urllib.parse import quote

import numpy as np

from silkline import ranking
from silkline.analysis.document import Field
from silkline.arrays import Floats, Ints
from silkline.index.reading import View
from silkline.index.snapshot import Snapshot
from silkline.pages.excerpts import Wanted, excerpts
from silkline.query.tree import Phrase, Prefix
from silkline.results import FacetValue, Factor, Hit
from silkline.search import snippets
from silkline.search.scoring import Weighted

_MAX_FACET_VALUES = 20


def hits(view: View, documents: Ints, scores: Floats, focuses: list[int], weighted: Sequence[Weighted]) -> list[Hit]:
    snapshot = view.snapshot
    wanted = [
        Wanted(page_id, max(focus - snippets.WORDS_BEFORE, 0), focus, focus + snippets.WORDS_AFTER)
        for page_id, focus in zip(snapshot.pages[documents].tolist(), focuses, strict=True)
    ]
    pages = excerpts(view.cursor, wanted)
    texts = snippets.cut(pages, focuses)
    words = [word for item in weighted if not item.is_slight for word in item.found.words or (item.found,)]
    forms = {
        (term.form, term.is_part)
        for word in words
        for term, worth in zip(word.occurrences.terms, word.worth.tolist(), strict=True)
        if worth
    }
    marks = snippets.marks([*texts, *(page.title for page in pages)], forms)
    labels = [snapshot.labels[place] for place in snapshot.label_of[documents].tolist()]
    days, values = snapshot.roster["day"][documents].tolist(), scores.tolist()
    return [
        Hit(
            url=page.url,
            title=page.title,
            snippet=texts[number],
            score=values[number],
            section_url=f"{page.url}#{quote(page.anchor, safe=':/?@!$&()*+,;=')}" if page.anchor else None,
            project=page.project,
            date=date.fromordinal(days[number]).isoformat(),
            lang=labels[number].language,
            filetype=labels[number].filetype,
            title_marks=marks[len(pages) + number],
            snippet_marks=marks[number],
        )
        for number, page in enumerate(pages)
    ]


def facets(snapshot: Snapshot, documents: Ints) -> dict[str, list[FacetValue]]:
    counts = np.bincount(snapshot.label_of.take(documents))
    totals: dict[str, Counter[str]] = {"site": Counter(), "lang": Counter(), "filetype": Counter()}
    for place in counts.nonzero()[0].tolist():
        for total, value in zip(totals.values(), snapshot.labels[place], strict=True):
            if value:
                total[value] += int(counts[place])
    return {
        name: [FacetValue(*pair) for pair in total.most_common(_MAX_FACET_VALUES)] for name, total in totals.items()
    }


def explanation(
    snapshot: Snapshot, document: int, total: float, bonus: float, weighted: Sequence[Weighted]
) -> list[Factor]:
    """The factors' values add up to `total`."""
    alone = np.array([document], np.int32)
    factors = []
    for item in weighted:
        if value := float(item.found.scores_at(alone)[0]) * item.weight:
            factors.append(Factor(_name(item), value, _details(snapshot, alone, item)))
    if bonus:
        factors.append(Factor("nearness of the words", bonus, []))
    if (rest := total - sum(factor.value for factor in factors)) > 1e-6:
        factors.append(Factor("a copy of the page, or its exact address", rest, []))
    return factors


def _name(item: Weighted) -> str:
    leaf = item.leaf
    text = f'"{" ".join(leaf.words)}"' if isinstance(leaf, Phrase) else leaf.text + "*" * isinstance(leaf, Prefix)
    return "title:" * leaf.in_title + text


def _details(snapshot: Snapshot, document: Ints, item: Weighted) -> list[Factor]:
    pages, found = len(item.found.documents), item.found.occurrences
    details = [
        Factor(
            f"rarity, being in {pages:,} of {snapshot.live_count:,} pages",
            ranking.rarity(pages, snapshot.live_count),
            [],
        )
    ]
    if item.weight != 1:
        details.append(Factor("weight in the query", item.weight, []))
    for posting, run in () if item.found.words else zip(*found.postings_of(document), strict=True):
        term, field = found.terms[found.run_keys[run]], Field(found.key_fields[found.run_keys[run]])
        name = f"count of {term.form}{' within a name' * term.is_part} in the {field.name.lower()}"
        details.append(Factor(name, int(found.counts[posting]), []))
    return details
