"""Language tags as pages and people write them."""

import re

_TAG = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
_ALIASES = {"nb": "no", "nn": "no", "iw": "he", "und": "", "mul": "", "zxx": ""}


def primary_tag(declared: str) -> str:
    """`pt` for `pt-BR`; nothing for what is no language."""
    found = _TAG.match(declared.lower())
    return _ALIASES.get(found[1], found[1]) if found else ""
