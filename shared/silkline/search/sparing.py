"""Lets a search of all projects go on without those whose index is damaged."""

import logging
from collections.abc import Callable
from typing import TypeVar

from silkline.index.blocks import DamagedIndexError
from silkline.index.reading import Generations

log = logging.getLogger(__name__)
T = TypeVar("T")


def without_damaged(work: Callable[[Generations], T], generations: Generations) -> T:
    try:
        return work(generations)
    except DamagedIndexError:
        sound = tuple(own for own in generations if _is_sound(work, own))
        if not sound:
            raise
    return work(sound)


def _is_sound(work: Callable[[Generations], object], generation: tuple[int, int]) -> bool:
    try:
        work((generation,))
    except DamagedIndexError as error:
        log.warning("a search left out project %d, since %s", generation[0], error)
        return False
    return True
