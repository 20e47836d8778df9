"""How settings reach the functions: most in a config.ini in the zip, and the secret ones by Secrets Manager."""

import configparser
import shutil
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from silkline.cloud import names
from silkline.config import Settings, load_settings
from silkline.errors import UsageError

# These describe this machine, or reach the functions as variables.
_UNBUNDLED_SECTIONS = ("database", "storage", "aws")
# The API function faces the internet, so it gets no secrets but these: to search, sign people in, mail an invitation,
# and test a site's login by the crawl's own way.
_FOR_API_ALONE = {("oidc", "client_secret")}
_FOR_CLUSTER = {("opensearch", "url"), ("opensearch", "password")}
_FOR_API = {*_FOR_API_ALONE, *_FOR_CLUSTER, ("mail", "password"), ("crawler", "proxies")}
_QUOTES = ('""', "''", "“”")


def secrets(settings: Settings) -> dict[str, dict[str, str]]:
    """For each secret's name, the variables that a function reads from it."""
    for_api, for_others = names.api_secret(settings.aws.stack), names.settings_secret(settings.aws.stack)
    found: dict[str, dict[str, str]] = {for_api: {}, for_others: {}}
    for section, key, value in _changed(settings, secret=True):
        text = "\n".join(value) if isinstance(value, tuple) else str(value)
        variable = f"SILKLINE_{section}_{key}".upper()
        if (section, key) in _FOR_API:
            found[for_api][variable] = text
        if (section, key) not in _FOR_API_ALONE:
            found[for_others][variable] = text
    return found


def write(settings: Settings, path: Path) -> None:
    """With a copy of each file that a setting names."""
    parser = configparser.ConfigParser(interpolation=None)
    changed = list(_changed(settings, secret=False))
    authorities = [("database", "ca_file", settings.database.ca_file)] if settings.database.ca_file else []
    for section, key, value in changed + authorities:
        if isinstance(value, Path):
            text = _copied(value, section, key, path.parent)
        else:
            text = _quoted(_joined(settings, section, key) if isinstance(value, tuple) else str(value))
        parser.read_dict({section: {key: text}})
    with path.open("w", encoding="utf-8") as file:
        parser.write(file)
    read_back = load_settings(path, {})
    for section, key, value in changed:
        if not isinstance(value, Path) and key != "model" and getattr(getattr(read_back, section), key) != value:
            raise UsageError(f"[{section}] {key} would change on its way to the functions: take out its quotes or #")


def _changed(settings: Settings, *, secret: bool) -> Iterator[tuple[str, str, Any]]:
    for section in (own.name for own in fields(settings) if own.name not in _UNBUNDLED_SECTIONS):
        for key in fields(getattr(settings, section)):
            value = getattr(getattr(settings, section), key.name)
            if value != key.default and key.metadata["secret"] == secret:
                yield section, key.name, value


def _copied(file: Path, section: str, key: str, folder: Path) -> str:
    try:
        return Path(shutil.copy(file, folder / f"{section}-{key}")).name
    except OSError as error:
        raise UsageError(f"cannot read [{section}] {key}, {file}: {error.strerror}; check the path") from None


def _joined(settings: Settings, section: str, key: str) -> str:
    """On one line if the setting's reader allows, since a further one might read as a comment or a setting."""
    own = getattr(settings, section)
    items, read = getattr(own, key), next(field.metadata["read"] for field in fields(own) if field.name == key)
    return next((line for line in (" ".join(items), ",".join(items)) if read(line) == items), "\n".join(items))


def _quoted(text: str) -> str:
    """Or a # or ; would start a comment."""
    return next((f"{pair[0]}{text}{pair[1]}" for pair in _QUOTES if pair[1] not in text), text)
