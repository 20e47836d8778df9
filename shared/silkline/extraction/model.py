from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from silkline.model.links import Link

MAX_TITLE_LENGTH = 500


class UnreadableError(Exception):
    """The response cannot be used. The message says why, for the person who asks about the URL."""


class CostlyError(Exception):
    """The response may take much time or memory to read, and the caller asked to be told first."""


class Section(NamedTuple):
    offset: int  # of its heading in the text
    anchor: str
    heading: str


@dataclass
class Content:
    title: str = ""
    text: str = ""
    sections: list[Section] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    # Why the page stays out of the index, if it does. Its links are followed all the same.
    withheld: str | None = None
    forwards_to: str | None = None
    description: str = ""
    language: str = ""  # as declared
    published: date | None = None
    canonical: str | None = None
    row_labels: str = ""
