"""Hashes and checks passwords, with scrypt."""

import hashlib
import hmac
import secrets
import unicodedata

from silkline.errors import UsageError

MIN_LENGTH, MAX_LENGTH = 8, 1000
# One of the equal choices in OWASP's Password Storage Cheat Sheet; it takes 32 MB.
_COST = 2**15, 8, 3


def hash_password(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise UsageError(f"a password has {MIN_LENGTH} to {MAX_LENGTH:,} characters")
    return _hashed(password, secrets.token_hex(16), *_COST)


def is_password(password: str, stored: str | None) -> bool:
    """Takes as long for an account that does not exist."""
    _, n, r, p, salt, _ = (stored or "scrypt${}${}${}$$".format(*_COST)).split("$")
    return hmac.compare_digest(_hashed(password[: MAX_LENGTH + 1], salt, int(n), int(r), int(p)), stored or "")


def _hashed(password: str, salt: str, n: int, r: int, p: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return f"scrypt${n}${r}${p}${salt}${hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=1 << 28).hex()}"
