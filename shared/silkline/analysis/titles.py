"""The part of a page's title that is about the page."""

import re

_SEPARATOR = re.compile(r" [-–—|·»:]{1,2} ")
_NUMBERING = re.compile(r"^[A-Z]?[\d.]+\. ")
_WORD = re.compile(r"\w+")


def own_title(title: str, first_heading: str | None) -> str:
    """Without the site's name and a section number: "VACUUM" for "7.2. VACUUM | Acme Docs".

    The site's name is at whichever end has less in common with the first heading. With no heading, all of it stays.
    """
    return _NUMBERING.sub("", " - ".join(_own_parts(title, first_heading)))


def subject(title: str, first_heading: str | None) -> str:
    """What the page is named for: "asyncio" for "asyncio — Asynchronous I/O — Python"."""
    return _NUMBERING.sub("", _own_parts(title, first_heading)[0])


def _own_parts(title: str, first_heading: str | None) -> list[str]:
    parts = _SEPARATOR.split(title)
    if len(parts) == 1 or first_heading is None:
        return parts
    in_heading = set(_WORD.findall(first_heading.lower()))
    first, last = (
        len(words & in_heading) / max(len(words), 1)
        for words in (set(_WORD.findall(part.lower())) for part in (parts[0], parts[-1]))
    )
    return parts[1:] if last > first else parts if last == 1 else parts[:-1]
