from w3lib.encoding import html_to_unicode

from silkline.extraction.model import UnreadableError


def decode(body: bytes, content_type: str, url: str) -> str:
    """Text, in the encoding that a byte order mark, the header or the body itself declares."""
    try:
        return html_to_unicode(content_type, body, url=url)[1]
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # w3lib's Rust part panics with one on a body cut off inside <meta
        raise UnreadableError("its text could not be decoded: the page may be cut off") from error
