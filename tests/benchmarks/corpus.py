"""The pages that a benchmark's installation holds, and queries drawn from them."""

import random
import re

from silkline.pages.text import unpack_text


def stored_pages(installation, every=1):
    """(url, title, text) of each indexed page."""
    after = 0
    while True:
        with installation.database.snapshot() as cursor:
            cursor.execute(
                """SELECT id, url, title, text, frame_ends FROM pages
                   WHERE id > %s AND id %% %s = 0 AND withheld IS NULL AND retired_at IS NULL ORDER BY id LIMIT 100""",
                (after, every),
            )
            rows = cursor.fetchall()
        if not rows:
            return
        for _, url, title, text, frame_ends in rows:
            yield url, title, unpack_text(text, frame_ends)
        after = rows[-1][0]


def draw_queries(installation, count, every=13, seed=0):
    """Queries of 1 to 4 words and phrases of 2 to 4, each from one passage: common words are frequent."""
    rng = random.Random(seed)
    passages = []
    for _, _, text in stored_pages(installation, every):
        start = rng.randrange(max(len(text) - 200, 1))
        if len(words := re.findall(r"\w+", text[start : start + 200].lower())[1:-1]) >= 8:
            passages.append(words)
    chosen = rng.choices(passages, k=count)
    words = [" ".join(rng.sample(passage, rng.randint(1, 4))) for passage in chosen]
    phrases = ['"' + " ".join(passage[2 : rng.randint(4, 6)]) + '"' for passage in chosen]
    return words, phrases
