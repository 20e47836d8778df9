"""Encrypts what the database must keep and a reader of the database must not see."""

import base64
import hashlib
import json
import os
import secrets
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from silkline.config.schema import StorageSettings
from silkline.errors import SilklineError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_FILE = "credentials.key"


def new_key() -> str:
    return secrets.token_urlsafe(32)


def encrypt(storage: StorageSettings, value: object) -> str:
    """Makes the key file if there is no key yet."""
    key = _key(storage) or _create_key(storage.folder / KEY_FILE)
    return _cipher(key).encrypt(json.dumps(value).encode()).decode()


def decrypt(storage: StorageSettings, token: str) -> Any:
    """None if the key is missing or is another."""
    from cryptography.fernet import InvalidToken

    if key := _key(storage):
        with suppress(InvalidToken):
            return json.loads(_cipher(key).decrypt(token))
    return None


def _key(storage: StorageSettings) -> str:
    with suppress(OSError, ValueError):
        return (storage.key or (storage.folder / KEY_FILE).read_text("utf-8")).strip()
    return ""


def _create_key(path: Path) -> str:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # its mode is 0600
            print(new_key(), file=draft, flush=True)
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # of two processes, the first one's key holds
                path.hardlink_to(draft.name)
        key = path.read_text("utf-8", "replace").strip()
    except OSError as error:
        raise SilklineError(
            f"cannot keep the key for credentials in {path} ({error.strerror}): set [storage] key or data_dir"
        ) from error
    if not key or "\ufffd" in key:
        raise SilklineError(f"{path} holds no key: put the key back, or delete the file to get a new one")
    return key


@lru_cache(maxsize=4)
def _cipher(key: str) -> "Fernet":
    from cryptography.fernet import Fernet

    # The setting may be a passphrase.
    stretched = hashlib.scrypt(key.encode(errors="replace"), salt=b"silkline credentials", n=2**14, r=8, p=1, dklen=32)
    return Fernet(base64.urlsafe_b64encode(stretched))
