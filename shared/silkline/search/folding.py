"""Shows one of each set of duplicates, versions or translations. Each function keeps the documents' order."""

from collections.abc import Sequence

import numpy as np

from silkline.index.snapshot import Snapshot
from silkline.ranking import hybrid
from silkline.util.arrays import Floats, Ints, Mask, changes


def without_duplicates(
    snapshot: Snapshot, documents: Ints, scores: Floats, favoured: Sequence[Mask] = ()
) -> tuple[Ints, Floats]:
    """Of matching duplicates, the one that defers least stays, with the best score among them.

    One that is in the first of the `favoured` masks comes before that, or else in the next.
    """
    groups = snapshot.duplicate_groups.take(documents)
    duplicates = (groups >= 0).nonzero()[0]
    if len(duplicates) < 2:
        return documents, scores
    own = documents[duplicates]
    keys = (snapshot.precedence[own], *(~mask[own] for mask in reversed(favoured)), groups[duplicates])
    duplicates = duplicates[np.lexsort(keys) if favoured else keys[0].argsort()]
    firsts = changes(groups[duplicates])
    kept, scores = groups < 0, scores.copy()
    kept[duplicates[firsts]] = True
    scores[duplicates[firsts]] = np.maximum.reduceat(scores[duplicates], firsts)
    return documents[kept], scores[kept]


def originals(snapshot: Snapshot, allowed: Mask) -> Mask:
    """The allowed documents, less those for which an allowed duplicate would be shown."""
    duplicates = snapshot.duplicates[allowed.take(snapshot.duplicates)]
    kept = allowed.copy()
    kept[duplicates] = False
    kept[duplicates[changes(snapshot.duplicate_groups.take(duplicates))]] = True
    return kept


def without_translations(
    snapshot: Snapshot, documents: Ints, scores: Floats, by_words: Floats, languages: Sequence[str]
) -> tuple[Ints, Floats]:
    """The one in the visitor's language stays, with the best score among them, unless its words match far worse.

    Others in that one's language stay too: /about and /en/about may be two pages, and /en-gb/ has its own prices.
    """
    if (all_groups := snapshot.standing.translation_groups) is None:
        return documents, scores
    groups = all_groups.take(documents)
    members = (groups >= 0).nonzero()[0]
    if len(members) < 2:
        return documents, scores
    is_preferred = snapshot.standing.is_preferred(documents[members], languages)
    claims = by_words[members] * np.where(is_preferred, 1, hybrid.TRANSLATION_SHARE)
    members = members[np.lexsort((snapshot.pages[documents[members]], ~is_preferred, -claims, groups[members]))]
    firsts = changes(groups[members])
    kept, scores = groups < 0, scores.copy()
    locales = snapshot.doc_values["locale"].take(documents[members])
    kept[members] = locales == locales[firsts].repeat(np.diff(firsts, append=len(members)))
    scores[members[firsts]] = np.maximum.reduceat(scores[members], firsts)
    return documents[kept], scores[kept]
