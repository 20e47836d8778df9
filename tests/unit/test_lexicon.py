import random

import numpy as np
from rapidfuzz.distance import OSA

from silkline.index.lexicon import Lexicon
from silkline.util.arrays import to_planes
from silkline.util.compression import compress


def test_near_words_are_those_that_comparing_every_word_finds():
    rng = random.Random(2)

    def word():
        return "".join(rng.choices("abcjéж字_", k=rng.randint(1, 7)))

    for size in (0, 1, 150):
        words = sorted({word() for _ in range(size)})
        lexicon = Lexicon(compress("\n".join(words).encode() + b"\0" + to_planes(np.arange(len(words)))))
        for _ in range(200):
            typed, edits = word(), rng.randint(1, 2)
            every = [(other, OSA.distance(typed, other), count) for count, other in enumerate(words)]
            assert sorted(lexicon.near(typed, edits)) == [own for own in every if own[1] <= edits]
