"""Language tags as pages and people write them."""

import re

_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_QUALITY = re.compile(r";\s*q=(\d(?:\.\d{0,3})?)")
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "und": "", "mul": "", "zxx": ""}


def primary_tag(declared: str) -> str:
    """`pt` for `pt-BR`; nothing for what is no language."""
    found = _TAG.match(declared.lower())
    return _ALIASES.get(found[1], found[1]) if found else ""


def preferred_tags(accepted: str) -> tuple[str, ...]:
    """The languages of an Accept-Language header, the first choice first."""
    items = [(float(own[1]) if (own := _QUALITY.search(item)) else 1, item) for item in accepted[:200].split(",")]
    tags = (primary_tag(item) for quality, item in sorted(items, key=lambda pair: -pair[0]) if quality)
    return tuple(dict.fromkeys(filter(None, tags)))
