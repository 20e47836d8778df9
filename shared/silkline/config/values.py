"""Readers for single values, as people type them. Each raises ValueError saying what it expects."""

import ipaddress
import re
from collections.abc import Callable
from configparser import ConfigParser
from pathlib import Path
from urllib.parse import urlsplit

from silkline.errors import UsageError
from silkline.util import urls
from silkline.util.cleaning import clean_text

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}(?:[,_'\s]\d{3})+")


def whole(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    """A reader of whole numbers within bounds."""

    def read(text: str) -> int:
        digits = re.sub(r"\D", "", text) if _GROUPED_DIGITS.fullmatch(text) else text
        if not re.fullmatch(r"\d{1,18}", digits) or not least <= int(digits) <= most:
            raise ValueError(f"a whole number from {least} to {most}")
        return int(digits)

    return read


def depth(text: str) -> int | None:
    if text.lower() in ("none", "unlimited"):
        return None
    try:
        return whole(1)(text)
    except ValueError:
        raise ValueError("a whole number from 1 (the start page alone), or nothing for no limit") from None


def seconds(least: float, most: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        number = re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)\s*(?:s|secs?|seconds?)?", text, re.IGNORECASE)
        # 1,000 is one second or a thousand, depending on the writer's country.
        if number and not _GROUPED_DIGITS.fullmatch(number[1]):
            value = float(number[1].replace(",", "."))
            if least <= value <= most:
                return value
        raise ValueError(f"seconds from {least:g} to {most:g}, like 0.25")

    return read


def duration(text: str) -> float:
    """Seconds."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*(?:([smhdw])(?:ec(?:ond)?|in(?:ute)?|our|ay|eek)?s?)?", text.lower())
    if found is None:
        raise ValueError("seconds, or a time like 30m, 12h or 7d")
    return float(found[1]) * _SECONDS_IN[found[2] or "s"]


def selector(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(text)
    except (SelectolaxError, ValueError):
        raise ValueError("CSS selectors, like `main, .post`") from None
    return " ".join(text.split())


def proxies(text: str) -> tuple[str, ...]:
    found = tuple(item if "://" in item else f"http://{item}" for item in lines(text))
    if not all(urls.join(item, item) for item in found):
        raise ValueError("addresses like http://user:password@proxy:3128")
    return found


def browser_address(text: str) -> str:
    found = re.fullmatch(r"(?:(https?|wss?)://)?([^\s/:]+(?::(?!//)\S*|[/?]\S*)?)", text, re.IGNORECASE)
    if found is None or not urls.join("about:blank", f"http://{found[2]}"):
        raise ValueError("an address like http://browser:9222 or wss://browser.example.org/?token=SECRET")
    return f"{(found[1] or 'http').lower()}://{found[2]}"


def one_to_a_line(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


def choice(*options: str) -> Callable[[str], str]:
    """A reader that takes one of the given words."""

    def read(text: str) -> str:
        if text.lower() not in options:
            raise ValueError(f"one of {', '.join(options)}")
        return text.lower()

    return read


def like(pattern: str, expected: str) -> Callable[[str], str]:
    """A reader of texts that match a pattern. `expected` describes them in the error."""

    def read(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(expected)
        return text

    return read


def yes_or_no(text: str) -> bool:
    if text.lower() not in ConfigParser.BOOLEAN_STATES:
        raise ValueError("yes or no")
    return ConfigParser.BOOLEAN_STATES[text.lower()]


def names(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text))


def header(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("one line of ASCII text")
    return text


def lines(text: str) -> tuple[str, ...]:
    """Items parted by white space, with or without a comma or semicolon before it."""
    return tuple(item for item in re.split(r"[,;]?\s+|[,;](?=https?://)|[,;]$", text) if item)


def web_addresses(text: str) -> tuple[str, ...]:
    try:
        return tuple(urls.parse_typed(item) for item in lines(text))
    except UsageError:
        raise ValueError("a web address like https://example.org/") from None


def nodes(text: str) -> tuple[str, ...]:
    """They may hold a password, so as secrets they come with their comments."""
    items = re.sub(r"(?m)(^|\s)[;#].*$", "", text).replace(",", " ").split()
    try:
        found = [urlsplit(item) for item in items]
        if all(own.scheme in ("http", "https") and own.hostname and own.port != 0 and not own.query for own in found):
            return tuple(f"{own.scheme}://{own.netloc}{own.path.rstrip('/')}" for own in found)
    except ValueError:  # its message may hold a part of the password
        pass
    raise ValueError("one or more addresses that begin with http:// or https://, like https://search.example.org:9200")


def folder_address(text: str) -> str:
    return web_addresses(text)[0].rstrip("/") + "/"


def path_or_address(text: str) -> Path | str:
    return web_addresses(text)[0] if text.lower().startswith(("http://", "https://")) else Path(text)


def model(text: str) -> Path | str | None:
    """A repository on Hugging Face, a folder, or None."""
    if text.lower() in ("none", "no", "off", "false", "0"):
        return None
    name = r"(\w[\w.-]*/\w[\w.-]*)"
    page = re.fullmatch(rf"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/{name}(?:[/?#].*)?", text, re.IGNORECASE)
    if page:
        return page[1]
    if "://" in text or text.lower().endswith(".onnx"):
        raise ValueError("an owner/name on Hugging Face, a folder with tokenizer.json and model.onnx, or none")
    repository = re.fullmatch(f"{name}/?", text)
    return repository[1] if repository else Path(text)


def colour(text: str) -> str:
    """As `#rrggbb`."""
    if found := re.fullmatch(r"#?([\da-f]{6}|[\da-f]{3})", text.lower(), re.ASCII):
        return "#" + "".join(digit * (6 // len(found[1])) for digit in found[1])
    found = re.fullmatch(r"rgb\(\s*(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})\s*\)", text.lower())
    if found is None or max(map(int, found.groups())) > 255:
        raise ValueError("a colour like #c2185b or rgb(194, 24, 91)")
    return "#" + bytes(map(int, found.groups())).hex()


def origins(text: str) -> tuple[str, ...]:
    return tuple(item if item == "*" else urls.origin(web_addresses(item)[0]) for item in lines(text))


def phrases(text: str) -> tuple[str, ...]:
    """Items that may hold spaces, parted by commas or line breaks."""
    return tuple(map(clean_text, one_to_a_line(text.replace(",", "\n"))))


def mail_domains(text: str) -> tuple[str, ...]:
    domains = tuple(name.removeprefix("@") for name in names(text.lower()))
    if not all(re.fullmatch(r"[\w.-]+", domain) for domain in domains):
        raise ValueError("domains like example.org")
    return domains


def is_secure_address(url: str) -> bool:
    """Whether nobody on a network can read what is sent there."""
    loopback = r"http://(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?(?:/[!-~]*)?"
    return re.fullmatch(rf"https://[!-~]+|{loopback}", url) is not None


def issuer(text: str) -> str:
    """Not normalised, since tokens must name it letter for letter."""
    if not is_secure_address(text) or "?" in text or "#" in text:
        raise ValueError("an HTTPS address like https://login.example.org/realms/staff")
    return text.removesuffix("/.well-known/openid-configuration")


def networks(text: str) -> tuple[str, ...]:
    try:
        return tuple(str(ipaddress.ip_network(item, strict=False)) for item in names(text))
    except ValueError:
        raise ValueError("IP addresses or networks, like 127.0.0.1 or 10.0.0.0/8") from None


def hosts_or_networks(text: str) -> tuple[str, ...]:
    items = names(text.lower())
    for item in items:
        if "/" in item:
            try:
                ipaddress.ip_network(item, strict=False)
            except ValueError:
                raise ValueError("hosts or networks, like wiki.internal or 10.0.0.0/8") from None
    return items
