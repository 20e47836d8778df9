"""The choices and limits of a search, shared by the settings, the commands, the API and `Engine`."""

from typing import Literal, get_args

Rank = Literal["bm25", "tfidf", "frequency"]
Match = Literal["auto", "all", "any"]
Sort = Literal["relevance", "date"]
SORTS: tuple[Sort, ...] = get_args(Sort)
RANKS: tuple[Rank, ...] = get_args(Rank)
MATCHES: tuple[Match, ...] = get_args(Match)

DEFAULT_PROJECT = "default"
MAX_LIMIT = 1000
