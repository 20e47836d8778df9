"""`noindex` and `nofollow`, from a robots <meta> element or the X-Robots-Tag header."""

import re
from collections.abc import Iterable

_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def robot_name(user_agent: str) -> str:
    """The product token by which a site addresses us (RFC 9309, 2.2.1)."""
    return re.split(r"[^a-z_-]", user_agent.lower(), maxsplit=1)[0]


def directives(lines: Iterable[str], robot: str) -> set[str]:
    """The rules meant for everyone or for `robot`. A line may begin `otherbot: noindex`."""
    found: set[str] = set()
    for line in lines:
        addressed = True
        for item in line.lower().split(","):
            name, colon, rule = item.partition(":")
            if colon and name.strip() not in _RULES_WITH_VALUES:
                addressed = name.strip() in (robot, "*")
            elif colon:
                continue
            if addressed:
                found.update((rule if colon else name).replace(";", " ").split())
    return found | {"noindex", "nofollow"} if "none" in found else found
