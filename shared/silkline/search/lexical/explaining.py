"""Takes a lexical score apart into named factors."""

from collections.abc import Iterator, Sequence

import numpy as np

from silkline.analysis.document import Field
from silkline.errors import SearchTooCostlyError
from silkline.index import deadline
from silkline.index.occurrences import Occurrences
from silkline.index.runs import Found
from silkline.index.snapshot import Snapshot
from silkline.model.results import Factor
from silkline.query.synonyms import Synonym
from silkline.query.tree import Leaf, Phrase, Prefix, Word
from silkline.ranking import formulas
from silkline.search.lexical.scoring import Weighted
from silkline.util.arrays import Ints

# Writing the reply is one step, which the deadline cannot stop.
_MAX_FACTORS = 200_000


def explanations(
    snapshot: Snapshot, documents: Ints, bonuses: Sequence[float], weighted: Sequence[Weighted]
) -> list[list[Factor]]:
    """For each document, a factor for each of the query's words that it has, and one for its proximity bonus."""
    explained: dict[int, list[Factor]] = {document: [] for document in documents.tolist()}
    count, documents = 0, np.sort(documents)
    for item in weighted:
        deadline.check()
        values = item.found.scores.at(documents) * item.weight
        holders = documents[values != 0]
        occurrences = item.found.occurrences
        postings = occurrences.among(holders[:0] if item.found.words else holders, occurrences.every_term)
        count += (2 + (item.weight != 1)) * len(holders) + len(postings.places)
        if count > _MAX_FACTORS:
            raise SearchTooCostlyError(
                f"the explanations would hold over {_MAX_FACTORS:,} factors: lower limit, or use fewer words"
            )
        name, general = name_of(item.leaf), _general_details(snapshot, item)
        details = {document: list(general) for document in holders.tolist()}
        for document, detail in _count_details(occurrences, postings, holders):
            details[document].append(detail)
        for document, value in zip(details, values[values != 0].tolist(), strict=True):
            explained[document].append(Factor(name, value, details[document]))
    for factors, bonus in zip(explained.values(), bonuses, strict=True):
        if bonus:
            factors.append(Factor("nearness of the words", bonus, []))
    return list(explained.values())


def name_of(leaf: Leaf) -> str:
    text = f'"{" ".join(leaf.words)}"' if isinstance(leaf, Phrase) else leaf.text + "*" * isinstance(leaf, Prefix)
    also = leaf.also if isinstance(leaf, Word) else ()
    if synonyms := list(dict.fromkeys(own.text for own in also if isinstance(own, Synonym))):
        text += f", or its synonym {' or '.join(synonyms)}"
    return "title:" * leaf.in_title + text


def _general_details(snapshot: Snapshot, item: Weighted) -> list[Factor]:
    pages = item.found.count
    details = [
        Factor(
            f"rarity, being in {pages:,} of {snapshot.live_count:,} pages",
            formulas.idf(pages, snapshot.live_count),
            [],
        )
    ]
    if item.weight != 1:
        details.append(Factor("weight in the query", item.weight, []))
    return details


def _count_details(found: Occurrences, postings: Found, documents: Ints) -> Iterator[tuple[int, Factor]]:
    """One for each posting, with its document."""
    columns = documents.take(postings.places).tolist(), postings.terms.tolist(), postings.counts.tolist()
    for document, term, count in sorted(
        zip(*columns, strict=True), key=lambda own: (found.word_forms[own[1]], found.term_fields[own[1]])
    ):
        deadline.check()
        word_form, field = found.word_forms[term], Field(found.term_fields[term])
        name = f"count of {word_form.form}{' within a name' * word_form.is_part} in the {field.name.lower()}"
        yield document, Factor(name, count, [])
