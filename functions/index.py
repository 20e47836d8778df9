"""Makes fetched pages searchable, merges segments and closes finished crawls."""

from typing import Any

from functions import begin
from silkline.cloud.indexing import index_while_there_is_time


def handle(_event: object, context: Any) -> None:
    index_while_there_is_time(*begin(context))
