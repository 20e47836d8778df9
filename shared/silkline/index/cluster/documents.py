"""The index's mapping, and the document that the cluster gets for a page.

The field `weights` has, as each token's frequency, what BM25F gives that word in that page, before its rarity. So the
cluster scores a word from one list of postings, by a formula that it does not have.
"""

import itertools
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from silkline.analysis.document import Document, Field
from silkline.analysis.document_values import DocumentValues
from silkline.analysis.stemming import stemming_language
from silkline.index.cluster import tokens
from silkline.index.cluster.backlog import Due
from silkline.index.cluster.indexes import Tally
from silkline.index.cluster.rows import own_key, signed
from silkline.model.facets import Label, value_key
from silkline.query.filters import sites_including
from silkline.ranking import formulas, standing
from silkline.util.arrays import Floats

WEIGHT_SCALE = 100
TEXTS = {Field.TITLE: "title", Field.BODY: "body"}

_TEXT = {"type": "text", "analyzer": "entries", "search_analyzer": "spaces", "similarity": "frequency", "norms": False}
_FILTER = {"type": "keyword", "doc_values": False, "ignore_above": 8000}
_VALUE = {"type": "long", "index": False}
_FIELDS = {
    "weights": _TEXT | {"analyzer": "weights", "index_options": "freqs"},
    **dict.fromkeys(TEXTS.values(), _TEXT),
    **dict.fromkeys(("addresses", "path", "stemmer", "groups"), _FILTER),
    **{name: {"type": "keyword"} for name in ("site", "sites", "lang", "filetype", "facet_names", "facets", "labels")},
    **{name: {"type": "long"} for name in ("project", "key", "copy", "fold", "day", "names")},
    **dict.fromkeys(("page", "deference", "locale", "translation", "title_length", "body_length"), _VALUE),
    "standing": {"type": "float", "index": False},
}
_ANALYSIS = {
    "tokenizer": {"spaces": {"type": "whitespace", "max_token_length": 30_000}},
    "filter": {
        "heads": {"type": "pattern_capture", "patterns": ["([^,]+)"], "preserve_original": False},
        "weight": {"type": "delimited_term_freq", "delimiter": ","},
    },
    "analyzer": {
        name: {"type": "custom", "tokenizer": "spaces", "filter": filters}
        for name, filters in {"entries": ["heads"], "weights": ["weight"], "spaces": []}.items()
    },
}


def definition(alias: str, shards: int, replicas: int, *, knn: bool) -> dict[str, Any]:
    """It keeps no source, since `cluster_pages` is that."""
    settings = {
        "number_of_shards": shards,
        "auto_expand_replicas": f"0-{replicas}",
        "gc_deletes": "10m",  # for so long, a late request cannot bring a removed page back
        "analysis": _ANALYSIS,
        "similarity": {"frequency": {"type": "scripted", "script": {"source": "return query.boost * doc.freq;"}}},
    }
    return {
        "aliases": {alias: {}},
        "settings": {"index": settings | ({"knn": True} if knn else {})},
        "mappings": {"dynamic": "strict", "_source": {"enabled": False}, "properties": _FIELDS},
    }


def passages_field(model: str) -> str:
    return f"passages_{zlib.crc32(model.encode()):08x}"


def passages_mapping(model: str, dimensions: int) -> dict[str, Any]:
    method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
    vector = {"type": "knn_vector", "dimension": dimensions, "data_type": "byte", "method": method}
    return {"properties": {passages_field(model): {"type": "nested", "properties": {"vector": vector}}}}


def average_lengths(tally: Tally) -> Floats:
    return np.array([tally[f"words {field:d}"] / max(tally[f"having {field:d}"], 1) for field in Field])


def standing_parts(values: DocumentValues, links_length: int, in_series: bool) -> dict[str, float]:
    """The factors on a page's score in the `auto` ranking."""
    shape = standing.by_shape(np.array(values.link_share), np.array(values.code_share))
    return {
        "its share of links and code": float(shape),
        "being one of a series, like release notes": 1 - standing.SERIES_PENALTY * in_series,
        "the links to it": float(standing.by_links(np.array(links_length))),
    }


