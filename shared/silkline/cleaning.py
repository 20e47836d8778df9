"""Makes text from outside fit to store, analyse and print."""

import re
import unicodedata

# Controls (NUL and terminal escapes among them), lone surrogates and the zero-width space.
_SEPARATORS = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ud800-\udfff]")
# The soft hyphen, direction marks and joiners that sit inside a word without showing.
_INVISIBLE = re.compile(r"[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_HALF_WIDTH_KANA = re.compile(r"[\uff61-\uff9f]+")


def clean_text(text: str) -> str:
    """One line in NFC, with single spaces and no control characters."""
    text = " ".join(text.split())
    if not text.isprintable():
        text = " ".join(_SEPARATORS.sub(" ", _INVISIBLE.sub("", text)).split())
    if text.isascii() or unicodedata.is_normalized("NFKC", text):
        return text
    # Kana are widened here because it can change the number of characters, and so of words.
    text = _HALF_WIDTH_KANA.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", text)
