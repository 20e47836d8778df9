"""What is known of a page besides its words."""

from typing import NamedTuple


class Facets(NamedTuple):
    """What results are filtered and counted by."""

    site: str = ""
    language: str = ""
    filetype: str = ""


class DocumentValues(NamedTuple):
    facets: Facets = Facets()
    day: int = 0  # of its date, by date.toordinal()
    url_key: int = 0
    # By these, duplicates are found. A title key of 0 is never taken for a duplicate.
    title_key: int = 0
    address_key: int = 0
    text_key: int = 0  # 0 for a short text
    sketch: tuple[int, int] = (0, 0)
    deference: int = 0  # of several duplicates, the one with the least is shown
    # By these, a page gets its standing, and is folded with its translations.
    names: tuple[int, int] = (0, 0)  # keys of what its title and its file name call it
    translation_key: int = 0
    locale: int = 0
    link_share: int = 0
    code_share: int = 0
    series: int = 0