def document_of(project_id: int, row: Due, labels: Sequence[Label], averages: Floats) -> dict[str, Any]:
    page = tokens.with_links(row.words, row.links)
    values, own = page.values, own_key(project_id, page.values)
    site, language, filetype = values.facets
    address = row.url[row.url.find("//") + 2 :] if "//" in row.url else row.url
    path = address[max(address.find("/"), 0) :]
    groups = {"copy": row.copy_key is not None, "fold": row.fold_key is not None, "crawled": values.title_key}
    return {
        "weights": _weights(page, averages),
        **texts(page),
        "project": project_id,
        "key": row.url_key,
        "page": row.page_id,
        "copy": own if row.copy_key is None else row.copy_key,
        "fold": own if row.fold_key is None else row.fold_key,
        "groups": [name for name, is_in in groups.items() if is_in],
        "deference": values.deference,
        "locale": values.locale,
        "translation": signed(values.translation_key),
        "standing": float(np.prod(list(standing_parts(values, page.lengths[Field.LINKS], row.in_series).values()))),
        "names": values.names,
        "day": values.day,
        "addresses": [row.url, address, path],
        "path": path.partition("?")[0].lower() + "/",
        "site": site,
        "sites": sorted(sites_including(site)) if site else [],
        "lang": language,
        "stemmer": stemming_language(language),
        "filetype": filetype,
        "facet_names": [name for name, _ in labels],
        "facets": [f"{name}={value_key(value)}" for name, value in labels],
        "labels": [f"{name}={value}" for name, value in labels],
    }


def texts(page: Document) -> dict[str, Any]:
    vocabulary = tokens.without_forms(page.vocabulary).split()
    entries = np.array(vocabulary, object).take(page.words).tolist()
    for number, place in zip(*page.signs.tolist(), strict=True):
        # A query cannot ask for two tokens at one position, so a sign is also written together with its word.
        sign = vocabulary[number]
        entries[place] += f"{sign},{sign[1:-2]}{entries[place].split(',', 2)[1]}" * (len(entries[place]) < 2000)
    starts = list(itertools.accumulate(page.lengths, initial=0))
    found = {name: " ".join(entries[starts[field] : starts[field + 1]]) for field, name in TEXTS.items()}
    return found | {f"{name}_length": page.lengths[field] for field, name in TEXTS.items()}


@lru_cache(1 << 17)
def _weighed_tokens(entry: str) -> list[tuple[str, str, float]]:
    heads = map(tokens.parse_head, entry[1:].split(","))
    return [(head.by_stem, head.by_form, formulas.PART_WEIGHT if head.is_part else 1.0) for head in heads]


def _weights(page: Document, averages: Floats) -> str:
    """A stem's token scores a page for any form of the word, and a form's token for that very form."""
    vocabulary, lengths = page.vocabulary.split(), np.array(page.lengths)
    worth = formulas.occurrence_weights(lengths[:, None], averages)[:, 0].repeat(lengths)
    counts = np.bincount(np.append(page.words, page.signs[0]), np.append(worth, worth[page.signs[1]]), len(vocabulary))
    stems: dict[str, float] = {}
    forms: dict[str, float] = {}
    stem_of = {}
    for entry, count in zip(vocabulary, counts.tolist(), strict=True):
        for root, form, weight in _weighed_tokens(entry) if count else ():
            stems[root] = stems.get(root, 0) + count * weight
            forms[form] = forms.get(form, 0) + count * weight
            stem_of[form] = root
    as_variant = formulas.VARIANT_WEIGHT * np.array([*stems.values(), *map(stems.__getitem__, stem_of.values())])
    as_variant[len(stems) :] += (1 - formulas.VARIANT_WEIGHT) * np.array(list(forms.values()))
    scores = np.maximum(np.rint(formulas.saturated(as_variant) * WEIGHT_SCALE), 1).astype(int).tolist()
    return " ".join([f"{token},{score}" for token, score in zip([*stems, *forms], scores, strict=True)])
